"""What holds for the project as a whole."""

from pathlib import Path

import pytest

import faircf
from faircf.hyperparameters.declaration import declared_hyperparameters
from faircf.methods import METHODS

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_and_knob_is_documented(method):
    page = (ROOT / "docs/methods.md").read_text(encoding="utf-8")
    assert all(f"`{name}`" in page for name in [method, *declared_hyperparameters(METHODS[method])])


def test_the_changelog_begins_with_this_version():
    lines = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").splitlines()
    assert next(line for line in lines if line.startswith("## ")) == f"## {faircf.__version__}"
