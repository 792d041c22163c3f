"""The flags that set up the search, which are the same in every domain."""

from dataclasses import dataclass

from faircf.errors import InputError
from faircf.metrics.bounds import Constraint
from studies.engine.problem import DEFAULT_SAMPLER, SAMPLERS
from studies.engine.search_options import RunOptions


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    objectives: str | None = None
    """The front's metrics, the accuracy first. Default: rmse,auc,fairness_at_50, with ndcg_at_10 for rmse on
    clicks; for news, click_auc,rnd_at_10."""
    constraint: tuple[str, ...] = ()
    """A bound that the front's points must meet, as in 'auc<=0.55' or 'er_at_10>=0.8'. Repeat it for more."""
    sampler: str = DEFAULT_SAMPLER
    """gp, tpe, nsga2 or random."""
    enqueue: tuple[str, ...] = ()
    """A setting to try next, beyond --trials if need be, as in beta=0.5,gamma=0 or method=kernel,beta=2.
    The sampler picks the hyperparameters that it leaves out. Repeat it for more."""

    def __post_init__(self) -> None:
        if self.sampler not in SAMPLERS:
            raise InputError(f"Unknown sampler {self.sampler!r}. Use one of {', '.join(SAMPLERS)}.")

    @property
    def constraints(self) -> list[Constraint]:
        return [Constraint.parse(text) for given in self.constraint for text in given.split(",")]


STUDY_GROUPS = {SearchOptions: "Search", RunOptions: "Running"}
