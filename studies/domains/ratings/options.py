"""What a rating study trains and what it searches for. The fields are the flags, and the TOML keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from faircf.errors import InputError
from studies.core.front import Constraint
from studies.engine.sampling import DEFAULT_SAMPLER, SAMPLERS

NAMED_KNOBS = ("beta", "gamma", "d1_steps", "d2_steps")
PATHS = ("data_dir", "ratings", "users", "items", "valid_ratings", "test_ratings")  # among DataOptions


def as_text(value: Any) -> Any:
    """A value from Python or TOML as it would be typed: a list of names is joined by commas."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return value if value is None else str(value)


def as_range(value: Any) -> Any:
    return ":".join(map(str, value)) if isinstance(value, list | tuple) else as_text(value)


def as_flags(values: Mapping[str, Any]) -> dict[str, Any]:
    """Python and TOML may give a range as a pair, names as a list, and `set` as a table."""
    flags = dict(values)
    for name, value in values.items():
        if name in NAMED_KNOBS:
            flags[name] = as_range(value)
        elif name in ("method", "objectives", "attribute", "timeout"):
            flags[name] = as_text(value)
        elif name == "set" and isinstance(value, Mapping):
            flags[name] = tuple(f"{knob}={as_range(given)}" for knob, given in value.items())
        elif name in ("set", "constraint"):
            flags[name] = tuple(value) if isinstance(value, list | tuple) else (str(value),)
    return flags


def _names(text: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in text.split(",") if name.strip()))


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    base: str = "lrgccf"
    """The recommender to make fair: lrgccf, pmf, or your own as module:Class."""
    method: str = "faircf"
    """faircf, faircf-nic, faircf-lists, icml2019, nips-non, nips-pop, kernel, leace, fairgo, or your own as
    module:Class. A study takes several, as a,b,c."""
    beta: str | None = None
    """The weight of the fairness term on users. A study also takes LOW:HIGH. Commas give one an attribute."""
    gamma: str | None = None
    """The weight of the item discriminator; 0 switches it off."""
    d1_steps: str | None = None
    """The user discriminator's steps in each round."""
    d2_steps: str | None = None
    """The item discriminator's steps in each round."""
    set: tuple[str, ...] = ()
    """Any knob of the method, as NAME=VALUE or NAME=LOW:HIGH. Repeat the flag for more."""
    recipe: str = "tuned"
    """tuned, or paper for Algorithm 1 as published, which is far slower."""
    layer_attention: bool = False
    """Weigh LR-GCCF's layers by attention instead of summing them."""
    rounds: int | None = None
    """Rounds of training, or epochs under the paper's recipe, instead of the method's own number."""
    seed: int = 0
    """The seed of training, the audit and the search."""
    device: str = "cpu"
    """cpu or cuda, for training and top-K lists."""

    def __post_init__(self) -> None:
        if not self.methods:
            raise InputError("--method is empty. Name one, such as faircf.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must be from 0 to {2**31 - 1}, not {self.seed}.")
        if self.rounds is not None and self.rounds < 1:
            raise InputError(f"--rounds must be at least 1, not {self.rounds}.")

    @property
    def methods(self) -> list[str]:
        return _names(self.method)

    def ranges(self, attributes: Sequence[str]) -> dict[str, str]:
        """What the user gave for each knob, under its flat name."""
        from faircf.methods.registry import flat_name

        given: dict[str, str] = {}
        for knob in NAMED_KNOBS:
            if (text := getattr(self, knob)) is not None:
                parts = text.split(",") if "," in text else [text] * len(attributes)
                if len(parts) != len(attributes):
                    raise InputError(
                        f"--{knob.replace('_', '-')} {text} has {len(parts)} values. Give one, or one for "
                        f"each attribute ({', '.join(attributes)}). Decimals take a point."
                    )
                given |= {flat_name(knob, a, attributes): p for a, p in zip(attributes, parts, strict=True)}
        for setting in self.set:
            name, equals, text = setting.partition("=")
            name = name.strip().replace("-", "_")
            if not equals:
                raise InputError(f"--set takes NAME=VALUE or NAME=LOW:HIGH, not {setting!r}.")
            if name in NAMED_KNOBS and name in given:
                raise InputError(f"{name} is given twice.")
            given[name] = text
        return given


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    objectives: str | None = None
    """The front's metrics. Default: rmse,auc,fairness_at_50, with ndcg_at_10 for rmse on clicks."""
    constraint: tuple[str, ...] = ()
    """A bound that the front's points must meet, as in 'auc<=0.55'. Repeat the flag for more."""
    sampler: str = DEFAULT_SAMPLER
    """gp, tpe, nsga2 or random."""

    def __post_init__(self) -> None:
        if self.sampler not in SAMPLERS:
            raise InputError(f"Unknown sampler {self.sampler!r}. Use one of {', '.join(SAMPLERS)}.")

    @property
    def constraints(self) -> list[Constraint]:
        return [Constraint.parse(text) for given in self.constraint for text in given.split(",")]

    def objective_names(self, feedback: str) -> list[str]:
        accuracy = "ndcg_at_10" if feedback == "implicit" else "rmse"
        return _names(self.objectives or "") or [accuracy, "auc", "fairness_at_50"]
