"""The built-in metrics of accuracy, exposure and parity. Their formulas are in `faircf.metrics`."""

from collections.abc import Sequence

import numpy as np

from faircf._util.arrays import Bools, Floats
from faircf.audit.interfaces import Metric, Part
from faircf.audit.recorder import Estimate, Recorder
from faircf.data.reindex import part_of_split
from faircf.data.types import Split
from faircf.metrics import accuracy, parity
from faircf.metrics.accuracy import Mean
from faircf.metrics.exposure import exposure
from faircf.metrics.names import CUTOFFS, EXPOSURE_CUTOFFS, METRICS, USUAL_K, for_groups, searched_as
from faircf.metrics.outputs import AuditInputs, Outputs
from faircf.metrics.resampling import user_weights
from faircf.ranking.rankers import ModelRanker
from faircf.ranking.top_k import NO_ITEM
from faircf.recommender import Recommender, part_of_model

PAPER_SAMPLE = 10_000, 2_500  # the users and items on which the paper measured fairness on Last.fm
_GAP_RESAMPLES = 50
_GAP_PERMUTATIONS = 20
_GAP_CELLS = 200_000  # in the draws that are measured together


class Accuracy(Metric):
    """RMSE, nDCG and recall: over all users, within each group, and as the gap between groups."""

    held_out = True
    needs = METRICS["rmse"].needs & METRICS["ndcg_at_10"].needs

    def record(self, inputs: AuditInputs, part: Part, recorder: Recorder) -> None:
        split = inputs.split
        means: dict[str, Mean] = {}
        gaps: dict[tuple[str, ...], parity.Gap] = {}
        if recorder.can_measure("rmse"):
            predicted = accuracy.predictions(inputs.scorer, split, part.ratings)
            means["rmse"] = accuracy.rmse(predicted, part.ratings, split.n_users)
            if recorder.wants(*parity.ERROR_GAPS):
                shape = split.n_users, split.n_items
                gaps[parity.ERROR_GAPS] = parity.error_unfairness(part.ratings, predicted, shape)
        if recorder.can_measure("ndcg_at_10"):
            means |= self._list_quality(inputs, part, recorder)

        for name, mean in means.items():
            recorder.record(part.prefix + name, Estimate(mean.value, mean.resampled()))
            if name.startswith(("rmse", "ndcg_at_")):
                gaps[(f"{name}_gap",)] = parity.accuracy_gap(mean)
                self._record_groups(part.prefix + name, mean, split, recorder)
        for names, gap in gaps.items():
            if recorder.wants(*names):
                _record_gaps(names, gap, split, recorder, part.prefix)

    @staticmethod
    def _list_quality(inputs: AuditInputs, part: Part, recorder: Recorder) -> dict[str, Mean]:
        split = inputs.split
        means: dict[str, Mean] = {}
        liked = accuracy.relevant(split, part.ratings)
        if len(liked):
            model = inputs.outputs.scorer
            # Only lists that follow the scores alone can be averaged over ties.
            by_score = model is not None and isinstance(inputs.outputs.ranker, ModelRanker)
            lists = inputs.lists(part.view, max(recorder.cutoffs) + by_score)
            for k in recorder.cutoffs:
                if by_score and k < lists.items.shape[1]:
                    ranked = lists.first(k + 1), inputs.left_out(part.view)
                    ndcg, recall = accuracy.list_quality_with_ties(inputs.scorer, *ranked, liked)
                else:
                    ndcg, recall = accuracy.list_quality(lists.first(k).items, liked, split.n_items)
                means |= {f"ndcg_at_{k}": ndcg, f"recall_at_{k}": recall}
        if recorder.wants("popular_ndcg_at_10"):
            popular = ModelRanker(accuracy.most_popular(split), inputs.device)
            items = popular(inputs.left_out(part.view), USUAL_K).items
            means["popular_ndcg_at_10"], _ = accuracy.list_quality(items, liked, split.n_items)
        return means

    @staticmethod
    def _record_groups(name: str, mean: Mean, split: Split, recorder: Recorder) -> None:
        """Record the metric within each protected group."""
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


class Coverage(Metric):
    """The share of the catalogue that is in somebody's top 10."""

    needs = METRICS["coverage_at_10"].needs

    def record(self, inputs: AuditInputs, part: Part, recorder: Recorder) -> None:
        items = inputs.lists(part.view, USUAL_K).items
        recorder.record("coverage_at_10", Estimate(accuracy.coverage(items, inputs.split.n_items)))


