"""The audit and the repair of lists, on recommenders that have no vectors."""

import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Literal

import cyclopts
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import faircf
from faircf._util.arrays import Floats
from faircf.data import DataOptions, Split
from faircf.data.reindex import part_of_split
from faircf.pipeline.list_fitting import fit_list_repair, read_candidates

app = cyclopts.App(help=__doc__)
_CANDIDATES, _EASE_RIDGE, _NEIGHBOURS = 300, 500, 100
_ITEMS, _PLACES, _USERS_A_BLOCK = 50_000, 100, 10_000


def _ease(clicks: Floats) -> Floats:
    """The item-item weights of Steck (2019)."""
    identity = np.eye(clicks.shape[1], dtype=np.float32)
    inverse = np.linalg.inv(clicks.T @ clicks + _EASE_RIDGE * identity)
    return identity - inverse / np.diag(inverse)


def _knn(clicks: Floats) -> Floats:
    """Each item's cosine similarity to its nearest items."""
    unit = clicks / np.linalg.norm(clicks, axis=0).clip(1)
    similar = unit.T @ unit
    np.fill_diagonal(similar, 0)
    return np.where(similar >= np.sort(similar, axis=1)[:, [-_NEIGHBOURS]], similar, 0)


def candidates(split: Split, recommender: str) -> pd.DataFrame:
    clicks = split.train.matrix(split.n_users, split.n_items).toarray()
    scores = np.where(clicks > 0, -np.inf, clicks @ {"ease": _ease, "knn": _knn}[recommender](clicks))
    best = np.argsort(-scores, axis=1, kind="stable")[:, :_CANDIDATES]
    user, item = split.user_ids.repeat(_CANDIDATES), split.item_ids[best.ravel()]
    score = np.take_along_axis(scores, best, axis=1).ravel()
    return pd.DataFrame({"user": pd.Categorical(user), "item": pd.Categorical(item), "score": score})


@app.command
def repair(
    recommender: Literal["ease", "knn"],
    *,
    dataset: str | None = None,
    ratings: Path | None = None,
    users: Path | None = None,
    attribute: str = "gender",
    k: int = 100,
    seed: int = 1,
) -> None:
    """Label half of the users, repair, and audit the other half's lists by their true labels.

    The repair is fitted twice: with the other half's candidates, and without ever seeing those users.
    """
    data = {"ratings": ratings, "users": users, "attribute": attribute, "split_seed": seed}
    split = faircf.load_data(dataset, feedback="implicit", hide_labels=0.5, **data)
    offered, everything = candidates(split, recommender), np.arange(split.n_items)
    known, others = (
        part_of_split(split, np.flatnonzero(split.hidden == x), everything) for x in (False, True)
    )
    theirs, others = offered[offered.user.isin(others.user_ids)], replace(others, hidden=~others.hidden)
    train = pd.DataFrame(
        {"user": others.user_ids[others.train.user], "item": others.item_ids[others.train.item]}
    )

    def report(name: str, lists: pd.DataFrame) -> None:
        found = faircf.audit_lists(lists, split=others, seed=seed, skip="auc_histories").metrics
        print(
            name, *(f"{key} {found[key]:.4f}" for key in ("auc_lists", "auc_lists_floor", "test_ndcg_at_10"))
        )

    report("as given:", theirs.groupby("user", observed=True).head(k))
    for name, fitted_on in (("in the fit, with no label:", split), ("never seen:", known)):
        given, _ = read_candidates(
            offered[offered.user.isin(fitted_on.user_ids)], fitted_on, DataOptions(), k
        )
        fitted = fit_list_repair(given, k, seed)
        report(name, faircf.repair_lists(theirs, load=fitted, ratings=train).lists)

    requests = [
        (user, rows.item.tolist(), rows.score.tolist(), train.item[train.user == user].tolist())
        for user, rows in theirs[: 200 * _CANDIDATES].groupby("user", observed=True)
    ]
    start = time.process_time()
    for request in requests:
        fitted.rerank(*request)
    print(f"{1000 * (time.process_time() - start) / len(requests):.1f} ms a request")


@app.command
def scale(layout: Literal["rows.parquet", "lists.parquet", "rows.csv"], users: int = 1_000_000) -> None:
    """Audit this many synthetic users' top 100, and print the command's CPU time and peak memory."""
    rng = np.random.default_rng(0)
    groups = rng.random(users) < 0.3
    with tempfile.TemporaryDirectory() as folder:
        lists, table, writer = Path(folder, layout), Path(folder, "users.parquet"), None
        pd.DataFrame({"user": np.arange(users), "gender": np.where(groups, "f", "m")}).to_parquet(table)
        for first in range(0, users, _USERS_A_BLOCK):
            ids = np.arange(first, min(first + _USERS_A_BLOCK, users))
            # Rising ids with random gaps are distinct, and one group's gaps are a little wider.
            gaps = rng.exponential(np.geomspace(2, 1000, _PLACES), (len(ids), _PLACES)) * (
                1 + groups[ids, None] / 10
            )
            items = np.cumsum(1 + gaps.astype(np.int64), axis=1).ravel() % _ITEMS
            if layout == "lists.parquet":
                starts = np.arange(len(ids) + 1, dtype=np.int32) * _PLACES
                block = pa.table({"user": ids, "items": pa.ListArray.from_arrays(starts, items)})
            else:
                rank = np.tile(np.arange(1, _PLACES + 1), len(ids))
                score = (1 / (rank + rng.random(len(rank)))).round(6)
                block = pa.table({"user": ids.repeat(_PLACES), "item": items, "rank": rank, "score": score})
            kind = pa.csv.CSVWriter if layout.endswith("csv") else pa.parquet.ParquetWriter
            writer = writer or kind(lists, block.schema)
            writer.write_table(block)
        assert writer
        writer.close()
        subprocess.run(
            [sys.executable, "-m", "studies", "audit", "--lists", lists, "--users", table], check=True
        )
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{used.ru_utime + used.ru_stime:.0f} s of CPU, {used.ru_maxrss / 2**20:.2f} GiB")


if __name__ == "__main__":
    app()
