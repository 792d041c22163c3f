"""How and where a study runs. None of it changes what a trial measures, so a resume may change it all."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from faircf._util.checks import check_at_least
from faircf.errors import InputError
from tracking.urls import without_passwords

DEFAULT_TRIALS = 30
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True, kw_only=True)
class StoreOptions:
    name: str | None = None
    """Its folder under results/. By default the data set, base, attribute and a hash of other settings."""
    out: Path = Path()
    """The folder for mlflow.db, optuna.db, artifacts/ and results/."""
    tracking_uri: str | None = field(default=None, repr=False)
    """An MLflow server or database to log to instead. MLFLOW_TRACKING_URI is honoured."""
    log_embeddings: bool | None = None
    """Log embeddings.npz with real user ids, or with --no-log-embeddings not at all. By default a store
    outside --out gets it under pseudonyms, since the unfair base's vectors give the users' labels away."""


@dataclass(frozen=True, kw_only=True)
class ExecutionOptions(StoreOptions):
    """Where trials run, however they are chosen."""

    jobs: int | None = None
    """Trials at a time. By default, what the cores and memory allow, or the cluster's workers."""
    scheduler: str | None = field(default=None, repr=False)
    """The address of a Dask scheduler whose workers run the trials."""
    storage: str | None = field(default=None, repr=False)
    """A database URL for Optuna's copy of the study, instead of optuna.db."""


@dataclass(frozen=True, kw_only=True)
class RunOptions(ExecutionOptions):
    name: str | None = None
    """Its folder under results/. By default the data set, base, attribute and a hash of other settings. With
    no data flags, the study of this name goes on: with more --trials, a wider range or another --method."""
    trials: int | None = None
    """The total wanted, references aside: 30 by default, or as many as fit if --timeout is given."""
    timeout: str | float | None = None
    """Start nothing new after this long: seconds, or 20m, 8h. Part of it is kept for confirmation."""
    confirm: int = 3
    """How many leading points to train again with new seeds and audit in full at the end; 0 for none."""
    confirm_seeds: int = 2
    """The new seeds for each confirmed point."""

    def __post_init__(self) -> None:
        check_at_least(self, trials=0, confirm=0, confirm_seeds=1, jobs=1)
        if self.storage and not re.match(r"(sqlite|postgres(ql)?|mysql)(\+\w+)?://", self.storage):
            raise InputError(
                "--storage must be a database URL such as postgresql://USER@HOST/NAME, "
                f"not {without_passwords(self.storage)}."
            )
        if self.timeout is not None and not self.seconds:
            raise InputError(f"--timeout must be a time above 0, such as 90, 20m or 8h, not {self.timeout}.")

    @property
    def seconds(self) -> float | None:
        found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([smhd]?)", str(self.timeout).strip())
        return float(found[1]) * _UNITS[found[2]] if found else None

    @property
    def confirmations(self) -> int:
        """About how many jobs confirmation takes: the leading points and the control, on each seed."""
        return (self.confirm + 1) * self.confirm_seeds if self.confirm else 0

    @property
    def total(self) -> int | None:
        """The trials wanted, or None for as many as the time allows."""
        return DEFAULT_TRIALS if self.trials is None and self.timeout is None else self.trials
