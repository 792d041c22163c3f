"""The model card, in Markdown."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from studies.choosing import explanation, findings
from studies.choosing.decision import Decision
from studies.core.domain import Served
from studies.core.text import table, with_caveat
from studies.shipping import shipping_of


def model_card(choice: Decision, served: Served) -> str:
    """What matters most comes first."""
    study, manifest, record = choice.study, choice.study.manifest, choice.point.record
    settings = [f"{name} = {value:g}" for name, value in record.params.items()]
    made_with = [*settings, f"seed {record.seed}", f"faircf {record.code_version}"]
    dataset = with_caveat(f"'{manifest.dataset}'", manifest.caveat)
    verdicts = [v for v in explanation.full_audit(study, choice.trial).get("verdicts", []) if v["protected"]]
    header = ["attribute", "from", "AUC", "95 % interval", "shuffled", "verdict"]
    unproved = [] if record.guaranteed else findings.assurance(study, record)
    parts = [
        f"# {_text(manifest.title)}, trial {choice.trial}{' (guaranteed)' * record.guaranteed}",
        *(f"**Warning.** {_text(warning)}" for warning in findings.warnings(study, [record])),
        _text(f"The method {record.method}, trained on {dataset} {study.domain.setting(manifest)}."),
        *(["## Guarantee", _text(explanation.guarantee(choice))] if record.guaranteed else []),
        "## Why this one",
        *map(_text, explanation.origin(choice) or [choice.reason, explanation.ties(choice)]),
        _bullets(explanation.cautions(choice)),
        "## Figures",
        _block(explanation.table(choice)),
        _text(" ".join([explanation.basis(choice), *explanation.not_measured(choice)])),
        "## New users",
        _text(f"An unknown user gets the average user's list. {served.new_users}"),
        "## Limits",
        _bullets([*unproved, *shipping_of(study).limits]),
        *(["## Attacks", _block(table(header, map(_attack, verdicts)))] if verdicts else []),
        "## Made with",
        _text(f"{'; '.join(made_with)}; data {manifest.data['fingerprint']}."),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _attack(verdict: Mapping[str, Any]) -> list[str]:
    low, high = verdict["interval"]
    figures = [f"{verdict['auc']:.3f}", f"{low:.3f} to {high:.3f}", f"{verdict['floor']:.3f}"]
    return [verdict["attribute"], verdict["from"], *figures, verdict["verdict"]]


def _text(text: str) -> str:
    """Names from a user's files stay text. An underscore within a word is never markup."""
    return re.sub(r"[\\*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _bullets(sentences: Sequence[str]) -> str:
    return "\n".join(f"- {_text(sentence)}" for sentence in sentences)


def _block(text: str) -> str:
    """As code, since MLflow draws a Markdown table with no room between its columns."""
    return textwrap.indent(text, "    ")
