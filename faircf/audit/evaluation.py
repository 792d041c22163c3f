"""The audit of one model's outputs on one split."""

from collections.abc import Iterable

import numpy as np

from faircf._util.parallel import serial_blas
from faircf.audit.additions import Additions, AuditOptions, Several
from faircf.audit.alignment import aligned
from faircf.audit.built_in_metrics import Accuracy, Coverage, Exposure, Parity, SampledParity
from faircf.audit.interfaces import Metric, Part
from faircf.audit.leakage.measurement import Leakage
from faircf.audit.recorder import Recorder
from faircf.audit.result import Audit
from faircf.data.pairs import select
from faircf.data.types import Split
from faircf.metrics.outputs import AuditInputs, Outputs
from faircf.recommender import Recommender


def evaluate(
    model: Recommender | Outputs,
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
        model: A Recommender, whose rows are matched by id, so it may hold other users and items. Or any
            model's `Outputs` in the split's rows, on which each metric is measured whose needs they meet.
        split: The data that it was trained on.
        seed: The seed of the folds and attackers.
        full: Attack every attack surface, with a wider panel on other folds, and add intervals, floors
            and verdicts.
        extra: Further metrics to measure.
        skip: Metrics to leave out, such as "auc_histories", which is the same for every model, or
            "unprotected" for those attributes.
        device: Where the lists are ranked: "cpu" or "cuda".
        cutoffs: Further list lengths at which to measure nDCG and recall, such as `[5, 20, 100]`.
        metric: Metrics of your own, as classes or "module:Class".
        attacker: Attackers of your own, likewise. They join the built-in ones.

    Returns:
        The metrics, which do not depend on the number of threads.

    Raises:
        InputError: The model's ids do not match the split's, a name in `extra` or `skip` is unknown, or a
            plug-in cannot be loaded or returns the wrong shape.
    """
    additions = AuditOptions.of(cutoffs, metric, attacker).load()
    recorder = additions.recorder(seed=seed, full=full, extra=extra, skip=skip)
    return measure(model, split, recorder, additions, device)


@serial_blas()
def measure(
    model: Recommender | Outputs, split: Split, recorder: Recorder, additions: Additions, device: str
) -> Audit:
    """Measure every metric whose needs are met, whether it is built in or the user's own."""
    if isinstance(model, Recommender):
        model, split = aligned(model, split, recorder)
        model = Outputs.of_model(model, device)
    inputs = AuditInputs(model, split, device)
    recorder.begin(split, inputs.needs_met)

    plugins = [plugin() for plugin in additions.metrics]
    for plugin in plugins:
        recorder.leave_out(plugin.spec.name, plugin.needs)
    metrics = [Accuracy(), Coverage(), *plugins, Exposure(), Parity(), SampledParity()]
    for metric in (*metrics, Leakage(additions.attackers)):
        if metric.needs <= inputs.needs_met:
            for part in _parts(metric, split):
                metric.record(inputs, part, recorder)
    return recorder.close()


def _parts(metric: Metric, split: Split) -> list[Part]:
    """What the metric is measured on. Only a name that starts with `test_` is given the test ratings."""
    if not metric.held_out:
        return [Part("", select(split.valid, np.arange(0)), "validation")]
    parts = Part("", split.valid, "validation"), Part("test_", split.test, "test")
    return [part for part in parts if len(part.ratings)]
