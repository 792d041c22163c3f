"""The study in Optuna, trial for trial under the same numbers, and the trials that the user puts there.

A trial is RUNNING while its job runs, and is told from its record. One that was interrupted is WAITING.
The references are PRUNED, with their values: that keeps them out of importances, plots and `best_trials`.
"""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta

import optuna
from optuna.trial import FrozenTrial, TrialState, create_trial

from faircf.hyperparameters.search_space import Space
from studies.core.records import COMPLETE, Record
from studies.core.redaction import without_message
from studies.core.study import Study
from studies.engine.optuna_params import from_optuna, to_optuna, widened
from studies.engine.optuna_storage import (
    STUDY_ID,
    Storage,
    enqueued_params,
    is_in_oldest_layout,
    is_placeholder,
)
from studies.engine.problem import Job, Queue

# Our number for the trial. It differs from Optuna's only if the user's trial took that one first.
_NUMBER = "faircf_trial"


class OptunaStudy:
    def __init__(
        self, storage: Storage, study: Study, spaces: Mapping[str, Space], say: Callable[[str], None]
    ) -> None:
        self._storage, self._manifest, self._spaces, self._say = storage, study.manifest, spaces, say
        self._study = storage.open(study, say)
        self._id = storage.get_study_id_from_name(self._study.study_name)
        self._told: set[int] = set()
        if study.manifest.widened:
            self._widen()

    def update(self, study: Study, running: Sequence[Job], refused: Mapping[int, str]) -> Queue:
        """Bring Optuna up to the records and running jobs, fail the refused trials, and read the queue."""
        begun: dict[int, Job | Record] = {job.trial: job for job in running if not job.confirming}
        begun |= {record.trial: record for record in study.records}
        trials = self._trials()
        for trial in trials:
            if trial.number in refused and not trial.state.is_finished():
                self._refuse(trial, refused[trial.number])
        ours = self._ours(trials, begun)
        for number, trial in ours.items():
            if number not in begun and trial.state == TrialState.RUNNING:
                self._set_state(trial, TrialState.WAITING, {})
        # A trial whose number is taken goes last, so that it takes no other's number in turn.
        for number in sorted(begun.keys() - self._told, key=lambda number: (number < len(trials), number)):
            run, trial = begun[number], ours.get(number) or self._add(number)
            if isinstance(run, Record):
                self._tell(trial, run, study)
            elif trial.state == TrialState.WAITING:
                self._start(trial, run)
        return self._queue(self._trials(), begun)

    def _widen(self) -> None:
        """Give earlier trials the wider distributions.

        Optuna refuses a category that earlier trials lack, and its importances skip a range that varies.
        """
        in_use = {pair for trial in self._trials() for pair in trial.distributions.items()}
        for name, stored in in_use:
            if (wider := widened(name, stored, self._spaces)) != stored:
                self._storage.replace_distribution(self._id, name, stored, wider)
        # The study that was open has cached its finished trials.
        self._study = optuna.load_study(study_name=self._study.study_name, storage=self._storage)

    def _trials(self) -> list[FrozenTrial]:
        return self._study.get_trials(deepcopy=False)

    def _trial_id(self, trial: FrozenTrial) -> int:
        return self._storage.get_trial_id_from_study_id_trial_number(self._id, trial.number)

    def _ours(self, trials: list[FrozenTrial], begun: Mapping[int, Job | Record]) -> dict[int, FrozenTrial]:
        """Our trials, by our number. One that has ended otherwise than its record is no longer ours."""
        ours: dict[int, FrozenTrial] = {}
        for trial in trials:
            if _asked_for(trial, begun.get(trial.number)):
                number = trial.number
            elif trial.user_attrs.get(STUDY_ID) == self._manifest.id:
                number = trial.user_attrs[_NUMBER]
            elif is_in_oldest_layout(trial) or is_placeholder(trial):
                number = trial.number
            else:
                continue
            run = begun.get(number)
            ended_as_recorded = isinstance(run, Record) and trial.values == self._values(run)
            if ended_as_recorded or not trial.state.is_finished():
                ours.setdefault(number, trial)
        return ours

    def _queue(self, trials: list[FrozenTrial], begun: Mapping[int, Job | Record]) -> Queue:
        """What the user has enqueued, and the numbers that the user's other trials have taken."""
        in_place = {number for number, trial in self._ours(trials, begun).items() if trial.number == number}
        enqueued, taken = {}, set()
        for trial in trials:
            params = enqueued_params(trial) if trial.state == TrialState.WAITING else None
            if params is not None and trial.number not in begun:
                enqueued[trial.number] = from_optuna(params)
            elif params is not None:
                self._refuse(trial, "Another trial had begun under its number. Enqueue it again.")
            elif trial.number not in in_place:
                taken.add(trial.number)
        return Queue(enqueued, frozenset(taken))

    def _add(self, number: int) -> FrozenTrial:
        """Append the trial, after placeholders for the lower numbers that have not begun."""
        for each in [*range(len(self._trials()), number), number]:
            attributes = {_NUMBER: each, STUDY_ID: self._manifest.id}
            waiting = create_trial(state=TrialState.WAITING, user_attrs=attributes)
            trial_id = self._storage.create_new_trial(self._id, waiting)
        return self._storage.get_trial(trial_id)

    def _start(self, trial: FrozenTrial, run: Job | Record) -> None:
        attributes = {_NUMBER: run.trial, STUDY_ID: self._manifest.id, "method": run.method}
        self._set_state(trial, TrialState.RUNNING, attributes)

    def _tell(self, trial: FrozenTrial, record: Record, study: Study) -> None:
        """Finish the trial as recorded. Each step can be repeated, since a kill may come between any two."""
        if not trial.state.is_finished():
            self._start(trial, record)
            self._finish(trial, record, study)
        start = datetime.fromtimestamp(record.started)
        end = start + timedelta(seconds=record.seconds)
        if (trial.datetime_start, trial.datetime_complete) != (start, end):
            self._storage.set_trial_times(self._trial_id(trial), start, end)
        self._told.add(record.trial)

    def _finish(self, trial: FrozenTrial, record: Record, study: Study) -> None:
        trial_id, is_reference = self._trial_id(trial), record.method in self._manifest.references
        if not is_reference:
            earliest = ChainMap(*(each.distributions for each in self._trials()))
            params, distributions = to_optuna(_settings(record), self._spaces, earliest)
            for name, value in params.items():
                if name not in trial.params:
                    scale = distributions[name]
                    self._storage.set_trial_param(trial_id, name, scale.to_internal_repr(value), scale)
        if record.state != COMPLETE:
            error = without_message(record.error) if self._storage.shared_url else record.error
            return self._set_state(trial, TrialState.FAIL, {"error": error})
        excess = {str(bound): bound.excess(record.metrics) for bound in study.constraints}
        self._storage.set_trial_constraints(trial_id, excess)
        state = TrialState.PRUNED if is_reference else TrialState.COMPLETE
        self._storage.set_trial_state_values(trial_id, state, self._values(record))

    def _refuse(self, trial: FrozenTrial, reason: str) -> None:
        self._say(f"Trial {trial.number}, enqueued in Optuna, is refused. {reason}")
        self._storage.set_trial_times(self._trial_id(trial), datetime.now(), None)
        self._set_state(trial, TrialState.FAIL, {"error": reason})

    def _set_state(self, trial: FrozenTrial, state: TrialState, attributes: Mapping[str, object]) -> None:
        trial_id = self._trial_id(trial)
        for name, value in attributes.items():
            if trial.user_attrs.get(name) != value:
                self._storage.set_trial_user_attr(trial_id, name, value)
        if state != TrialState.RUNNING or trial.state != state:
            self._storage.set_trial_state_values(trial_id, state)

    def _values(self, record: Record) -> list[float] | None:
        if record.state != COMPLETE:
            return None
        return [record.metrics[name] for name in self._manifest.objectives]


def _asked_for(trial: FrozenTrial, run: Job | Record | None) -> bool:
    """Whether the trial was enqueued, and this is the job that runs it."""
    params = enqueued_params(trial)
    if run is None or params is None or trial.state != TrialState.WAITING:
        return False
    return from_optuna(params).items() <= _settings(run).items()


def _settings(run: Job | Record) -> dict[str, object]:
    return {"method": run.method, **run.params}
