"""The audit's attacks: each wanted way in, on each attribute, with its statistics and verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from faircf._util.arrays import Bools, Floats
from faircf._util.parallel import serial_blas
from faircf.audit.leakage import surfaces
from faircf.audit.leakage.attack import Attack, attack
from faircf.audit.leakage.attackers.kernel import MAX_KERNEL_USERS
from faircf.audit.leakage.attackers.panels import MANY_GROUPS, OWN, QUICK, own_panel
from faircf.audit.leakage.folds import FOLDS, Folds, TooFewLabelsError, stratified_folds
from faircf.audit.leakage.placeholders import NOTABLE_SHARE, placeholders
from faircf.audit.recorder import Estimate, Recorder
from faircf.audit.verdicts import WAYS, verdict
from faircf.data.types import Attribute
from faircf.metrics.descriptions import own_attack
from faircf.metrics.names import for_attribute
from faircf.metrics.roc import CURVE_FALSE_POSITIVE_RATES

# Added to the seed, so that the full audit's folds are not those of a search with the same seed.
_FULL_AUDIT_SEEDS = 1_000_003


@dataclass(frozen=True, eq=False)
class Exposed:
    """What there is to attack. The ways in that need a missing part are left out."""

    user_factors: Floats  # (users, dim)
    user_bias: Floats  # (users,)
    protected: tuple[Attribute, ...]
    unprotected: tuple[Attribute, ...]
    hidden: Bools  # (users,)
    seen: sparse.csr_array | None = None  # (users, items), 1 for a training pair
    item_vectors: Floats | None = None  # (items, dim + 1) with the bias
    lists: sparse.csr_array | None = None  # (users, items), 1 for an item in the top 50


@serial_blas()
def measure_leaks(exposed: Exposed, recorder: Recorder) -> None:
    seed = recorder.seed + _FULL_AUDIT_SEEDS * recorder.full
    vectors = np.column_stack([exposed.user_factors, exposed.user_bias])
    figures: dict[str, dict[str, Estimate]] = {}
    for attribute in exposed.protected:
        for way, found in _attacks(exposed, vectors, attribute, seed, recorder).items():
            figures.setdefault(way, {})[attribute.name] = _report(way, attribute, found, recorder)
            for name, figure in _by_own_attackers(found).items() if way == "auc" else ():
                figures.setdefault(name, {})[attribute.name] = figure
                recorder.limit(
                    name, attribute.name, recorder.details["detectable"][for_attribute(way, attribute.name)]
                )
    for way, by_attribute in figures.items():
        recorder.record_worst(way, by_attribute)
    for attribute in exposed.unprotected:
        try:
            _measure_unprotected(exposed, vectors, attribute, seed, recorder)
        except TooFewLabelsError as error:
            recorder.note(str(error))
    if recorder.wants("auc_hidden") and not exposed.hidden.any():
        recorder.note("auc_hidden was not measured, as no labels were hidden from training (--hide-labels).")
    recorder.details["roc_false_positive_rates"] = CURVE_FALSE_POSITIVE_RATES.tolist()


def _attacks(
    exposed: Exposed, vectors: Floats, attribute: Attribute, seed: int, recorder: Recorder
) -> dict[str, Attack]:
    known = attribute.without(exposed.hidden)
    folds = stratified_folds(known, seed)
    _note_limits(known, folds, recorder)
    found = {}
    for way, run in _ways_in(exposed, vectors, attribute, folds, seed, recorder).items():
        if recorder.wants(way) or (way == "paper_auc" and recorder.wants("paper_micro_f1")):
            try:
                found[way] = run()
                recorder.limit(way, attribute.name, found[way].folds.detectable)
            except TooFewLabelsError as error:
                recorder.note(f"{way} was not measured for {attribute.name}. {error}")
                recorder.limit(way, attribute.name, 1.0)

    # Empty vectors would dilute a leak. They cannot simply be left out, since a model may have filled them
    # from the attribute itself, and having none can tell it too.
    empty = _empty(exposed, attribute, recorder)
    if not empty.any():
        return found
    for way in found:
        try:
            folds = stratified_folds(known.without(empty), seed)
            rest = _ways_in(exposed, vectors, attribute.without(empty), folds, seed, recorder)[way]()
        except TooFewLabelsError:
            recorder.limit(way, attribute.name, 1.0)
        else:
            recorder.limit(way, attribute.name, rest.folds.detectable)
            found[way] = max(found[way], rest, key=lambda one: one.auc)
    return found


def _empty(exposed: Exposed, attribute: Attribute, recorder: Recorder) -> Bools:
    """The users with no training rating or only a placeholder for a vector, if they are enough to matter."""
    cold = np.diff(exposed.seen.indptr) == 0 if exposed.seen is not None else np.zeros_like(exposed.hidden)
    blank = placeholders(exposed.user_factors, exposed.user_bias) & ~cold
    if (cold | blank)[attribute.labelled].mean() < NOTABLE_SHARE:
        return np.zeros_like(cold)
    if cold.any():
        recorder.note(
            f"{cold.sum():,} users have no training rating. Each AUC is the worse of with and without them."
        )
    if blank.any():
        recorder.note(
            f"{blank.sum():,} of {len(blank):,} users have a vector of zeros, or one that many share. They "
            "are left out of each AUC, unless it is higher with them."
        )
    return cold | blank


def _ways_in(
    exposed: Exposed, vectors: Floats, attribute: Attribute, folds: Folds, seed: int, recorder: Recorder
) -> dict[str, Callable[[], Attack]]:
    seen, items, lists, hidden = exposed.seen, exposed.item_vectors, exposed.lists, exposed.hidden
    full, own = recorder.full, recorder.additions.attackers
    runs = {"auc": lambda: surfaces.on_vectors(vectors, folds, seed, full, own)}
    if lists is not None:
        runs["auc_lists"] = lambda: surfaces.on_lists(lists, folds, seed, full, own)
    if hidden.any():
        runs["auc_hidden"] = lambda: surfaces.on_hidden(vectors, attribute, hidden, seed, full, own)
    runs["auc_20pct_labels"] = lambda: surfaces.on_few_labels(vectors, folds, 5, seed, own)
    runs["auc_5pct_labels"] = lambda: surfaces.on_few_labels(vectors, folds, 20, seed, own)
    if seen is not None and items is not None:
        runs["auc_rated_items"] = lambda: surfaces.on_rated_items(seen, items, folds, seed, own)
        runs["auc_items"] = lambda: surfaces.on_items(seen, items, attribute.without(hidden), seed, own)
    if seen is not None:
        runs["auc_histories"] = lambda: surfaces.on_histories(seen, folds, seed)
    runs["paper_auc"] = lambda: surfaces.as_in_paper(exposed.user_factors, folds, seed)
    return runs


def _measure_unprotected(
    exposed: Exposed, vectors: Floats, attribute: Attribute, seed: int, recorder: Recorder
) -> None:
    def named(*names: str) -> bool:
        return any(for_attribute(name, attribute.name) in recorder.extra for name in names)

    found = {}
    if recorder.with_unprotected or named("auc", "micro_f1", "majority_rate"):
        folds = stratified_folds(attribute, seed)
        _note_limits(attribute, folds, recorder)
        panel = QUICK if len(folds.groups) == 1 else MANY_GROUPS
        found["auc"] = attack(vectors, folds, {**panel, **own_panel(recorder.additions.attackers)}, seed)
    if named("paper_auc", "paper_micro_f1"):
        found["paper_auc"] = surfaces.as_in_paper(
            exposed.user_factors, stratified_folds(attribute, seed), seed
        )
    for way, result in found.items():
        recorder.limit(way, attribute.name, result.folds.detectable, protected=False)
        recorder.record(for_attribute(way, attribute.name), _report(way, attribute, result, recorder, False))


def _report(
    way: str, attribute: Attribute, found: Attack, recorder: Recorder, protected: bool = True
) -> Estimate:
    """Write an attack's details and side metrics, and return its worst folded AUC."""
    attackers: dict[str, dict[str, Any]] = {}
    resampled = {
        name: found.resampled(name) for name in (found.scores if recorder.full else [found.strongest])
    }
    for name, auc in found.aucs.items():
        attackers[name] = {"auc": auc, "folds": found.fold_aucs[name].tolist()}
        if way == "auc":
            attackers[name]["roc"] = found.curve(name).round(4).tolist()
        if recorder.full:
            attackers[name]["interval"] = Estimate(auc, resampled[name], bounds=(0, 1)).interval
    recorder.details["attacks"].setdefault(way, {})[attribute.name] = {
        "auc": found.auc,
        "strongest": found.strongest,
        "scored": int(found.folds.test.any(axis=0).sum()),
        "attackers": attackers,
    }
    if way in ("auc", "paper_auc"):
        side = {way.replace("auc", "micro_f1"): max(map(found.micro_f1, found.scores))}
        if way == "auc":
            side["majority_rate"] = found.majority_rate
            side |= {
                f"raw_auc_{name}": auc for name, auc in found.aucs.items() if name in QUICK and protected
            }
        for name, value in side.items():
            recorder.record(for_attribute(name, attribute.name), Estimate(value))

    raw = found.aucs[found.strongest]
    resamples = resampled[found.strongest] if raw >= 0.5 else 1 - resampled[found.strongest]
    if not recorder.full:
        return Estimate(found.auc, resamples)
    shuffled = found.shuffled(recorder.seed)
    p_value = float((1 + (shuffled >= found.auc - 1e-9).sum()) / (1 + len(shuffled)))
    figure = Estimate(found.auc, resamples, float(shuffled.mean()), p_value, (0.5, 1))
    if way in WAYS:
        recorder.details["verdicts"].append(verdict(way, attribute.name, figure, raw, protected, recorder))
    return figure


