"""Reading the verdicts of a full audit, in the form that audit.json stores them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

Verdict = Mapping[str, Any]  # its key `way` is the metric of the attack surface, and `from` is its label


class Finding(NamedTuple):
    """The attack surfaces on which one attribute got the same verdict, the highest AUC first."""

    attribute: str
    protected: bool
    verdict: str
    surfaces: list[Verdict]


def of_protected(verdicts: Sequence[Verdict]) -> list[Verdict]:
    return [one for one in verdicts if one["protected"]]


def leaking(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts that found a leak of a protected attribute, however slight."""
    return [one for one in of_protected(verdicts) if one["verdict"] in ("leak", "slight leak")]


def not_cleared(verdicts: Sequence[Verdict]) -> list[Finding]:
    """Every leak that was found or could not be ruled out, attribute by attribute."""
    remaining = [one for one in verdicts if one["verdict"] != "no leak found"]
    findings = []
    for attribute in dict.fromkeys(one["attribute"] for one in remaining):
        own = [one for one in remaining if one["attribute"] == attribute]
        own.sort(key=lambda one: one["auc"], reverse=True)
        for word in dict.fromkeys(one["verdict"] for one in own):
            surfaces = [one for one in own if one["verdict"] == word]
            findings.append(Finding(attribute, own[0]["protected"], word, surfaces))
    return findings
