"""The settings that a study tries before it searches."""

from collections.abc import Sequence

from faircf.methods.registry import flat_name, knobs, settle

_NAMES = ("beta", "gamma", "d1_steps", "d2_steps")
# Published: Table 2 of the FairCF paper, and the settings for age in its section 4.4.
_TABLE_2 = {
    ("ml100k", "pmf"): (10, 20, 10, 10),
    ("ml100k", "lrgccf"): (10, 20, 10, 10),
    ("ml1m", "pmf"): (10, 20, 10, 20),
    ("ml1m", "lrgccf"): (10, 10, 10, 20),
    ("lastfm360k", "pmf"): (5, 10, 20, 20),
    ("lastfm360k", "lrgccf"): (40, 80, 20, 20),
}
_AGE = (1, 20, 40, 40)
_GENTLE_BETA = 0.05
_PAPERS_METHODS = ("faircf", "faircf-nic", "icml2019")


def paper_setting(method: str, dataset: str, base: str, attributes: Sequence[str]) -> dict[str, float]:
    """Table 2's values for the knobs that the method has. Other data takes ML-1M's."""
    row = _TABLE_2.get((dataset, base)) or _TABLE_2.get(("ml1m", base)) or _TABLE_2["ml1m", "lrgccf"]
    known = knobs(method, attributes) if method in _PAPERS_METHODS else {}
    given = {
        flat_name(name, attribute, attributes): value
        for attribute in attributes
        for name, value in zip(_NAMES, _AGE if attribute == "age" else row, strict=True)
    }
    return settle(method, attributes, {name: value for name, value in given.items() if name in known})


def starting_points(
    method: str, dataset: str, base: str, attributes: Sequence[str]
) -> list[dict[str, float]]:
    """The paper's setting, the method's defaults, and a gentle one, so that a short study spans the front.

    A method that is not in the paper has only its defaults.
    """
    paper, defaults = paper_setting(method, dataset, base, attributes), settle(method, attributes, {})
    if paper == defaults:
        return [defaults]
    betas = [flat_name("beta", attribute, attributes) for attribute in attributes]
    return [paper, defaults, defaults | dict.fromkeys(betas, _GENTLE_BETA)]
