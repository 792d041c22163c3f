import pytest

from faircf.bases import fit_base
from faircf.data import generate


@pytest.fixture(scope="module")
def split():
    return generate(300, 100, 7000)


@pytest.fixture(scope="module")
def base(split):
    return fit_base(split.for_training(), "lrgccf")
