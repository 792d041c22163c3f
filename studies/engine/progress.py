"""What a running study shows, all of it on stderr."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from studies.core.records import Record
from studies.core.study import Study


class Display:
    """A line for each stage and each finished trial, and on a terminal a bar below them."""

    def __init__(self, quiet: bool) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False)
        self._bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[left]}"),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    @contextmanager
    def phase(self, label: str, total: int | None, deadline: float | None) -> Iterator[None]:
        extent = f"up to {total} to train and audit" if total else "until the time is up"
        self.say(f"{label}: {extent}")
        self._label = label
        self._task = self._bar.add_task(label, total=total, left="")
        self._total, self._done, self._began, self._deadline = total, 0, time.monotonic(), deadline
        with self._bar:
            yield
        self._bar.remove_task(self._task)

    def finished(self, record: Record, study: Study) -> None:
        self._done += 1
        now = time.monotonic()
        estimates = [self._deadline - now] if self._deadline else []
        if self._total:
            estimates.append((now - self._began) / self._done * (self._total - self._done))
        left = f"{timedelta(seconds=max(0, round(min(estimates, default=0))))} left"
        self._bar.update(self._task, advance=1, left=left)
        name = study.run_name(record)
        is_confirmation = any(earlier.trial == record.trial for earlier in study.records)
        if is_confirmation:
            name += f", seed {record.seed}"
        objectives = {} if record.error else study.manifest.objectives
        measured = "  ".join(f"{metric} {record.metrics[metric]:.4f}" for metric in objectives)
        line = f"{name}: {measured}" if measured else f"{name}: FAILED, {record.error}"
        where = f"[{self._label} {self._done}/{self._total or '?'}, {left}]"
        self.say(line if self._console.is_terminal else f"{where} {line}")
