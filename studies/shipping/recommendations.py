"""Lists from the chosen model, returned or written to a file a block of users at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from faircf._util.files import replacing
from faircf.errors import InputError
from faircf.serving.histories import History
from faircf.serving.lists import coverage, lists_for
from faircf.serving.model import Answer
from faircf.serving.package import Model
from studies.choosing.choice import Choice, unchosen
from studies.core.domain import Served
from studies.core.templates import sentences
from studies.shipping import shipping_of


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


class Wanted(NamedTuple):
    users: list[str]
    everyone: bool
    k: int
    history: History
    candidates: Sequence[str] = ()
    articles: Path | None = None
    encoding: str = "utf-8"  # of the articles


def recommend_from(choice: Choice, wanted: Wanted, output: Path | None) -> Recommendations:
    point, history = choice.point, wanted.history
    served = shipping_of(choice.study).serve(choice.study.folder, point.record, point.metrics, bool(history))
    model = _model_for(wanted, served, choice)
    users = list(dict.fromkeys([*(model.user_ids.tolist() if wanted.everyone else ()), *wanted.users]))
    answers = lists_for(model, lambda: choice.recommender, users, wanted.k, history, wanted.candidates)
    if output:
        from faircf.serving.tables import write_answers  # it loads pandas

        with replacing(output) as draft:
            rows, count = [], write_answers(answers, draft)
    else:
        cells = (zip(*(column.tolist() for column in answer), strict=True) for answer in answers)
        rows = [dict(zip(Answer._fields, row, strict=True)) for row in chain.from_iterable(cells)]
        count = len(rows)
    covered = coverage(model, users, history)
    notes = sentences("shipping/notes.txt.jinja", "on_users", covered, served) + unchosen(choice)
    fold_in = served.fold_in or None
    return Recommendations(choice, rows, output, len(users), count, fold_in, notes, choice.warnings)


def _model_for(wanted: Wanted, served: Served, choice: Choice) -> Model:
    if served.only_for_all and not wanted.everyone:
        raise InputError(f"Trial {choice.trial} needs --all. {served.only_for_all}")
    if not served.with_articles and (wanted.candidates or wanted.articles):
        why = "" if served.folds_in else f" {served.new_users}"
        raise InputError(f"--candidate and --articles take a news model with its encoders.{why}")
    if served.with_articles and wanted.articles:
        return served.with_articles(wanted.articles, wanted.encoding)
    return served.model


def check_output(path: Path, study_folder: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise InputError(f"--output takes a file that ends in .csv or .parquet, not {path}.")
    if path.resolve().parent == study_folder and path.stem in ("trials", "split", "users", "items"):
        raise InputError(f"{path} is one of the study's own files. Give --output another name.")
