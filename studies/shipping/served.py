"""The served model of a choice. Its fold-in takes seconds to audit, so the study's cache keeps it."""

from collections.abc import Mapping
from dataclasses import asdict, replace

import numpy as np

from faircf.data import Split, load_split
from faircf.errors import InputError
from faircf.serving.bundle import bundle
from faircf.serving.model import FoldIn, ServedModel
from studies.choosing.choice import Choice
from studies.choosing.request import is_news
from studies.core.files import read_json, to_json, write_file
from studies.core.study import Study


def check_shippable(study: Study) -> None:
    if is_news(study):
        raise InputError(
            f"{study.name} is a news study, and its rankers cannot be registered, refitted or asked for "
            "recommendations. `faircf choose` and `faircf report` take it."
        )


def served_model(choice: Choice) -> ServedModel:
    """Without a fold-in."""
    return bundle(choice.recommender, load_split(choice.study.folder))


def with_fold_in(choice: Choice) -> tuple[ServedModel, dict[str, float]]:
    """The served model, and the audit of its fold-in."""
    model, split = choice.recommender, load_split(choice.study.folder)
    fold_in, figures = _fold_in(choice, split)
    return replace(bundle(model, split), fold_in=fold_in), figures


def _fold_in(choice: Choice, split: Split) -> tuple[FoldIn, dict[str, float]]:
    path = choice.study.folder / "cache" / f"fold-in-{choice.trial:04d}.json"
    if not path.is_file():
        from faircf.serving.fold_in import prepare_fold_in

        fold_in, figures = prepare_fold_in(choice.recommender, split, seed=choice.point.record.seed)
        parts = {name: np.asarray(part).tolist() for name, part in asdict(fold_in).items()}
        write_file(path, to_json({"figures": figures, "fold_in": parts}, indent=None))
    stored = read_json(path)
    parts = {
        name: np.array(part) if isinstance(part, list) else part for name, part in stored["fold_in"].items()
    }
    return FoldIn(**parts), stored["figures"]


def fold_in_leak(figures: Mapping[str, float], trained: Mapping[str, float]) -> str:
    """What a new user is to be told. `trained` holds the figures of the trained vectors."""
    if "auc" not in figures or "plain_auc" not in figures:
        return "A folded-in user is not protected by training. This data has too few labels to audit that."
    lists = f", and {figures['auc_lists']:.3f} on their top-50 lists" if "auc_lists" in figures else ""
    return (
        "A folded-in user is not protected by training, only by a linear erasure afterwards. With this "
        f"study's own users folded in, an attacker's AUC is {figures['auc']:.3f} on their vectors{lists} "
        f"(0.5 is chance). Without the erasure it would be {figures['plain_auc']:.3f}, and on trained "
        f"vectors it is {trained['auc']:.3f}."
    )
