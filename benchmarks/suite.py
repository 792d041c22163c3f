"""Every method at its defaults, on data of many shapes. Defaults are judged here, never on one data set."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated

import cyclopts
import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed

from benchmarks.shapes import SHAPES
from faircf import evaluate, load_data
from faircf.audit.verdicts import LEVEL
from faircf.bases import TrainedBase, fit_base
from faircf.data import Split
from faircf.methods import METHODS, fit
from faircf.metrics.surfaces import SURFACES

_MOST_EXCESS = 0.03  # of `auc`, over the larger of the base's and the floor
_MOST_WRITTEN_IN = 0.02  # of `auc_with_base`, over `auc_history_and_base`
_LEAST_SHARE_OF_PMF = 0.95  # of nDCG@10
_SEVERAL = cyclopts.Parameter(consume_multiple=True)
# A line's base and method.
_METHODS = (*METHODS, "faircf-lists")
LINES = {"pmf": ("pmf", "none")} | {name: ("lrgccf", name) for name in ("biases", "none", *_METHODS)}
# The attack on served lists is slow, so only these lines get it.
_SERVED = ("none", "faircf", "exchange", "faircf-lists")


def _shuffled_ml100k() -> Split:
    split = load_data("ml100k")
    gender = split.protected[0]
    return replace(
        split, protected=(replace(gender, codes=np.random.default_rng(0).permutation(gender.codes)),)
    )


def _tenrec() -> Split:
    """The part of Tenrec's QB-article (Yuan et al. 2022) that Wang et al. (2024) made, as two CSV files."""
    folder = Path(os.environ.get("FAIRCF_DATA", ".")) / "tenrec-sample"
    ratings, users = folder / "ratings.csv", folder / "users.csv"
    return load_data(ratings=ratings, users=users, feedback="implicit", attribute="age_group")


ROWS: dict[str, Callable[[], Split]] = {
    "ml100k": partial(load_data, "ml100k"),
    "ml100k, shuffled genders": _shuffled_ml100k,
    "ml1m": partial(load_data, "ml1m"),
    "ml1m, clicks": partial(load_data, "ml1m", feedback="implicit"),
    "lastfm sample, clicks": partial(load_data, "lastfm360k", feedback="implicit"),
    "tenrec sample, clicks": _tenrec,
    **{f"synthetic {name}": partial(shape.split, name) for name, shape in SHAPES.items()},
    **{f"synthetic {name}, clicks": partial(shape.split, name, "implicit") for name, shape in SHAPES.items()},
}


def _split(row: str) -> Split:
    return ROWS[row]()


def _base(row: str, name: str, seed: int, memory: Memory) -> TrainedBase:
    """As in a study, seed 0 chooses the regularisation, and the other seeds train anew with it."""
    like = memory.cache(_base, ignore=["memory"])(row, name, 0, memory) if seed else None
    return fit_base(memory.cache(_split)(row).for_training(), name, seed=seed, like=like)


def _figures(row: str, line: str, seed: int, memory: Memory) -> Mapping[str, float]:
    split, (base, method) = memory.cache(_split)(row), LINES[line]
    trained = memory.cache(_base, ignore=["memory"])(row, base, seed, memory)
    model = fit(split.for_training(), trained, method, {}, seed=seed, rated=split.rated()).recommender
    wanted = ["auc", "auc_with_base", *(["auc_lists"] if line in _SERVED else [])]
    others = [*(name for name in SURFACES if name not in wanted), "paper_micro_f1", "unprotected"]
    unfair = trained.recommender if line in _METHODS else None
    return evaluate(model, split, seed=seed, full=True, skip=others, base=unfair).metrics


def table(runs: pd.DataFrame) -> str:
    """`runs` has a row, a line, a seed and their metrics. The figures are means over the seeds."""
    text = [
        f"| data | figure | {' | '.join(f'`{line}`' for line in runs['line'].unique())} |",
        f"|---|---|{'--:|' * runs['line'].nunique()}",
    ]
    for row, its_runs in runs.groupby("row", sort=False):
        means = its_runs.drop(columns="row").groupby("line", sort=False).mean()
        floor = means["auc_floor"]["exchange" if "exchange" in means.index else "none"]
        labels = {
            "auc": f"`auc`, floor {floor:.2f}",
            "auc_lists": f"`auc_lists`, floor {means['auc_lists_floor'].mean():.2f}",
            "auc_with_base": f"`auc_with_base`, against {means['auc_history_and_base'].mean():.3f}",
            "test_rmse": "RMSE",
            "test_ndcg_at_10": "nDCG@10",
        }
        for name, label in labels.items():
            if name in means and means[name].notna().any():
                values = " | ".join("" if np.isnan(value) else f"{value:.3f}" for value in means[name])
                text.append(f"| {row if name == 'auc' else ''} | {label} | {values} |")
    return "\n".join(text)


def findings(runs: pd.DataFrame) -> list[str]:
    """The rules that a default must keep, and where they are broken."""
    means = runs.pivot_table(index="row", columns="line", values=["auc", "auc_floor", "test_ndcg_at_10"])
    methods = [line for line in means["auc"] if line in _METHODS]
    excess = means["auc"][methods] - means["auc_floor"][methods].clip(lower=means["auc"]["none"], axis=0)
    share = means["test_ndcg_at_10"]["none"] / means["test_ndcg_at_10"]["pmf"]
    worst = excess.stack().sort_values(ascending=False)
    deals = runs[runs["line"] == "exchange"]
    out_of_fold = runs[runs["line"].isin(methods) & (runs["line"] != "exchange")]
    beside = out_of_fold["auc_with_base"] - out_of_fold["auc_history_and_base"]
    written = beside.groupby([out_of_fold["row"], out_of_fold["line"]]).mean()
    return [
        f"The most that is written in, but for exchange: {written.max():+.3f}.",
        *(
            f"Too much: {more:+.3f} for {where}."
            for where, more in written[written > _MOST_WRITTEN_IN].items()
        ),
        f"The most that a method adds to its base's `auc`, or to the floor: {worst.iloc[0]:+.3f}.",
        *(f"Too much: {added:+.3f} for {where}." for where, added in worst[worst > _MOST_EXCESS].items()),
        f"The default base's least share of PMF's nDCG@10: {share.min():.1%}.",
        *(f"Too little: {part:.1%} on {row}." for row, part in share[share < _LEAST_SHARE_OF_PMF].items()),
        f"`exchange` fails the permutation test, at its level of {LEVEL:.0%}, "
        f"in {(deals['auc_p_value'] <= LEVEL).sum()} of {len(deals)} audits.",
    ]


def main(
    *,
    rows: Annotated[tuple[str, ...], _SEVERAL] = tuple(ROWS),
    methods: Annotated[tuple[str, ...], _SEVERAL] = _METHODS,
    seeds: Annotated[tuple[int, ...], _SEVERAL] = (1, 2, 3),
    jobs: int = 2,
    cache: Path = Path("results/suite-cache"),
) -> None:
    """Print the table, and what it shows. A stopped run goes on from `cache`: delete that after a change."""
    memory = Memory(cache, verbose=0)
    work = list(product(rows, [line for line in LINES if line in methods or line not in _METHODS], seeds))
    measure = delayed(memory.cache(_figures, ignore=["memory"]))
    figures = Parallel(jobs)(measure(*job, memory) for job in work)
    runs = pd.concat([pd.DataFrame(work, columns=["row", "line", "seed"]), pd.DataFrame(figures)], axis=1)
    print(table(runs), "\n".join(f"- {finding}" for finding in findings(runs)), sep="\n\n")


if __name__ == "__main__":
    cyclopts.run(main)
