"""The default study from start to report, then `choose` and `recommend`, beside an earlier commit's."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import cyclopts
import pandas as pd
import psutil

ROOT = Path(__file__).resolve().parents[1]
_FIGURES = ["rmse", "auc", "fairness_at_50", "ndcg_at_10", "auc_lists"]
_REPEATS = 7


@dataclass(frozen=True)
class Measured:
    costs: dict[str, float]
    confirmed: pd.DataFrame


def _start(code: Path, out: Path, *arguments: str) -> subprocess.Popen:
    command = [sys.executable, "-m", "studies", *arguments, "--out", str(out), "--json"]
    with (out / "stdout").open("w") as stdout, (out / "stderr").open("w") as stderr:
        # -m puts the working folder first on the path, and the workers inherit that.
        return subprocess.Popen(command, cwd=code, stdout=stdout, stderr=stderr)


def _check(process: subprocess.Popen, out: Path) -> None:
    if process.wait():
        raise SystemExit((out / "stderr").read_text())


def _seconds(code: Path, out: Path, *arguments: str) -> float:
    began = time.perf_counter()
    _check(_start(code, out, *arguments), out)
    return time.perf_counter() - began


def _memory(pid: int) -> int:
    """Of the process and its workers, with each shared page counted once."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)])
    return 0


def measure(code: Path, dataset: str, flags: list[str]) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        out, peak, began = Path(folder), 0, time.time()
        process = _start(code, out, "pareto", "--dataset", dataset, *flags)
        while process.poll() is None:
            peak = max(peak, _memory(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
        ended = time.time()
        _check(process, out)
        (study,) = (out / "results").iterdir()
        first = min(record.stat().st_mtime for record in study.glob("trials/*/record.json"))
        trials = pd.read_csv(study / "trials.csv")
        user = pd.read_parquet(study / "users.parquet")["user"][0]
        costs = {"study, s": ended - began, "first trial, s": first - began, "peak, GiB": peak / 2**30}
        for command in (["choose"], ["recommend", "--user", user]):
            costs[f"{command[0]}, s"] = median(_seconds(code, out, *command) for _ in range(_REPEATS))
    columns = {f"confirmed_{name}": name for name in _FIGURES}
    confirmed = trials.dropna(subset="confirmed_auc").filter(["trial", "method", *columns])
    return Measured(costs, confirmed.rename(columns=columns))


def main(dataset: str = "ml1m", against: str = "c6e1c8f", warm_up: bool = True, *flags: str) -> None:
    """Run it with nothing else running.

    Args:
        dataset: A built-in data set.
        against: The commit to compare with. It runs on this environment's libraries.
        warm_up: First run the shortest study on each side, so that neither pays for compiling its kernels.
        flags: Further flags for both studies, after `--`.
    """
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    if "FAIRCF_DATA" in os.environ:
        os.environ["FAIRCF_DATA"] = str(Path(os.environ["FAIRCF_DATA"]).resolve())
    earlier = ROOT / "build" / against  # kept, and its compiled kernels with it
    if not earlier.is_dir():
        archive = subprocess.run(["git", "archive", against], cwd=ROOT, capture_output=True, check=True)
        earlier.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive.stdout, check=True)
    found = {}
    for name, code in ((against, earlier), ("this checkout", ROOT)):
        if warm_up:
            with tempfile.TemporaryDirectory() as out:
                shortest = ["--trials", "3", "--confirm", "1", "--confirm-seeds", "1", "--jobs", "1"]
                _seconds(code, Path(out), "pareto", "--dataset", dataset, *shortest)
        found[name] = measure(code, dataset, list(flags))
        print(
            f"{name}: confirmed on new seeds\n{found[name].confirmed.round(4).to_string(index=False)}\n",
            flush=True,
        )
    costs = pd.DataFrame({name: each.costs for name, each in found.items()})
    print(costs.assign(ratio=costs[against] / costs["this checkout"]).round(2).to_string())


if __name__ == "__main__":
    cyclopts.run(main)
