"""Lists from the chosen model, returned or written to a file a block of users at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faircf.errors import InputError
from faircf.serving.bundle import bulk_ranker
from faircf.serving.histories import History
from faircf.serving.model import RequestError, ServedModel
from faircf.serving.tables import as_frame, write_answers
from studies.choosing.choice import Choice, unchosen
from studies.core.files import replacing
from studies.core.text import listed
from studies.shipping import shipping_of

_MANY_SCORES = 2 * 10**8


@dataclass(frozen=True)
class Recommendations:
    choice: Choice
    recommendations: list[dict[str, Any]]  # empty where they went to `output`
    output: Path | None
    users: int
    rows: int
    fold_in: Mapping[str, float] | None  # the audit of new users, where there were any
    notes: list[str]
    warnings: list[str]  # that the model leaks more than its base


def recommend_from(
    choice: Choice, users: list[str], everyone: bool, k: int, history: History, output: Path | None
) -> Recommendations:
    study, point, trained = choice.study, choice.point, choice.recommender
    model, fold_in, new_users = shipping_of(study).serve(
        study.folder, point.record, point.figures, bool(history)
    )
    users = list(dict.fromkeys([*(model.user_ids.tolist() if everyone else ()), *users]))
    ranker = bulk_ranker(trained) if len(users) * len(model.item_ids) > _MANY_SCORES else None
    try:
        answers = model.recommend(users, k, history, ranker)
        if output:
            with replacing(output) as draft:
                rows, count = [], write_answers(answers, draft)
        else:
            rows = [row for answer in answers for row in as_frame(answer).to_dict("records")]
            count = len(rows)
    except RequestError as error:
        raise InputError(str(error)) from None
    notes = _about_users(model, users, history, new_users) + unchosen(choice)
    return Recommendations(choice, rows, output, len(users), count, fold_in or None, notes, choice.warnings)


def check_output(path: Path, study_folder: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise InputError(f"--output takes a file that ends in .csv or .parquet, not {path}.")
    if path.resolve().parent == study_folder and path.stem in ("trials", "split", "users", "items"):
        raise InputError(f"{path} is one of the study's own files. Give --output another name.")


def _about_users(model: ServedModel, users: list[str], history: History, leak: str) -> list[str]:
    items, notes = set(model.item_ids.tolist()), []
    new = [user for user in users if not model.knows(user)]
    if lost := list(dict.fromkeys(i for user in users for i in history.get(user, ()) if i not in items)):
        notes.append(f"Ratings of items that the model does not know were left out: {_some(lost)}.")
    unknown = [user for user in new if items.isdisjoint(history.get(user, ()))]
    fallback = "The fallback is the average user's list."
    if unrated := [user for user in unknown if user not in history]:
        notes.append(
            f"The model does not know {_some(unrated)}. {fallback} --rated or --ratings folds a new user in."
        )
    if in_vain := [user for user in unknown if user in history]:
        notes.append(f"The model knows none of the items that {_some(in_vain)} rated. {fallback}")
    if known := [user for user in users if user in history and model.knows(user)]:
        notes.append(
            f"For {_some(known)} the trained vector stays, and the new ratings only leave items out."
        )
    is_any_folded_in = len(new) > len(unknown)
    return [*notes, leak] if is_any_folded_in else notes


def _some(ids: Sequence[str]) -> str:
    return listed([repr(each) for each in ids], most=3)
