"""The study of a group of rows: where it looks for their settings, and how it picks one, on validation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from faircf import methods
from faircf.data import Split, fingerprint
from faircf.hyperparameters.search_space import Space
from faircf.methods.registry import flat_name
from faircf.metrics.bounds import Constraint
from faircf.pipeline.model_options import ModelOptions
from studies.core.records import CACHE, Record, read_records
from studies.core.text import with_caveat
from studies.domains.ratings.problem import study_problem
from studies.domains.search_flags import SearchOptions
from studies.engine.sampling import Observation, suggest
from studies.engine.search_options import RunOptions
from studies.papers.faircf import trial
from studies.papers.faircf.flags import Protocol
from studies.papers.faircf.plan import PAPER, Row, methods_of
from studies.papers.measured_rows import Plan, Setting, fairest

_SEARCH = PAPER["search"]


def study_plan(rows: Sequence[Row], split: Split, folder: Path, protocol: Protocol, run: RunOptions) -> Plan:
    """The rows are of one group. `folder` is the reproduction's own."""
    group, cluster = rows[0].group, bool(run.scheduler)
    searched, watching = protocol.recipe == "tuned" and group.purpose == "tables", group.purpose == "figure4"
    seeds = range(protocol.seed + searched, protocol.seed + searched + protocol.seeds)
    fair = [method for method in methods_of(group) if method not in methods.REFERENCES]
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
    begun = read_records(folder.with_name(name) / "trials")
    # A base does not depend on what is protected, so all of a data set's groups share its files.
    ratings = fingerprint(replace(split, protected=(), unprotected=()))
    stem = f"{group.dataset}-{group.base}-{protocol.recipe}-{ratings}-seed-{protocol.seed}"
    if (version := begun[0].training_version if begun else methods.TRAINING_VERSION) > 1:
        stem = f"{stem}-training-{version}"  # a study keeps the bases that it began with
    files = {seed: folder / CACHE / f"{stem}-{seed}.npz" for seed in (protocol.seed, *seeds) if not watching}
    description = f"It runs on {with_caveat(group.dataset, split.caveat)} with {group.base}."
    problem = replace(
        problem,
        manifest=replace(problem.manifest, methods=fair, description=description),
        prepare=partial(trial.prepare, trial.Shared(group, split, model, seeds), files, cluster),
        trial=trial.watch_base if watching else trial.run_row,
        spaces={method: space(method, group.attributes, split.n_users) for method in fair if searched},
        imports=[trial.__name__],
    )
    if not searched:
        fixed = {row: Setting(row.method, _fixed(row, begun, protocol.recipe)) for row in rows}
        return Plan(name, problem, fixed, seeds, [], choose)
    search = [
        Setting(method, point)
        for method in dict.fromkeys(["none", *(row.method for row in rows)])
        for point in (_draws(method, problem.spaces[method], begun, protocol) if method in fair else [{}])
    ]
    return Plan(name, problem, {row: Setting(row.method, {}) for row in rows}, seeds, search, choose)


def space(method: str, attributes: Sequence[str], n_users: int) -> Space:
    """The method's defaults, and then its ranges."""
    usual = _SEARCH["ranges_for_few_users" if n_users < _SEARCH["few_users"] else "ranges"]
    ranges = {} if method in _SEARCH["parity_methods"] else usual
    flat = {flat_name(key, name, attributes): text for name in attributes for key, text in ranges.items()}
    within = Space.within(methods.hyperparameters(method, attributes), flat)
    return replace(within, starts=[methods.settle(method, attributes, {})])


def choose(trials: Sequence[Record], base: Record) -> Record:
    """The best at what the method is for, within the allowance of the base's validation RMSE."""
    limit = (1 + _SEARCH["rmse_allowance"]) * base.metrics["rmse"]
    aim = "fairness_at_all" if trials[0].method in _SEARCH["parity_methods"] else "auc"
    return fairest(trials, Constraint("rmse", at_most=True, bound=limit), aim)


def _draws(method: str, within: Space, begun: Sequence[Record], protocol: Protocol) -> list[dict[str, float]]:
    """The study's settings so far, and then random ones, since there are too few to learn from."""
    points = [record.params for record in begun if record.method == method][: protocol.trials]
    for number in range(len(points), protocol.trials):
        drawn = [Observation(point, running=True) for point in points]
        if point := suggest(within, drawn, objectives=1, sampler="random", seed=protocol.seed, trial=number):
            points.append(point)
    return points


def _fixed(row: Row, begun: Sequence[Record], recipe: str) -> dict[str, float]:
    """A row that is not searched keeps its setting. That is Table 2's or the defaults, by the recipe."""
    for record in begun:
        if record.method == row.method and row.weight in (None, record.params.get("beta")):
            return record.params
    dataset, base, attributes, _ = row.group
    given = methods.paper_setting(row.method, dataset, base, attributes) if recipe == "paper" else {}
    if row.weight is not None:
        given |= {"beta": row.weight, "gamma": row.weight}
    return methods.settle(row.method, attributes, given)
