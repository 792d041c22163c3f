"""The median trial of a study, audit and logging included, against the plain loop. Both on one thread."""

import os
import tempfile

import cyclopts

from benchmarks.plain_loop import seconds_for_a_run
from faircf import load_data
from faircf._util.threads import limit_threads
from studies import run_study


def main(dataset: str = "ml1m", trials: int = 11, batches: int = 40) -> None:
    os.environ["OMP_NUM_THREADS"] = "1"  # for the study's worker
    split = load_data(dataset=dataset)
    with limit_threads(1), tempfile.TemporaryDirectory() as out:
        plain = seconds_for_a_run(split.for_training(), batches)
        print(f"plain Algorithm 1 on PMF: {plain:.0f} s, scaled from {batches} batches", flush=True)
        for base in ("pmf", "lrgccf"):
            rows = run_study(split, base=base, trials=trials, jobs=1, confirm=0, out=out, quiet=True).trials
            fair = rows[rows.method == "faircf"]
            median = fair.seconds.median()
            print(
                f"{base}: median of {trials} trials {median:.1f} s, {plain / median:.0f} times faster",
                end="; ",
            )
            print(f"lowest auc {fair.auc.min():.3f}", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
