"""The news methods by name."""

import pytest

from faircf.news.methods import METHODS, spaces_of, sweep


@pytest.mark.parametrize("method", METHODS)
def test_a_sweep_moves_one_knob_from_end_to_end(method):
    space, points = spaces_of([method], {})[method], sweep(method, 3)
    (moved,) = [name for name in space.knobs if len({point[name] for point in points}) > 1]
    low, middle, high = (point[moved] for point in points)
    assert space.knobs[moved].low == low < middle < high == space.knobs[moved].high
    assert sweep(method, 1) == space.starts[:1]
