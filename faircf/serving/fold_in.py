"""Setting up the fold-in of new users, and auditing it.

A vector fitted to someone's ratings alone has met no adversary, so it gives their group away again. How it
does is learnt here, from the model's own users, and taken out of every fold-in. A new user has no label,
so nobody's own label moves their output here either.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from faircf._util.arrays import Bools, Floats, Ints
from faircf.audit import evaluate
from faircf.audit.leakage.folds import TooFewLabelsError
from faircf.data.pairs import select
from faircf.data.refit import all_ratings
from faircf.data.reindex import part_of_split
from faircf.data.types import Split
from faircf.methods.leace import erasure
from faircf.methods.reranking import reranker_for_new_users
from faircf.metrics.accuracy import pairs, validation_ndcg
from faircf.metrics.names import for_attribute
from faircf.metrics.outputs import Outputs
from faircf.ranking.rankers import ranker_of
from faircf.recommender import Recommender, score_rows
from faircf.reranker import Reranker
from faircf.serving.bundle import bundle
from faircf.serving.fold_in_network import fit_network
from faircf.serving.model import FoldIn, ServedModel
from faircf.serving.rated import Rated
from faircf.training.accuracy import UNCLICKED_WEIGHT

_PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)  # in units of the variance of the training residuals
_USERS_FOR_PENALTY = 300
# The re-ranker is fitted on whole histories, and on draws of these shares of them. Few users need more draws.
_SHARES_OF_A_HISTORY = (0.8, 0.7, 0.6) * 4
_HISTORIES_DRAWN, _FEWEST_DRAWS = 10_000, 2
_MOST_USERS = 20_000
_REPORTED = ("auc", "auc_lists", "rmse", "ndcg_at_10")  # each with its standard error


class NewUsers(NamedTuple):
    """What protects the users who are folded in."""

    fold_in: FoldIn
    reranker: Reranker | None


def prepare_fold_in(
    model: Recommender, split: Split, *, seed: int = 0, rerank: bool = False, quality_only: bool = False
) -> tuple[NewUsers, dict[str, float]]:
    """The protection, and its metrics when the data's own users are folded in from their training ratings.

    Those named `plain_*` are without it. For the metrics it is fitted on one half of the users and attacked
    on the other, since it has never seen a new user either. `quality_only` stops at that half's protection,
    and spares it the slow attack on lists.
    """
    model = replace(model, reranker=None)
    active = np.flatnonzero(np.bincount(split.train.user, minlength=split.n_users))
    users = np.random.default_rng(seed).permutation(active)[:_MOST_USERS]
    served = _plain(model, split, users[:_USERS_FOR_PENALTY])
    assert served.fold_in
    plain, z = served.fold_in, _regress_all(served, split, users)
    labelled = np.all([attribute.labelled for attribute in split.protected], axis=0) & ~split.hidden
    first_half = np.arange(len(users)) % 2 == 0

    def folded(fold_in: FoldIn) -> Recommender:
        profiles = served.profiles.astype(np.float32)
        profiles[users] = fold_in.profiles(z)
        return replace(model, user_factors=profiles[:, :-1].copy(), user_bias=profiles[:, -1].copy())

    def protection(among: Bools) -> NewUsers:
        known = among & labelled[users]
        codes = [attribute.codes[users[known]] for attribute in split.protected]
        fold_in = _protected(plain, z[known], codes, _cost(plain, model, split), seed)
        serving = replace(served, fold_in=fold_in)
        return NewUsers(fold_in, _reranker(model, serving, split, users[among], seed) if rerank else None)

    def audit(new_users: NewUsers) -> dict[str, float]:
        scorer = replace(folded(new_users.fold_in), reranker=new_users.reranker)
        return _audit(scorer, split, users[~first_half], seed, [] if quality_only else ["auc_lists"])

    of_first_half = protection(first_half)
    metrics = _fallback_quality(model, split) | audit(of_first_half)
    if quality_only:
        return of_first_half, metrics
    metrics |= {f"plain_{name}": value for name, value in audit(NewUsers(plain, None)).items()}
    return protection(np.ones_like(first_half)), metrics


def _reranker(
    model: Recommender, served: ServedModel, split: Split, users: Ints, seed: int
) -> Reranker | None:
    """Fit it on these users as if they were new: their lists leave out just what they were folded in by."""
    assert served.fold_in
    users, rng = np.sort(users), np.random.default_rng(seed)
    theirs, draws = all_ratings(part_of_split(split, users, np.arange(split.n_items))), []
    for share in (1.0, *_SHARES_OF_A_HISTORY[: max(_FEWEST_DRAWS, _HISTORIES_DRAWN // len(users))]):
        drawn = replace(
            theirs, train=select(theirs.train, np.flatnonzero(rng.random(len(theirs.train)) < share))
        )
        profiles = served.fold_in.profiles(_regress_all(served, drawn, np.arange(len(users))))
        folded = replace(
            model, user_ids=drawn.user_ids, user_factors=profiles[:, :-1], user_bias=profiles[:, -1]
        )
        draws.append((folded, drawn.rated()))
    return reranker_for_new_users(draws, theirs.for_training().protected)


def _plain(model: Recommender, split: Split, users: Ints) -> ServedModel:
    """With the penalty under which these users' fold-ins score items most like their trained vectors."""
    served, train = bundle(model, Rated.of(split)), split.train
    centre = served.profiles.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(np.cov(served.profiles.T))
    axes = (axes * np.sqrt(variances.clip(0))).T[variances > 1e-6 * variances.max()]
    some = slice(None, None, max(1, len(train) // 100_000))
    noise = float(np.var(train.value[some] - score_rows(model, train.user[some], train.item[some]))) or 1.0
    weight = UNCLICKED_WEIGHT if split.feedback == "implicit" else 0.0
    nothing = np.zeros((len(axes), len(axes)))
    items = np.column_stack([model.item_factors, np.ones(split.n_items)])
    gram = items.T @ items

    def distance(candidate: ServedModel) -> float:
        errors = centre + _regress_all(candidate, split, users) @ axes - served.profiles[users]
        return float((errors @ gram * errors).sum())

    fold_ins = (
        FoldIn(centre, axes, noise * share, weight, nothing, nothing.diagonal()) for share in _PENALTIES
    )
    return min((replace(served, fold_in=fold_in) for fold_in in fold_ins), key=distance)


def _regress_all(served: ServedModel, split: Split, users: Ints) -> Floats:
    train = split.train
    parts = map(slice, np.searchsorted(train.user, users), np.searchsorted(train.user, users + 1))
    return np.array([served.regress(train.item[part], train.value[part]) for part in parts])


def _cost(fold_in: FoldIn, model: Recommender, split: Split) -> Floats:
    """(rank, rank): a move of z by d changes the training pairs' scores by dᵀ cost d of their variance."""
    slopes = np.column_stack([model.item_factors, np.ones(split.n_items)]) @ fold_in.axes.T
    shares = np.bincount(split.train.item, minlength=split.n_items) / len(split.train)
    variance = 1.0 if split.feedback == "implicit" else float(split.train.value.var()) or 1.0
    return slopes.T @ (slopes * shares[:, None]) / variance


def _protected(plain: FoldIn, z: Floats, codes: list[Ints], cost: Floats, seed: int) -> FoldIn:
    """With a small network, and then LEACE, for all the protected attributes at once."""
    labels = [(each[:, None] == groups) * 1.0 for each in codes if len(groups := np.unique(each)) > 1]
    if not labels or not z.std(axis=0).any():
        return plain
    contrasts = np.column_stack([np.ones(len(z)), *(each[:, 1:] for each in labels)])

    def directions(points: Floats) -> Floats:
        return erasure(points, contrasts, points.mean(axis=0) + np.eye(points.shape[1]))

    bend_in, bend_out = fit_network(z, labels, directions(z), cost, seed)
    bending = replace(plain, bend_in=bend_in, bend_out=bend_out)
    bent = bending.bent(z)
    return replace(bending, erasure=directions(bent), erasure_centre=bent.mean(axis=0))


def _audit(folded: Recommender, split: Split, users: Ints, seed: int, extra: list[str]) -> dict[str, float]:
    others = ~np.isin(np.arange(split.n_users), users)
    among = replace(
        split,
        protected=tuple(attribute.without(others) for attribute in split.protected),
        hidden=np.zeros_like(split.hidden),
        valid=select(split.valid, np.flatnonzero(~others[split.valid.user])),
        test=select(split.test, np.arange(0)),
    )
    ranker, given = ranker_of(folded), pairs(split.train, split)
    outputs = replace(Outputs.of_model(folded), ranker=lambda _, k: ranker(given, k))
    try:
        metrics = evaluate(outputs, among, seed=seed, extra=extra).metrics
    except TooFewLabelsError:
        return {}
    names = [*_REPORTED, *(f"{name}_se" for name in _REPORTED)]
    names += [for_attribute(name, each.name) for name in ("auc", "auc_lists") for each in split.protected]
    return {name: metrics[name] for name in names if name in metrics}


def _fallback_quality(model: Recommender, split: Split) -> dict[str, float]:
    """The nDCG@10 of the average user's list, which a new user gets who is not folded in."""
    average = np.broadcast_to(model.user_factors.mean(axis=0), model.user_factors.shape).copy()
    ndcg = validation_ndcg(replace(model, user_factors=average), split) if len(split.valid) else None
    return {"fallback_ndcg_at_10": ndcg.value} if ndcg else {}
