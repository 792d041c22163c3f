"""Lists from the chosen model, returned or written to a file a block of users at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faircf.errors import InputError
from faircf.files import replacing
from faircf.serving.histories import History
from faircf.serving.lists import coverage, lists_for
from faircf.serving.tables import as_frame, write_answers
from studies.choosing.choice import Choice, unchosen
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


def recommend_from(
    choice: Choice, users: list[str], everyone: bool, k: int, history: History, output: Path | None
) -> Recommendations:
    shipping, point = shipping_of(choice.study), choice.point
    served = shipping.serve(choice.study.folder, point.record, point.figures, bool(history))
    users = list(dict.fromkeys([*(served.model.user_ids.tolist() if everyone else ()), *users]))
    answers = lists_for(served.model, choice.recommender, users, k, history)
    if output:
        with replacing(output) as draft:
            rows, count = [], write_answers(answers, draft)
    else:
        rows = [row for answer in answers for row in as_frame(answer).to_dict("records")]
        count = len(rows)
    covered = coverage(served.model, users, history)
    notes = sentences("shipping/notes.txt.jinja", "on_users", covered, shipping, served) + unchosen(choice)
    fold_in = served.fold_in or None
    return Recommendations(choice, rows, output, len(users), count, fold_in, notes, choice.warnings)


def check_output(path: Path, study_folder: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise InputError(f"--output takes a file that ends in .csv or .parquet, not {path}.")
    if path.resolve().parent == study_folder and path.stem in ("trials", "split", "users", "items"):
        raise InputError(f"{path} is one of the study's own files. Give --output another name.")
