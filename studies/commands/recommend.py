"""`faircf recommend`."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from cyclopts import Parameter

from faircf.data import DataOptions
from faircf.data.own_ratings import read_ratings
from faircf.errors import InputError
from faircf.serving.bundle import bulk_ranker
from faircf.serving.model import FALLBACK, FOLDED_IN, Answer, RequestError, ServedModel
from studies.api.study import load_study
from studies.choosing.account import unchosen
from studies.choosing.choice import chosen
from studies.choosing.words import listed
from studies.commands.common import Json, Out, command_app, print_json, print_table, printable
from studies.shipping.output import check_output, write_answers
from studies.shipping.served import check_shippable, fold_in_leak, served_model, with_fold_in

app = command_app()

_MANY_SCORES = 2 * 10**8
_SOURCES = {FOLDED_IN: " (new, folded in)", FALLBACK: " (unknown, so this is the average user's list)"}
History = dict[str, dict[str, float]]


@app.default
def recommend(
    name: str | None = None,
    *,
    user: tuple[str, ...] = (),
    all_users: Annotated[bool, Parameter(name="--all", negative=())] = False,
    k: Annotated[int, Parameter(name=("--k", "-k"))] = 10,
    output: Path | None = None,
    rated: tuple[str, ...] = (),
    ratings: Path | None = None,
    encoding: str = "utf-8",
    decimal: Literal[".", ","] | None = None,
    trial: int | None = None,
    out: Out = Path(),
    json: Json = False,
) -> None:
    """Give the top K from the chosen model, leaving out what each user has rated.

    Parameters
    ----------
    name
        The study, or a refit. By default, the folder's latest study.
    user
        A user's own id. Repeat the flag for more. An unknown one gets the average user's list.
    all_users
        Every user that the model knows.
    k
        The length of each list.
    output
        A .csv or .parquet file to write, instead of printing.
    rated
        ITEM=RATING, or ITEM for a click, by which one new user is folded in. Repeat the flag for more.
    ratings
        A table of user, item and rating, by which new users are folded in.
    encoding
        The encoding of --ratings.
    decimal
        The decimal mark of --ratings, where it could be read in two ways.
    trial
        Use this trial instead of the chosen one.
    """
    study = load_study(name, out=out)
    check_shippable(study)
    if output:
        check_output(output, study.folder)
    implicit = study.manifest.settings.get("feedback") == "implicit"
    users = list(dict.fromkeys(each.strip() for each in user))
    history, notes = _from_flags(rated, users, implicit), list[str]()
    if ratings:
        options = DataOptions(
            feedback="implicit" if implicit else "explicit", encoding=encoding, decimal=decimal
        )
        history, notes = _from_file(ratings, options, history)
    if not (users or history or all_users):
        raise InputError("Say for whom: --user ID, --all, or new users' --ratings FILE.")

    choice = chosen(study, trial)
    model, figures = with_fold_in(choice) if history else (served_model(choice), {})
    users = list(dict.fromkeys([*(model.user_ids.tolist() if all_users else ()), *(users or history)]))
    notes += _about_users(model, users, history, fold_in_leak(figures, choice.point.figures))
    notes += unchosen(choice)
    answers = _answers(model, users, k, history, choice.recommender)

    about = {"name": study.name, "caveat": study.manifest.caveat, "trial": choice.trial}
    about |= {"run_id": choice.row.get("run_id"), "notes": notes, "fold_in": figures or None}
    heading = f"{study.manifest.title}: trial {study.manifest.run_name(choice.point.record)}"
    if output:
        count = write_answers(answers, output)
        if json:
            return print_json(about | {"output": output, "rows": count})
        print(f"{heading}\nWrote {count:,} recommendations for {len(users):,} user(s) to {output}")
    elif json:
        return print_json(about | {"recommendations": _rows(answers)})
    else:
        _print_lists(heading, _rows(answers))
    sys.stdout.flush()
    for note in notes:
        print(f"\n{printable(note)}")


def _answers(
    model: ServedModel, users: list[str], k: int, history: History, trained: Any
) -> Iterator[Answer]:
    ranker = bulk_ranker(trained) if len(users) * len(model.item_ids) > _MANY_SCORES else None
    try:
        yield from model.recommend(users, k, history, ranker)
    except RequestError as error:
        raise InputError(str(error)) from None


def _from_flags(rated: Sequence[str], users: list[str], implicit: bool) -> History:
    if rated and len(users) > 1:
        raise InputError("--rated describes one user. For several, pass --ratings FILE.")
    given = {}
    for text in rated:
        item, _, rating = (text, "", "1") if implicit else text.rpartition("=")
        try:
            given[item.strip()] = float(rating)
        except ValueError:
            item = ""
        if not item or not math.isfinite(given[item.strip()]):
            raise InputError(f"--rated takes ITEM=RATING, as in 1193=5, not {text!r}.")
    return {users[0] if users else "new": given} if given else {}


def _from_file(path: Path, options: DataOptions, given: History) -> tuple[History, list[str]]:
    rows = read_ratings(path, options, "--ratings")
    if not len(rows.value):
        raise InputError(f"{path} has no ratings.")
    history: History = defaultdict(dict, given)
    table = pd.DataFrame({"user": rows.user, "item": rows.item, "value": rows.value, "time": rows.time})
    # As in training, the latest rating of a pair stands.
    for user, item, value, _ in table.sort_values("time", kind="stable").itertuples(index=False):
        history[user][item] = value
    return dict(history), rows.notes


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
    return notes + [leak] * (len(new) > len(unknown))


def _some(ids: Sequence[str]) -> str:
    return listed([*map(repr, ids[:3]), *([f"{len(ids) - 3:,} more"] if len(ids) > 3 else [])])


def _rows(answers: Iterator[Answer]) -> list[dict[str, Any]]:
    columns = ([column.tolist() for column in answer] for answer in answers)
    return [
        dict(zip(Answer._fields, row, strict=True)) for block in columns for row in zip(*block, strict=True)
    ]


def _print_lists(heading: str, rows: Sequence[Mapping[str, Any]]) -> None:
    print(heading if rows else f"{heading}\nThere is nothing left that they have not rated.")
    header = ["rank", "item", "score", *(["title"] if any(row["title"] for row in rows) else [])]
    for (user, source), listing in groupby(rows, key=lambda row: (row["user"], row["source"])):
        print(f"\nUser {printable(user)}{_SOURCES.get(source, '')}")
        print_table(header, ([row[name] for name in header] for row in listing))
