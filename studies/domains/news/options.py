"""What a news study trains and what it searches for. The fields are the flags, and the TOML keys."""

from dataclasses import dataclass

from faircf.news.data.options import NewsDataOptions
from faircf.news.options import TrainingOptions
from faircf.space import with_set
from studies.domains.flags import Flags
from studies.domains.options import STUDY_GROUPS

WEIGHTS = ("lambda_a", "lambda_u", "lambda_n")


@dataclass(frozen=True, kw_only=True)
class MethodOptions:
    backbone: str = "nrms"
    """nrms, naml, lstur, npa or kred; for the re-rankers also gru, dkn, hifiark or gnewsrec."""
    method: str = "profairrec"
    """profairrec, mmr, xquad, ofair, fairrec or tfrom; or a,b,c; or all."""
    lambda_a: str | None = None
    """The weight of the provider adversary: a value, or LOW:HIGH. 0 switches it off."""
    lambda_u: str | None = None
    """The weight of the orthogonality of users' fair and biased vectors."""
    lambda_n: str | None = None
    """The same for news."""
    set: tuple[str, ...] = ()
    """Any knob, as NAME=VALUE or NAME=LOW:HIGH: biased, serve_fair, adversary_steps, strength, alpha."""

    @property
    def ranges(self) -> dict[str, str]:
        flagged = {name: text for name in WEIGHTS if (text := getattr(self, name)) is not None}
        return with_set(flagged, self.set, WEIGHTS)


FLAGS = Flags(
    "news",
    {NewsDataOptions: "Data", MethodOptions: "Model", TrainingOptions: "Training and audit", **STUDY_GROUPS},
    WEIGHTS,
    ("data_dir", "items", "clicks", "providers"),
    paths_or_names=("word_vectors",),
)
