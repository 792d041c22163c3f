"""Measuring a group of rows as one study: the search, the choice, and then the seeds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from faircf.data import Split, fingerprint
from faircf.methods import REFERENCES
from studies.core import records as stored
from studies.core.files import read_json
from studies.core.records import CACHE, COMPLETE, Record
from studies.core.study import Study
from studies.domains.ratings.options import ModelOptions, SearchOptions
from studies.domains.ratings.problem import study_problem
from studies.engine.coordinator import coordinate
from studies.engine.options import RunOptions
from studies.engine.problem import Job, Problem
from studies.engine.sampling import Observation, suggest
from studies.papers.faircf import selection, trial
from studies.papers.faircf.measured import Measured
from studies.papers.faircf.options import Protocol
from studies.papers.faircf.plan import Group, Row, methods_of


def measure(
    rows: Sequence[Row], split: Split, folder: Path, protocol: Protocol, options: RunOptions
) -> dict[Row, Measured]:
    """Run what the rows, all of one group, still lack. `folder` is the reproduction's own."""
    group = rows[0].group
    searched = protocol.recipe == "tuned" and group.purpose == "tables"
    # The search's seed is the one that a chosen setting was lucky on, so it is not among those reported.
    seeds = range(protocol.seed + searched, protocol.seed + searched + protocol.seeds)
    problem = _problem(group, split, folder, protocol, searched, seeds, bool(options.scheduler))
    # The choice is made against the unfair base.
    needed = list(dict.fromkeys([Row(group, "none"), *rows] if searched else rows))
    quota = {row: protocol.trials if searched and row.method not in REFERENCES else 1 for row in needed}

    def next_job(study: Study, running: Sequence[Job]) -> Job | None:
        runs: list[Record | Job] = [*study.records, *running]
        taken = {run.trial for run in runs}
        number = next(number for number in count() if number not in taken)
        for row in needed:
            begun = [dict(run.params) for run in runs if _is_of(row, run)]
            if len(begun) < quota[row]:
                return Job(number, row.method, setting(row, begun), protocol.seed)
        return None

    def setting(row: Row, begun: Sequence[dict[str, float]]) -> dict[str, float]:
        if row.method not in problem.spaces:
            return selection.fixed_setting(row, protocol.recipe)
        # Too few trials to learn from, so they are drawn at random. A row's draws do not depend on which
        # rows ran before it, and methods that share knobs get the same values for them.
        history = [Observation(params, running=True) for params in begun]
        space = problem.spaces[row.method]
        point = suggest(space, history, objectives=1, sampler="random", seed=protocol.seed, trial=len(begun))
        return point or dict(space.starts[0])

    with coordinate(problem, options) as coordinator:
        left = sum(max(0, quota[row] - len(_trials(coordinator.study, row))) for row in needed)
        coordinator.work("Trials", lambda running: next_job(coordinator.study, running), left)
        picks = {row: _trials(coordinator.study, row)[: quota[row]] for row in needed}
        chosen = {
            row: selection.chosen(picks[row], picks[needed[0]][0]) if searched else picks[row][0]
            for row in rows
        }
        again = [
            Job(record.trial, record.method, record.params, seed, confirming=True)
            for seed in seeds
            for record in chosen.values()
            if seed != record.seed and record.state == COMPLETE
        ]
        coordinator.work_through("Seeds", again)
    return {row: _measured(coordinator.study, row, record, seeds) for row, record in chosen.items()}


def _is_of(row: Row, run: Record | Job) -> bool:
    return run.method == row.method and row.weight in (None, run.params.get("beta"))


def _trials(study: Study, row: Row) -> list[Record]:
    return [record for record in study.records if _is_of(row, record)]


def _problem(
    group: Group, split: Split, folder: Path, protocol: Protocol, searched: bool, seeds: range, cluster: bool
) -> Problem:
    fair = [method for method in methods_of(group) if method not in REFERENCES]
    watching = group.purpose == "figure4"
    model = ModelOptions(
        base=group.base,
        method=",".join(fair) or "faircf",
        recipe="paper" if watching else protocol.recipe,
        layer_attention=(group.dataset, group.base) == ("lastfm360k", "lrgccf"),
        rounds=protocol.rounds,
        seed=protocol.seed,
        device=protocol.device,
    )
    about = "-".join(group.attributes) if group.purpose == "tables" else group.purpose
    name = f"{folder.name}-{group.dataset}-{group.base}-{about}"
    data = protocol.data(group.dataset, group.attributes)
    problem = study_problem(split, data, model, SearchOptions(sampler="random"), name, cluster)
    manifest = replace(
        problem.manifest,
        kind="reproduce",
        methods=fair,
        description=f"Runs for the FairCF paper's {group.purpose.replace('figure', 'Figure ')}, on "
        f"{group.dataset}{f' ({split.caveat} data)' if split.caveat else ''} with {group.base}. "
        "Metrics that start with `confirmed_` are means over further seeds.",
    )
    # A base does not depend on what is protected, so all of a data set's groups share its files.
    ratings = fingerprint(replace(split, protected=(), unprotected=()))
    stem = f"{group.dataset}-{group.base}-{protocol.recipe}-{ratings}-seed-{protocol.seed}"
    files = {seed: folder / CACHE / f"{stem}-{seed}.npz" for seed in (protocol.seed, *seeds) if not watching}
    prepare = partial(
        trial.prepare,
        group=group,
        split=split,
        model=model,
        searched=searched,
        base_files=files,
        device="cpu" if cluster else protocol.device,
    )
    return replace(
        problem,
        manifest=manifest,
        prepare=prepare,
        trial=trial.watch_base if watching else trial.run_row,
        spaces={m: selection.space(m, group.attributes, split.n_users) for m in fair if searched},
        imports=[trial.__name__],
    )


def _measured(study: Study, row: Row, chosen: Record, seeds: range) -> Measured:
    runs = {study.trial_folder(chosen.trial): chosen} if chosen.seed in seeds or chosen.error else {}
    for record in study.confirmations:
        if record.trial == chosen.trial and record.seed in seeds:
            runs[stored.confirmation_folder(study.folder, record.trial, record.seed)] = record
    curves = [folder / stored.CURVES for folder in runs if row.group.purpose == "figure4"]
    return Measured(
        row,
        study.manifest.caveat,
        chosen.params,
        {record.seed: record.metrics for record in runs.values() if record.state == COMPLETE},
        [read_json(path)["curves"] for path in curves if path.exists()],
        [f"seed {record.seed} {record.error}" for record in runs.values() if record.error],
        study.name,
        chosen.trial,
        study.row(chosen).get("run_id"),
    )