class Exposure(Metric):
    """ER@K and rND@K: how much of the lists goes to the items of small providers."""

    needs = METRICS["er_at_10"].needs

    def record(self, inputs: AuditInputs, part: Part, recorder: Recorder) -> None:
        protected, items = inputs.split.protected_items, inputs.lists(part.view, EXPOSURE_CUTOFFS[-1]).items
        assert protected is not None
        users = np.flatnonzero(items[:, 0] != NO_ITEM)
        if protected.all() or not protected.any() or not len(users):
            return
        for name, values in exposure(items[users], protected, users):
            value, resamples = values[0], values[1:]
            recorder.record(name, Estimate(value, resamples if len(resamples) else None))
            if searched_as(name) != name:
                recorder.record(searched_as(name), Estimate(abs(value - 1), np.abs(resamples - 1)))


class Parity(Metric):
    """Fairness@K: how differently the groups' lists are scored."""

    needs = METRICS["fairness_at_50"].needs & METRICS["fairness_at_all"].needs
    prefix = ""
    cutoffs: Sequence[int] = CUTOFFS

    def record(self, inputs: AuditInputs, part: Part, recorder: Recorder) -> None:
        split = inputs.split
        for k in self.cutoffs:
            if recorder.wants(name := f"{self.prefix}fairness_at_{k}"):
                gap = parity.fairness_at_k(inputs.lists(part.view, k), split.n_items)
                _record_gaps([name], gap, split, recorder)
            if recorder.wants(name := f"{self.prefix}paper_fairness_at_{k}"):
                gap = parity.paper_fairness_at_k(inputs.lists(part.view, k), split.n_items, inputs.scorer.mu)
                _record_gaps([name], gap, split, recorder)
        if recorder.wants(name := f"{self.prefix}fairness_at_all"):
            _record_gaps([name], parity.fairness_at_all(inputs.scorer, split.train), split, recorder)


class SampledParity(Parity):
    """Fairness@50 on a sample of the users and items, as the paper measured it on Last.fm."""

    needs = METRICS["sampled_fairness_at_50"].needs
    prefix = "sampled_"
    cutoffs = CUTOFFS[-1:]

    def record(self, inputs: AuditInputs, part: Part, recorder: Recorder) -> None:
        if recorder.wants(
            "sampled_fairness_at_50", "sampled_fairness_at_all", "sampled_paper_fairness_at_50"
        ):
            model, sample = paper_sample(inputs.scorer, inputs.split)
            super().record(AuditInputs(Outputs.of_model(model, inputs.device), sample), part, recorder)


def paper_sample(model: Recommender, split: Split) -> tuple[Recommender, Split]:
    """A uniform sample of PAPER_SAMPLE users and items, the same for every model and seed."""
    rng = np.random.default_rng(0)
    users, items = (
        np.sort(rng.permutation(count)[:wanted])
        for count, wanted in zip((split.n_users, split.n_items), PAPER_SAMPLE, strict=True)
    )
    return part_of_model(model, users, items), part_of_split(split, users, items)


def _record_gaps(
    names: Sequence[str], gap: parity.Gap, split: Split, recorder: Recorder, prefix: str = ""
) -> None:
    """Record the wanted ones of the metrics that `gap` measures together, for each protected attribute."""
    estimates: dict[str, dict[str, Estimate]] = {name: {} for name in names}
    for attribute in split.protected:
        members = parity.membership(attribute.codes)
        values, draws = np.atleast_1d(gap(members)), None
        if recorder.full and np.isfinite(values).any():
            draws = np.atleast_2d(_draws(gap, members, attribute.labelled, split.n_items, recorder.seed))
        for row, (name, value) in enumerate(zip(names, values.tolist(), strict=True)):
            estimate = Estimate(value) if draws is None else _with_draws(value, draws[row])
            estimates[name][attribute.name] = estimate
    for name, by_attribute in estimates.items():
        if recorder.wants(name):
            recorder.record_worst(prefix + name, by_attribute)


def _with_draws(value: float, draws: Floats) -> Estimate:
    resamples, floors = np.split(draws, [_GAP_RESAMPLES])
    return Estimate(value, resamples, float(np.nanmean(floors)) if np.isfinite(floors).any() else None)


def _draws(gap: parity.Gap, members: Floats, labelled: Bools, n_items: int, seed: int) -> Floats:
    """The gap for each resample of the users, and then for each permutation of their labels."""
    rng, known, rows = np.random.default_rng(seed), np.flatnonzero(labelled), np.arange(len(members))
    cells_a_draw = max(len(members), n_items) * members.shape[1]
    batch = max(1, _GAP_CELLS // cells_a_draw)
    gaps = []
    for start in range(0, _GAP_RESAMPLES, batch):
        weights = user_weights(rows, slice(start, min(start + batch, _GAP_RESAMPLES)))
        gaps.append(gap(members[:, :, None] * weights[:, None]))
    for start in range(0, _GAP_PERMUTATIONS, batch):
        permuted = []
        for _ in range(min(batch, _GAP_PERMUTATIONS - start)):
            rows[known] = rows[rng.permutation(known)]
            permuted.append(members.take(rows, axis=0))
        gaps.append(gap(np.stack(permuted, axis=2)))
    return np.concatenate(gaps, axis=-1)
