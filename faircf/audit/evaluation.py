"""The audit of one recommender on one split."""

from collections.abc import Iterable

import numpy as np

from faircf.audit import accuracy, parity
from faircf.audit.accuracy import Mean
from faircf.audit.alignment import aligned
from faircf.audit.leaks import Exposed, measure_leaks
from faircf.audit.ledger import Figure, Ledger
from faircf.audit.names import CUTOFFS, for_groups
from faircf.audit.ranking import Lists, top_k
from faircf.audit.resampling import user_weights
from faircf.audit.result import Audit
from faircf.audit.subsets import paper_sample
from faircf.audit.threads import serial_blas
from faircf.data.types import Ratings, Split
from faircf.recommender import Recommender

_GAP_RESAMPLES = 50
_GAP_SHUFFLES = 20


def evaluate(
    model: Recommender,
    split: Split,
    *,
    seed: int = 0,
    full: bool = False,
    extra: Iterable[str] = (),
    skip: Iterable[str] = (),
    device: str = "cpu",
) -> Audit:
    """Measure the model's accuracy, the parity of its scores, and what attackers learn from it.

    Args:
        model: Its rows are matched by id, so it may hold other users and items, or another order.
        split: The data that it was trained on.
        seed: The seed of the folds and attackers.
        full: Attack every source of leaks, with a wider panel on other folds, and add intervals, floors
            and verdicts.
        extra: Further metrics to measure.
        skip: Sources to leave out, such as "auc_histories", which is the same for every model, or
            "unprotected" for those attributes.
        device: Where the lists are ranked: "cpu" or "cuda".

    Returns:
        The figures, which do not depend on the number of threads.

    Raises:
        InputError: The model's ids do not match the split's, or a name in `extra` or `skip` is unknown.
    """
    return measure(model, split, Ledger(seed=seed, full=full, extra=extra, skip=skip), device)


@serial_blas()
def measure(model: Recommender, split: Split, ledger: Ledger, device: str) -> Audit:
    ledger.describe(split)
    model, split = aligned(model, split, ledger)
    seen = accuracy.pairs(split.train, split)
    lists = top_k(model, seen, CUTOFFS[-1], device=device)

    for prefix, held_out in (("", split.valid), ("test_", split.test)):
        if len(held_out):
            _measure_accuracy(prefix, held_out, model, split, lists, device, ledger)
    coverage = accuracy.coverage(lists.first(accuracy.K).items, split.n_items)
    ledger.record("coverage_at_10", Figure(coverage))

    _measure_parity("", model, split, lists, ledger)
    if ledger.wants("sampled_fairness_at_50", "sampled_fairness_at_all", "sampled_paper_fairness_at_50"):
        part, sample = paper_sample(model, split)
        sampled = top_k(part, accuracy.pairs(sample.train, sample), CUTOFFS[-1], device=device)
        _measure_parity("sampled_", part, sample, sampled, ledger)

    exposed = Exposed(
        model.user_factors,
        model.user_bias,
        split.protected,
        split.unprotected,
        split.hidden,
        seen,
        np.column_stack([model.item_factors, model.item_bias]),
        lists.matrix(split.n_items),
    )
    del lists
    measure_leaks(exposed, ledger)
    return ledger.close()


def _measure_accuracy(
    prefix: str,
    held_out: Ratings,
    model: Recommender,
    split: Split,
    lists: Lists,
    device: str,
    ledger: Ledger,
) -> None:
    liked = accuracy.relevant(split, held_out)

    def quality(ranker: Recommender, ranked: Lists) -> tuple[Mean, Mean]:
        items = accuracy.lists_for_test(ranker, split, ranked, device) if prefix else ranked.items
        return accuracy.list_quality(items[:, : accuracy.K], liked, split.n_items)

    means, gaps = {}, {}
    if split.feedback == "explicit":
        predicted = accuracy.predictions(model, split, held_out)
        means["rmse"] = accuracy.rmse(predicted, held_out, split.n_users)
        gaps = parity.error_unfairness(held_out, predicted, (split.n_users, split.n_items))
    if len(liked):
        means["ndcg_at_10"], means["recall_at_10"] = quality(model, lists)
    if split.feedback == "implicit" and ledger.wants("popular_ndcg_at_10"):
        popular = accuracy.most_popular(split)
        ranked = top_k(popular, accuracy.pairs(split.train, split), accuracy.K, device=device)
        means["popular_ndcg_at_10"] = quality(popular, ranked)[0]

    for name, mean in means.items():
        ledger.record(prefix + name, Figure(mean.value, mean.resampled()))
        if name in ("rmse", "ndcg_at_10"):
            gaps[f"{name}_gap"] = parity.accuracy_gap(mean)
            _measure_groups(prefix + name, mean, split, ledger)
    for name, gap in gaps.items():
        if ledger.wants(name):
            _measure_gap(prefix + name, gap, split, ledger)


def _measure_groups(name: str, mean: Mean, split: Split, ledger: Ledger) -> None:
    """Who pays: the figure within each protected group."""
    for attribute in split.protected:
        names = for_groups(name, attribute)
        if not ledger.wants(f"{name}_gap") and ledger.extra.isdisjoint(names):
            continue
        for code, group in enumerate(attribute.groups):
            members = attribute.codes == code
            if within := mean.among(members):
                ledger.record(names[code], Figure(within.value, within.resampled()))
                table = ledger.details["groups"].setdefault(attribute.name, {})
                table.setdefault(group, {"users": int(members.sum())})[name] = within.value


def _measure_parity(prefix: str, model: Recommender, split: Split, lists: Lists, ledger: Ledger) -> None:
    for k in CUTOFFS[-1:] if prefix else CUTOFFS:
        if ledger.wants(name := f"{prefix}fairness_at_{k}"):
            _measure_gap(name, parity.fairness_at_k(lists.first(k), split.n_items), split, ledger)
        if ledger.wants(name := f"{prefix}paper_fairness_at_{k}"):
            _measure_gap(
                name, parity.paper_fairness_at_k(lists.first(k), split.n_items, model.mu), split, ledger
            )
    if ledger.wants(name := f"{prefix}fairness_at_all"):
        _measure_gap(name, parity.fairness_at_all(model, split.train), split, ledger)


def _measure_gap(name: str, gap: parity.Gap, split: Split, ledger: Ledger) -> None:
    figures, users = {}, np.arange(split.n_users)
    for attribute in split.protected:
        members = parity.membership(attribute.codes)
        figure = Figure(gap(members))
        if ledger.full and np.isfinite(figure.value):
            resamples = [gap(members * user_weights(users, turn)[:, None]) for turn in range(_GAP_RESAMPLES)]
            rng, labelled, floors = np.random.default_rng(ledger.seed), users[attribute.labelled], []
            for _ in range(_GAP_SHUFFLES):
                members[labelled] = members[rng.permutation(labelled)]
                floors.append(gap(members))
            floor = float(np.nanmean(floors)) if np.isfinite(floors).any() else None
            figure = Figure(figure.value, np.array(resamples), floor)
        figures[attribute.name] = figure
    ledger.record_worst(name, figures)
