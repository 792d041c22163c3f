"""The study in Optuna's store, for its dashboard and plots. It is written from the records.

A trial enters only when it has ended, so none is ever left RUNNING. One that a later trial has
overtaken holds its number as WAITING.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import optuna
import sqlalchemy
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages import RDBStorage
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState, create_trial

from faircf.errors import InputError
from studies.core.records import COMPLETE, Manifest, Record
from studies.core.study import Study
from studies.engine.space import Space
from tracking.sqlite import ensure_database
from tracking.urls import StoreError, with_driver, without_passwords

DATABASE = "optuna.db"
_ID = "faircf_study"
_LOCKS = 0xFA1CF  # keeps our advisory locks apart from other programs'


class BusyError(InputError, StoreError):
    """Refuses a start. Mid-study the holder may be our own lost session, so there it is tried again."""


class OptunaStudy:
    def __init__(self, out: Path, url: str | None, manifest: Manifest, spaces: Mapping[str, Space]) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._where, self._spaces = url or str(out / DATABASE), spaces
        with self._errors():
            if url:
                self._storage = RDBStorage(with_driver(url), {"pool_pre_ping": True})
            else:
                local = ensure_database(out / DATABASE, lambda draft: RDBStorage(draft).engine.dispose())
                self._storage = RDBStorage(local, {"connect_args": {"timeout": 60}})
            self._id = self._open(manifest, shared=bool(url))
            self._lock = self._take_lock(manifest.name)
            self._states = [trial.state for trial in self._storage.get_all_trials(self._id, deepcopy=False)]

    def update(self, study: Study) -> None:
        with self._errors():
            for record in study.records:
                while len(self._states) < record.trial:
                    self._storage.create_new_trial(self._id, create_trial(state=TrialState.WAITING))
                    self._states.append(TrialState.WAITING)
                if len(self._states) == record.trial:
                    self._storage.create_new_trial(self._id, self._frozen(study, record))
                    self._states.append(TrialState[record.state])
                elif not self._states[record.trial].is_finished():
                    self._fill(record.trial, self._frozen(study, record))

    def close(self) -> None:
        if self._lock:
            self._lock.invalidate()  # ends the session, which a return to the pool would not
        self._storage.remove_session()
        self._storage.engine.dispose()

    def _open(self, manifest: Manifest, shared: bool) -> int:
        for name in (manifest.name, f"{manifest.name}-{manifest.id[:8]}"):
            directions = [StudyDirection[way.upper()] for way in manifest.objectives.values()]
            study = optuna.create_study(
                storage=self._storage, study_name=name, directions=directions, load_if_exists=True
            )
            # A study without an owner or trials is ours, from a run that died right after creating it.
            if _ID not in study.user_attrs and not study.get_trials(deepcopy=False):
                study.set_user_attr("objectives", list(manifest.objectives))
                study.set_user_attr(_ID, manifest.id)
            if study.user_attrs.get(_ID) == manifest.id:
                return self._storage.get_study_id_from_name(name)
            if shared:
                break
        raise InputError(
            f"{without_passwords(self._where)} has a study {manifest.name} that was started from another "
            "folder. Resume it with that folder as --out, or give this one another --name."
        )

    def _take_lock(self, name: str) -> sqlalchemy.Connection | None:
        """Keep out a coordinator that runs from a copy of the folder, where the folder's lock cannot."""
        if self._storage.engine.name != "postgresql":
            return None
        session = self._storage.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        if not session.scalar(sqlalchemy.select(sqlalchemy.func.pg_try_advisory_lock(_LOCKS, self._id))):
            session.invalidate()
            raise BusyError(f"The study {name} is already running from a copy of this folder.")
        return session

    def _fill(self, number: int, frozen: FrozenTrial) -> None:
        trial = self._storage.get_trial_id_from_study_id_trial_number(self._id, number)
        already = self._storage.get_trial_params(trial)
        for name, distribution in frozen.distributions.items():
            if name not in already:
                value = distribution.to_internal_repr(frozen.params[name])
                self._storage.set_trial_param(trial, name, value, distribution)
        for name, value in frozen.user_attrs.items():
            self._storage.set_trial_user_attr(trial, name, value)
        for name, value in frozen.system_attrs.items():
            self._storage.set_trial_system_attr(trial, name, value)
        self._storage.set_trial_state_values(trial, frozen.state, frozen.values)
        self._states[number] = frozen.state

    def _frozen(self, study: Study, record: Record) -> FrozenTrial:
        manifest, complete = study.manifest, record.state == COMPLETE
        distributions = {name: self._distribution(name, value) for name, value in record.params.items()}
        distributions["method"] = CategoricalDistribution([*manifest.references, *manifest.methods])
        # As a broken constraint, a reference stays out of Optuna's own `best_trials`.
        constraints = {"reference": float(record.method in manifest.references)}
        constraints |= {str(c): c.excess(record.metrics) for c in study.constraints if complete}
        return create_trial(
            state=TrialState[record.state],
            values=[record.metrics[name] for name in manifest.objectives] if complete else None,
            params={"method": record.method, **record.params},
            distributions=distributions,
            user_attrs={"method": record.method, **({"error": record.error} if record.error else {})},
            constraints=constraints,
        )

    def _distribution(self, name: str, value: float) -> BaseDistribution:
        """A linear range, since a log scale cannot hold a knob that is switched off."""
        knobs = [space.knobs[name] for space in self._spaces.values() if name in space.knobs]
        high = max(value, *(knob.high for knob in knobs))
        if all(knob.integer for knob in knobs):
            return IntDistribution(0, int(high))
        return FloatDistribution(0, high)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            reason = error.__cause__ or error
            raise StoreError(f"Optuna's store at {self._where} failed: {reason}") from None
