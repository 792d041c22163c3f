"""Which parts of the slides are measured. The fields are the flags."""

from dataclasses import dataclass

from faircf.errors import InputError
from studies.papers.paper import Paper, chosen

PAPER = Paper("profairrec")
_PARTS = (*PAPER["tables"], "tradeoff")


@dataclass(frozen=True, kw_only=True)
class Parts:
    part: str = "all"
    """data, models, backbones, ablation or tradeoff; or a,b,c."""
    trials: int = 6
    """The settings that are tried for ProFairRec on each backbone, and for each re-ranker."""
    seeds: int = 3
    """The seeds that each row is the mean of. They follow --seed, which is the search's."""

    def __post_init__(self) -> None:
        _ = self.names
        for name in ("trials", "seeds"):
            if not 1 <= getattr(self, name) <= 1000:
                raise InputError(f"--{name} must be from 1 to 1000, not {getattr(self, name)}.")

    @property
    def names(self) -> tuple[str, ...]:
        given = chosen("part", self.part, (*_PARTS, "all"))
        return _PARTS if "all" in given else given
