"""The audit of embeddings made elsewhere, with as much as the given data allows."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faircf._util.arrays import Bools, Texts
from faircf.audit.additions import AuditOptions, Several
from faircf.audit.alignment import matched
from faircf.audit.evaluation import measure
from faircf.audit.id_checks import (
    id_mismatches,
    mismatch_in_ids,
    mismatch_in_labels,
    mismatch_in_rows,
    mismatch_in_values,
)
from faircf.audit.model_files import ModelFiles, as_recommender
from faircf.audit.recorder import Recorder
from faircf.audit.result import Audit
from faircf.audit.served_checks import check_served
from faircf.data import DataOptions, Ratings, Split, load_attributes, load_split
from faircf.data.column_names import attribute_name
from faircf.data.own_data.users import open_users, read_users
from faircf.data.pairs import number_ids
from faircf.data.reindex import part_of_split
from faircf.data.settings import Source
from faircf.data.splitting import hidden_users
from faircf.errors import InputError
from faircf.metrics.needs import Need
from faircf.metrics.outputs import Outputs
from faircf.model_io.vectors import ImportedModel, Vectors
from faircf.recommender import Recommender


def audit_embeddings(
    embeddings: Source | Recommender,
    *,
    item_embeddings: Source | None = None,
    mu: float | None = None,
    split: Source | Split | None = None,
    seed: int = 0,
    quick: bool = False,
    extra: Iterable[str] = (),
    skip: Iterable[str] = (),
    device: str = "cpu",
    cutoffs: Several = None,
    metric: Several = None,
    attacker: Several = None,
    base: Recommender | None = None,
    labels_were_hidden: bool = False,
    **data: Any,
) -> Audit:
    """Audit vectors made elsewhere, as far as the data allows, as `faircf audit --embeddings` does.

    Args:
        embeddings: A Recommender, a file of arrays, or a file or DataFrame of user vectors by id.
        item_embeddings: Such a file or table for the items.
        mu: The constant in every score, if the embeddings do not hold it.
        split: What the model was trained on: a Split, or a table of user, item, rating and part.
        seed: The seed of the folds and attackers.
        quick: Run only what a trial runs.
        extra: Further metrics to measure.
        skip: Metrics to leave out, as in `evaluate`.
        device: Where the lists are ranked: "cpu" or "cuda".
        cutoffs: Further list lengths at which to measure nDCG and recall, as in `evaluate`.
        metric: Metrics of your own, which need ratings and item vectors.
        attacker: Attackers of your own. They join the built-in ones.
        base: The unfair model that it was made from, as in `evaluate`.
        labels_were_hidden: Vouch that the model never saw the labels that `hide_labels` picks. Otherwise
            those users are not cleared.
        **data: The other fields of `ModelFiles`, such as `user_key` and `user_ids`, and the arguments of
            `load_data`. `users` alone is enough for the attacks on vectors.

    Returns:
        The metrics. The `notes` in its details say what could not be measured.

    Raises:
        InputError: A table cannot be read, the ids or widths do not match, or a metric is unknown.
    """
    files, data = ModelFiles.among(
        {"embeddings": embeddings, "item_embeddings": item_embeddings, "mu": mu} | data
    )
    options = DataOptions(**data)
    additions = AuditOptions.of(cutoffs, metric, attacker).load()
    recorder = additions.recorder(seed=seed, full=not quick, extra=extra, skip=skip)
    if options.hide_labels and not (labels_were_hidden or isinstance(split, Split)):
        recorder.doubt_hidden_labels()
    given = files.read(options, recorder.note)
    users, items = given.users, given.items
    ratings = load_ratings(split, options)
    if ratings is not None:
        recorder.warn_of_mismatch(*id_mismatches(given, ratings))
        if unrated := ratings.record.get("counts", {}).get("users_without_ratings"):
            recorder.note(f"{unrated:,} user(s) of the user table have no ratings and are left out.")
    recorder.warn_of_mismatch(*mismatch_in_values(given))
    check_served(given, ratings, recorder)
    if ratings is None or items is None:
        lacking = (
            "item vectors (--item-embeddings)" if ratings else "ratings (--dataset, --ratings or --split)"
        )
        recorder.explain(
            set(Need), f"Accuracy, parity, lists and item vectors were not audited, as that takes {lacking}."
        )
        outputs, labelled = _user_vectors(users, ratings or _labels_alone(given, options, recorder), recorder)
        return measure(outputs, labelled, recorder, additions, device, base)

    model = as_recommender(given, ratings, recorder.note)
    if split is None and options.split_by != "column" and options.test_ratings is None:
        recorder.note(
            "Accuracy is on this command's own split. If the model trained on another, pass --split."
        )
    return measure(model, ratings, recorder, additions, device, base)


def load_ratings(split: Source | Split | None, options: DataOptions) -> Split | None:
    """The data, divided as `split` says. None where there is only a user table."""
    has_data = options.dataset is not None or options.ratings is not None
    if isinstance(split, Split):
        return split
    if split is None and not has_data:
        if options.users is None:
            raise InputError("The audit needs the users' labels. Pass --users, --dataset or --split.")
        return None
    if split is None:
        return _with_marked_hidden(options.load(), options)

    if not has_data and options.users is None and isinstance(split, str | Path):
        folder = Path(split).expanduser().parent
        if (
            options == DataOptions()
            and Path(split).name == "split.parquet"
            and (folder / "split.json").is_file()
        ):
            return load_split(folder)
        if (folder / "users.parquet").is_file():
            options = replace(options, users=folder / "users.parquet")
    if not has_data:
        named = options.user_column and f"{options.user_column},user"
        from_table = replace(options, ratings=split, split_by="column", user_column=named)
        return _with_marked_hidden(from_table.load(), options)

    # The data flags then only supply the labels.
    data = _with_marked_hidden(options.load(), options)
    labels = {one.name: np.array([*one.groups, ""])[one.codes] for one in data.protected + data.unprotected}
    divided = DataOptions(
        ratings=split,
        users=pd.DataFrame({"user": data.user_ids, **labels}),
        attribute=",".join(one.name for one in data.protected),
        also_audit=",".join(data.also_audited),
        feedback=options.feedback,
        split_by="column",
        encoding=options.encoding,
    ).load()
    hidden = np.isin(divided.user_ids, data.user_ids[data.hidden])
    marks = (
        None
        if data.protected_items is None
        else np.isin(divided.item_ids, data.item_ids[data.protected_items])
    )
    about = {**divided.record, "providers": data.record["providers"]} if marks is not None else divided.record
    return replace(
        divided, name=data.name, caveat=data.caveat, hidden=hidden, protected_items=marks, record=about
    )


def _with_marked_hidden(split: Split, options: DataOptions) -> Split:
    return replace(split, hidden=hidden_labels(split.user_ids, options))


def hidden_labels(user_ids: Texts, options: DataOptions) -> Bools:
    """Whose label training never saw: by --hide-labels, or else by the user table's column `hidden`."""
    if not 0 <= options.hide_labels < 1:
        raise InputError(f"--hide-labels is a share from 0 to below 1, not {options.hide_labels}.")
    if options.users is not None and not options.hide_labels:
        table = read_users(open_users(options.users, options), options)[0]
        if "hidden" in table:
            return table["hidden"].reindex(user_ids).str.casefold().isin(("true", "1", "yes")).to_numpy()
    return hidden_users(user_ids, options.hide_labels)


