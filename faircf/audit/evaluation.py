"""The audit of one recommender on one split."""

from collections.abc import Iterable, Sequence

import numpy as np

from faircf._util.arrays import Bools, Floats
from faircf._util.parallel import serial_blas
from faircf.audit.additions import AuditOptions, Several
from faircf.audit.alignment import aligned
from faircf.audit.leakage.measurement import Exposed, measure_leaks
from faircf.audit.own_metrics import measure_own
from faircf.audit.recorder import Estimate, Recorder
from faircf.audit.result import Audit
from faircf.data.limits import machine_memory
from faircf.data.reindex import part_of_split
from faircf.data.types import Ratings, Split
from faircf.errors import InputError
from faircf.metrics import accuracy, parity
from faircf.metrics.accuracy import Mean
from faircf.metrics.exposure import exposure
from faircf.metrics.names import CUTOFFS, USUAL_K, for_groups, searched_as
from faircf.metrics.resampling import user_weights
from faircf.ranking.top_k import NO_ITEM, Lists, top_k
from faircf.recommender import Recommender, part_of_model

PAPER_SAMPLE = 10_000, 2_500  # the users and items on which the paper measured fairness on Last.fm
_GAP_RESAMPLES = 50
_GAP_SHUFFLES = 20
_GAP_CELLS = 200_000  # in the draws that are measured together
_BYTES_A_PLACE = 60  # at the peak, for each place in each user's list


