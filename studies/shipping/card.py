"""The model card, in Markdown."""

import re
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from studies.choosing import explanation, findings
from studies.choosing.decision import Decision
from studies.core.domain import Served
from studies.core.text import with_caveat


def model_card(choice: Decision, served: Served) -> str:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["text"] = _text
    template = environment.from_string(files("studies.shipping").joinpath("card.md.jinja").read_text("utf-8"))
    manifest = choice.study.manifest
    dataset = with_caveat(f"'{manifest.dataset}'", manifest.caveat)
    return template.render(
        choice=choice, served=served, dataset=dataset, explanation=explanation, findings=findings
    )


def _text(text: str) -> str:
    """Names from a user's files stay text. An underscore within a word is never markup."""
    return re.sub(r"[\\*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