def _by_own_attackers(found: Attack) -> dict[str, Estimate]:
    """The folded AUC of each attacker of the user's own, by the name that it is logged under."""
    figures = {}
    for name, raw in found.aucs.items():
        if name.startswith(OWN):
            resamples = found.resampled(name) if raw >= 0.5 else 1 - found.resampled(name)
            figures[own_attack(name.removeprefix(OWN)).name] = Estimate(
                max(raw, 1 - raw), resamples, bounds=(0.5, 1)
            )
    return figures


def _note_limits(attribute: Attribute, folds: Folds, recorder: Recorder) -> None:
    name, used = attribute.name, len(folds.users)
    if used < folds.available:
        recorder.note(
            f"The attackers on {name} used a sample of {used:,} of {folds.available:,} labelled users."
        )
        recorder.metrics["sampled_users"] = float(used)
    if used > MAX_KERNEL_USERS:
        recorder.note(f"The kernel attackers on {name} learnt from a sample of {MAX_KERNEL_USERS:,} users.")
        recorder.metrics["sampled_kernel_users"] = float(MAX_KERNEL_USERS)
    sizes = np.bincount(folds.codes, minlength=len(attribute.groups))
    if small := [group for group, size in zip(attribute.groups, sizes, strict=True) if 0 < size < FOLDS]:
        recorder.note(
            f"These groups of {name} have under {FOLDS} users, too few to score: {', '.join(small)}."
        )