def evaluate(
    model: Recommender,
    split: Split,
    *,
    seed: int = 0,
    full: bool = False,
    extra: Iterable[str] = (),
    skip: Iterable[str] = (),
    device: str = "cpu",
    cutoffs: Several = None,
    metric: Several = None,
    attacker: Several = None,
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
        cutoffs: Further list lengths at which to measure nDCG and recall, such as `[5, 20, 100]`.
        metric: Metrics of your own, as classes or "module:Class".
        attacker: Attackers of your own, likewise. They join the built-in ones.

    Returns:
        The figures, which do not depend on the number of threads.

    Raises:
        InputError: The model's ids do not match the split's, a name in `extra` or `skip` is unknown, or a
            plug-in cannot be loaded or returns the wrong shape.
    """
    additions = AuditOptions.of(cutoffs, metric, attacker).load()
    recorder = Recorder(seed=seed, full=full, extra=extra, skip=skip, additions=additions)
    return measure(model, split, recorder, device)


@serial_blas()
def measure(model: Recommender, split: Split, recorder: Recorder, device: str) -> Audit:
    recorder.describe(split)
    model, split = aligned(model, split, recorder)
    seen = accuracy.pairs(split.train, split)
    lists = top_k(model, seen, _depth(split, recorder), device=device)

    for prefix, held_out in (("", split.valid), ("test_", split.test)):
        if len(held_out):
            _measure_accuracy(prefix, held_out, model, split, lists, device, recorder)
    coverage = accuracy.coverage(lists.first(USUAL_K).items, split.n_items)
    recorder.record("coverage_at_10", Estimate(coverage))
    measure_own(model, split, lists, device, recorder)
    lists = lists.first(CUTOFFS[-1])
    _measure_exposure(split, lists, recorder)

    _measure_parity("", model, split, lists, recorder)
    if recorder.wants("sampled_fairness_at_50", "sampled_fairness_at_all", "sampled_paper_fairness_at_50"):
        part, sample = paper_sample(model, split)
        sampled = top_k(part, accuracy.pairs(sample.train, sample), CUTOFFS[-1], device=device)
        _measure_parity("sampled_", part, sample, sampled, recorder)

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
    measure_leaks(exposed, recorder)
    return recorder.close()


def _depth(split: Split, recorder: Recorder) -> int:
    """How far down the lists are ranked. Past the catalogue's end nothing changes."""
    wanted = max(*recorder.cutoffs, *(metric.list_length for metric in recorder.additions.metrics), 0)
    if (depth := min(wanted, split.n_items)) <= CUTOFFS[-1]:
        return CUTOFFS[-1]
    if split.n_users * depth * _BYTES_A_PLACE > machine_memory():
        raise InputError(
            f"Lists of {depth:,} items for {split.n_users:,} users do not fit this machine's memory."
        )
    return depth


def _measure_exposure(split: Split, lists: Lists, recorder: Recorder) -> None:
    protected, users = split.protected_items, np.flatnonzero(lists.items[:, 0] != NO_ITEM)
    if protected is None or protected.all() or not protected.any() or not len(users):
        return
    for name, estimate in exposure(lists.items[users], protected, users):
        resamples = estimate[1:] if len(estimate) > 1 else None
        recorder.record(name, Estimate(estimate[0], resamples))
        if searched_as(name) != name:
            recorder.record(searched_as(name), Estimate(abs(estimate[0] - 1), np.abs(estimate[1:] - 1)))


def _measure_accuracy(
    prefix: str,
    held_out: Ratings,
    model: Recommender,
    split: Split,
    lists: Lists,
    device: str,
    recorder: Recorder,
) -> None:
    liked = accuracy.relevant(split, held_out)

    def quality(ranker: Recommender, ranked: Lists, cutoffs: Sequence[int]) -> list[tuple[Mean, Mean]]:
        longest = min(max(cutoffs), ranked.items.shape[1])
        items = accuracy.lists_for_test(ranker, split, ranked, longest, device) if prefix else ranked.items
        return [accuracy.list_quality(items[:, :k], liked, split.n_items) for k in cutoffs]

    means: dict[str, Mean] = {}
    gaps: dict[tuple[str, ...], parity.Gap] = {}
    if split.feedback == "explicit":
        predicted = accuracy.predictions(model, split, held_out)
        means["rmse"] = accuracy.rmse(predicted, held_out, split.n_users)
        if recorder.wants(*parity.ERROR_GAPS):
            gaps[parity.ERROR_GAPS] = parity.error_unfairness(
                held_out, predicted, (split.n_users, split.n_items)
            )
    if len(liked):
        for k, found in zip(recorder.cutoffs, quality(model, lists, recorder.cutoffs), strict=True):
            means[f"ndcg_at_{k}"], means[f"recall_at_{k}"] = found
    if split.feedback == "implicit" and recorder.wants("popular_ndcg_at_10"):
        popular = accuracy.most_popular(split)
        ranked = top_k(popular, accuracy.pairs(split.train, split), USUAL_K, device=device)
        means["popular_ndcg_at_10"] = quality(popular, ranked, [USUAL_K])[0][0]

    for name, mean in means.items():
        recorder.record(prefix + name, Estimate(mean.value, mean.resampled()))
        if name.startswith(("rmse", "ndcg_at_")):
            gaps[(f"{name}_gap",)] = parity.accuracy_gap(mean)
            _measure_groups(prefix + name, mean, split, recorder)
    for names, gap in gaps.items():
        if recorder.wants(*names):
            for name, figures in _gap_figures(names, gap, split, recorder).items():
                if recorder.wants(name):
                    recorder.record_worst(prefix + name, figures)


def _measure_groups(name: str, mean: Mean, split: Split, recorder: Recorder) -> None:
    """Who pays: the figure within each protected group."""
    for attribute in split.protected:
        names = for_groups(name, attribute)
        if not recorder.wants(f"{name}_gap") and recorder.extra.isdisjoint(names):
            continue
        for code, group in enumerate(attribute.groups):
            members = attribute.codes == code
            if within := mean.among(members):
                recorder.record(names[code], Estimate(within.value, within.resampled()))
                table = recorder.details["groups"].setdefault(attribute.name, {})
                table.setdefault(group, {"users": int(members.sum())})[name] = within.value


def _measure_parity(prefix: str, model: Recommender, split: Split, lists: Lists, recorder: Recorder) -> None:
    for k in CUTOFFS[-1:] if prefix else CUTOFFS:
        if recorder.wants(name := f"{prefix}fairness_at_{k}"):
            _measure_gap(name, parity.fairness_at_k(lists.first(k), split.n_items), split, recorder)
        if recorder.wants(name := f"{prefix}paper_fairness_at_{k}"):
            _measure_gap(
                name, parity.paper_fairness_at_k(lists.first(k), split.n_items, model.mu), split, recorder
            )
    if recorder.wants(name := f"{prefix}fairness_at_all"):
        _measure_gap(name, parity.fairness_at_all(model, split.train), split, recorder)


def _measure_gap(name: str, gap: parity.Gap, split: Split, recorder: Recorder) -> None:
    recorder.record_worst(name, _gap_figures([name], gap, split, recorder)[name])


def _gap_figures(
    names: Sequence[str], gap: parity.Gap, split: Split, recorder: Recorder
) -> dict[str, dict[str, Estimate]]:
    """The figures that `gap` measures, by name and then by protected attribute."""
    found: dict[str, dict[str, Estimate]] = {name: {} for name in names}
    for attribute in split.protected:
        members = parity.membership(attribute.codes)
        values, draws = np.atleast_1d(gap(members)), None
        if recorder.full and np.isfinite(values).any():
            draws = np.atleast_2d(_drawn(gap, members, attribute.labelled, split.n_items, recorder.seed))
        for row, (name, value) in enumerate(zip(names, values.tolist(), strict=True)):
            found[name][attribute.name] = Estimate(value) if draws is None else _with_draws(value, draws[row])
    return found


def _with_draws(value: float, draws: Floats) -> Estimate:
    resamples, floors = np.split(draws, [_GAP_RESAMPLES])
    return Estimate(value, resamples, float(np.nanmean(floors)) if np.isfinite(floors).any() else None)


def _drawn(gap: parity.Gap, members: Floats, labelled: Bools, n_items: int, seed: int) -> Floats:
    """The gap for each resample of the users, and then for each shuffle of their labels."""
    rng, known, rows = np.random.default_rng(seed), np.flatnonzero(labelled), np.arange(len(members))
    together = max(1, _GAP_CELLS // (max(len(members), n_items) * members.shape[1]))
    found = []
    for start in range(0, _GAP_RESAMPLES, together):
        weights = user_weights(rows, slice(start, min(start + together, _GAP_RESAMPLES)))
        found.append(gap(members[:, :, None] * weights[:, None]))
    for start in range(0, _GAP_SHUFFLES, together):
        shuffles = []
        for _ in range(min(together, _GAP_SHUFFLES - start)):
            rows[known] = rows[rng.permutation(known)]
            shuffles.append(members.take(rows, axis=0))
        found.append(gap(np.stack(shuffles, axis=2)))
    return np.concatenate(found, axis=-1)


def paper_sample(model: Recommender, split: Split) -> tuple[Recommender, Split]:
    """A uniform sample of PAPER_SAMPLE users and items, the same for every model and seed."""
    rng = np.random.default_rng(0)
    users, items = (
        np.sort(rng.permutation(count)[:wanted])
        for count, wanted in zip((split.n_users, split.n_items), PAPER_SAMPLE, strict=True)
    )
    return part_of_model(model, users, items), part_of_split(split, users, items)