def _labels_alone(model: ImportedModel, options: DataOptions, recorder: Recorder) -> Split:
    """A split of these users with their labels, and with no items or ratings."""
    # In the order that the data layer gives ids, so that neither the file's order nor the ratings matter.
    ids = number_ids(pd.Categorical(model.users.ids), "user")[0]
    split = split_of_labels(ids, options)
    check_label_ids(model, options, recorder)
    for attribute in split.protected:
        if lacking := int((~attribute.labelled).sum()):
            recorder.note(f"{lacking:,} of {len(ids):,} users have no {attribute.name} and are left out.")
    return split


def split_of_labels(ids: Texts, options: DataOptions) -> Split:
    """These users with their labels from the user table."""
    protected, unprotected = load_attributes(options, ids)
    also_audited = {attribute_name(column): ["also_audited"] for column in options.attribute_columns}
    none = Ratings(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))
    return Split(
        name="",
        user_ids=ids,
        item_ids=ids[:0],
        train=none,
        valid=none,
        test=none,
        protected=protected,
        unprotected=unprotected,
        hidden=hidden_labels(ids, options),
        record={"attributes": also_audited},
    )


def check_label_ids(model: ImportedModel, options: DataOptions, recorder: Recorder) -> None:
    """Count the user table's users who have no vector, and look for signs that the two have other ids."""
    assert options.users is not None
    listed = np.array(read_users(open_users(options.users, options), options)[0].index, dtype=np.str_)
    if len(lacking := listed[pd.Index(model.users.ids).get_indexer(listed) < 0]):
        recorder.note(
            f"{len(lacking):,} of the user table's {len(listed):,} users have no vector and are left out, "
            f"such as {str(lacking[0])!r}."
        )
    recorder.warn_of_mismatch(*mismatch_in_ids("user", listed, model.users.ids))
    if not recorder.details["doubts"]:
        # The users without a vector may have labels that cannot be audited, which is no fault here.
        with suppress(InputError):
            recorder.warn_of_mismatch(*mismatch_in_labels(model, listed, load_attributes(options, listed)[0]))
    if not recorder.details["doubts"]:
        recorder.warn_of_mismatch(*mismatch_in_rows(model, listed))


def _user_vectors(users: Vectors, split: Split, recorder: Recorder) -> tuple[Outputs, Split]:
    """The vectors and the split, on the users that both have."""
    kept, rows = matched("user", split.user_ids, users.ids, recorder)
    outputs = Outputs(user_factors=users.factors[rows], user_bias=users.bias[rows])
    return outputs, part_of_split(split, kept, np.arange(split.n_items))
