"""Fitting a repair of vectors to a model, and applying it to the users in a model's files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from faircf._util.arrays import Texts, rows_of
from faircf.audit.model_files import ModelFiles
from faircf.data import DataOptions, Split
from faircf.data.settings import Source
from faircf.errors import InputError
from faircf.methods.erasing import fit_eraser
from faircf.methods.given_base import given_base
from faircf.model_io.vectors import Note
from faircf.pipeline.histories import read_histories
from faircf.pipeline.model_options import USUAL_METHOD, MethodOptions
from faircf.recommender import Recommender
from faircf.repairs.vectors import VectorRepair, checksums

# Directions beyond those that accuracy needs make up for the one that is erased, but each takes labels.
_AMPLE_RANK, _LABELS_PER_DIRECTION = 16, 100


def strength_of(method: str, settings: Mapping[str, float]) -> float:
    """The one hyperparameter of a saved repair, which is its own method."""
    betas = {value for name, value in settings.items() if name.partition("_")[0] == "beta"}
    others = [name for name in settings if name.partition("_")[0] != "beta"]
    if method != USUAL_METHOD or others or len(betas) > 1:
        raise InputError(
            "A repair that is saved has its own method, since the others move each known user separately. "
            "It takes one --beta, --rank and --rounds, and no other --method or hyperparameter."
        )
    beta = betas.pop() if betas else 1.0
    if not 0 <= beta < np.inf:
        raise InputError(f"beta must be 0 or more, not {beta}.")
    return beta


def fit_vector_repair(
    model: Recommender, split: Split, has_items: bool, rank: int | None, beta: float, how: MethodOptions
) -> VectorRepair:
    """Fit it to all of the model's users, whose rows `split` shares."""
    data = split.for_training()
    labels = min(int(attribute.labelled.sum()) for attribute in data.protected)
    spare = min(_AMPLE_RANK, labels // _LABELS_PER_DIRECTION)
    needed = given_base(data, model, rank).rank
    eraser = fit_eraser(model, data, rank or max(needed, spare), beta=beta, rounds=how.rounds, seed=how.seed)
    items = slice(None if has_items else 0)
    estimator = replace(eraser.estimator, item_weights=eraser.estimator.item_weights[items])
    return VectorRepair(
        item_ids=model.item_ids[items],
        item_checksums=checksums(model.item_factors[items]),
        eraser=replace(eraser, estimator=estimator),
        has_bias=bool(model.user_bias.any()),
        feedback=split.feedback,
        reads_histories=bool(len(split.train)),
        mu=model.mu,
        rating_range=model.rating_range,
    )


def applied(repair: VectorRepair, model: Recommender, histories: Sequence[Texts] | None) -> Recommender:
    """The model with its users repaired."""
    vectors = model.profiles if repair.has_bias else model.user_factors
    fair = repair.apply(model.user_ids.tolist(), vectors, histories).astype(model.user_factors.dtype)
    if not repair.has_bias:
        return replace(model, user_factors=fair)
    return replace(model, user_factors=fair[:, :-1].copy(), user_bias=fair[:, -1].copy())


def histories_in(split: Split, *, held_out: bool) -> list[Texts]:
    """The ids of the items that each user has rated, with or without those that are held out."""
    rated = split.rated() if held_out else split.train.matrix(split.n_users, split.n_items)
    return [split.item_ids[rows] for rows in rows_of(rated)]


def apply_to_files(
    repair: VectorRepair, files: ModelFiles, split: Split | Source | None, options: DataOptions, note: Note
) -> Recommender:
    """Repair the users of a model's files, who need no labels."""
    read = files.read(options, note)
    users, items, dim = read.users, read.items, repair.width - repair.has_bias
    if users.factors.shape[1] != dim:
        raise InputError(
            f"The repair is for vectors of {dim} dimensions, and these have {users.factors.shape[1]}."
        )
    if users.bias.any() != repair.has_bias and users.factors.any():
        has, lacks = ("repair's model", "embeddings") if repair.has_bias else ("embeddings", "repair's model")
        raise InputError(f"There are user biases in the {has}, and none in the {lacks}.")
    if items:
        if items.factors.shape[1] != dim:
            raise InputError(
                f"The user vectors have {dim} dimensions, and the item vectors {items.factors.shape[1]}."
            )
        repair.check_items(items.ids, items.factors)
    empty = users.ids[:0], users.factors[:0], users.bias[:0]
    item_ids, factors, bias = (items.ids, items.factors, items.bias) if items else empty
    mu = repair.mu if read.mu is None else read.mu
    model = Recommender(
        users.ids, item_ids, users.factors, factors, users.bias, bias, mu, repair.rating_range
    )
    if not repair.reads_histories:
        return applied(repair, model, None)
    return applied(repair, model, read_histories(repair, users.ids, split, options, note))
