"""Finding or creating a study in Optuna's database, without touching any that is not ours.

It also has the three things that Optuna has no call for, in SQL: setting a trial's times, widening a
distribution, and locking a study.
"""

import warnings
from collections.abc import Callable
from datetime import datetime

import optuna
import sqlalchemy
from optuna.distributions import BaseDistribution, distribution_to_json
from optuna.storages import RDBStorage
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState, create_trial

from faircf.errors import InputError
from studies.core.study import Study
from tracking.databases import check_free_for, ensure_database
from tracking.urls import StoreError, with_driver, without_passwords

DATABASE = "optuna.db"
STUDY_ID = "faircf_study"  # an attribute of our study, and of each of its trials
_CREATING = ".creating-in-optuna"  # in the study's folder, from creating a study until it has its id


class BusyError(InputError, StoreError):
    """Another session holds the study's lock in PostgreSQL.

    At the start this refuses the command. Later the holder may be our own lost session, so we try again.
    """


class Storage(RDBStorage):
    """The folder's optuna.db, or the database at `url`."""

    def __init__(self, study: Study, url: str | None) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        if url:
            check_free_for("Optuna", url)
            super().__init__(with_driver(url), {"pool_pre_ping": True})
        else:
            local = ensure_database(study.out / DATABASE, lambda draft: RDBStorage(draft).engine.dispose())
            super().__init__(local, {"connect_args": {"timeout": 60}})
        self.shared_url = url
        self._lock = self._take_lock(study) if self.engine.name == "postgresql" else None

    def open(self, study: Study, say: Callable[[str], None]) -> optuna.Study:
        """Our study: under its plain name or, where that is taken, with the start of its id added."""
        found = self._find(study)
        if found and any(is_in_oldest_layout(trial) for trial in found.trials):
            if self._holds_only_records(found, study):
                self.delete_study(self.get_study_id_from_name(found.study_name))
                found = None
            else:
                say(
                    f"Optuna's study {found.study_name} has additions of your own, so it keeps the linear "
                    "scales that it began with. Delete it there to have it written anew."
                )
        if found is None:
            found = self._create(study)
            if found.study_name != study.manifest.name:
                say(f"Optuna has another study {study.manifest.name}, so this one is {found.study_name}.")
        (study.folder / _CREATING).unlink(missing_ok=True)
        if found.metric_names is None:
            with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
                found.set_metric_names(list(study.manifest.objectives))
        return found

    def set_trial_times(self, trial_id: int, start: datetime, end: datetime | None) -> None:
        """Set when a trial really ran. Optuna stamps it when it is told, and has no call to correct that."""
        times = {"datetime_start": start, "datetime_complete": end}
        columns = [sqlalchemy.column(name, sqlalchemy.DateTime) for name in times]
        trials = sqlalchemy.table("trials", sqlalchemy.column("trial_id"), *columns)
        with self.engine.begin() as connection:
            connection.execute(trials.update().where(trials.c.trial_id == trial_id).values(times))

    def replace_distribution(
        self, study_id: int, name: str, old: BaseDistribution, new: BaseDistribution
    ) -> None:
        """Replace a parameter's distribution in all the study's trials. Optuna has no call for that."""
        update = sqlalchemy.text(
            "UPDATE trial_params SET distribution_json = :new WHERE param_name = :name AND "
            "distribution_json = :old AND trial_id IN (SELECT trial_id FROM trials WHERE study_id = :study)"
        )
        texts = {"old": distribution_to_json(old), "new": distribution_to_json(new)}
        with self.engine.begin() as connection:
            connection.execute(update, {"study": study_id, "name": name, **texts})

    def set_trial_constraints(self, trial_id: int, excess: dict[str, float]) -> None:
        """Store how far each constraint is exceeded. Optuna's own call needs a trial that it handed out."""
        for name, value in create_trial(state=TrialState.WAITING, constraints=excess).system_attrs.items():
            self.set_trial_system_attr(trial_id, name, value)

    def close(self) -> None:
        if self._lock:
            self._lock.invalidate()  # ends the session, which a return to the pool would not
        self.remove_session()
        self.engine.dispose()

    def _find(self, study: Study) -> optuna.Study | None:
        for each in self.get_all_studies():
            if each.study_name in _names(study) and each.user_attrs.get(STUDY_ID) == study.manifest.id:
                return optuna.load_study(study_name=each.study_name, storage=self)
        return None

    def _create(self, study: Study) -> optuna.Study:
        manifest, marker = study.manifest, study.folder / _CREATING
        owners = {each.study_name: each.user_attrs.get(STUDY_ID) for each in self.get_all_studies()}
        if self.shared_url and owners.get(manifest.name):
            raise InputError(
                f"{without_passwords(self.shared_url)} has a study {manifest.name} that was started from "
                "another folder. Resume it with that folder as --out, or give this one another --name."
            )
        # A study without an id is the user's, unless the marker shows that we were killed while creating it.
        half_made = marker.read_text("utf-8") if marker.exists() else None
        free = [
            name for name in _names(study) if name not in owners or (name == half_made and not owners[name])
        ]
        if not free:
            raise InputError(f"Optuna already has {' and '.join(_names(study))}. Give another --name.")
        marker.write_text(free[0], "utf-8")
        directions = [StudyDirection[each.upper()] for each in manifest.objectives.values()]
        made = optuna.create_study(
            storage=self, study_name=free[0], directions=directions, load_if_exists=True
        )
        made.set_user_attr("objectives", list(manifest.objectives))
        made.set_user_attr(STUDY_ID, manifest.id)
        return made

    def _holds_only_records(self, found: optuna.Study, study: Study) -> bool:
        """Whether the folder can give back all that a study in the oldest layout holds."""
        notes = self.get_study_system_attrs(self.get_study_id_from_name(found.study_name))
        if notes or set(found.user_attrs) - {"objectives", STUDY_ID}:
            return False
        recorded = {record.trial for record in study.records}
        ended = [trial for trial in found.trials if not is_placeholder(trial)]
        annotated = any(set(trial.user_attrs) - {"method", "error"} for trial in ended)
        return not annotated and all(is_in_oldest_layout(t) and t.number in recorded for t in ended)

    def _take_lock(self, study: Study) -> sqlalchemy.Connection:
        """Keep out a coordinator that runs from a copy of the folder, where the folder's lock cannot."""
        key = int(study.manifest.id[:15], 16)  # fits PostgreSQL's bigint
        session = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        if not session.scalar(sqlalchemy.text("SELECT pg_try_advisory_lock(:key)"), {"key": key}):
            session.invalidate()
            raise BusyError(f"The study {study.manifest.name} is already running from a copy of this folder.")
        return session


def enqueued_params(trial: FrozenTrial) -> dict | None:
    """What `enqueue_trial` was given. Optuna's only call for that would start the trial."""
    return trial.system_attrs.get("fixed_params")


def is_in_oldest_layout(trial: FrozenTrial) -> bool:
    """The oldest stored trials have no id, linear scales, and a constraint that marks the references."""
    return "reference" in trial.constraints


def is_placeholder(trial: FrozenTrial) -> bool:
    """Whether the trial only holds the number of one that was interrupted."""
    return trial.state == TrialState.WAITING and enqueued_params(trial) is None and not trial.params


def _names(study: Study) -> tuple[str, str]:
    return study.manifest.name, f"{study.manifest.name}-{study.manifest.id[:8]}"
