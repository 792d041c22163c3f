"""Figures over several seeds."""

import pytest

from studies.papers.seed_statistics import estimate, spread


def test_an_interval_adds_users_and_seeds():
    assert estimate([0.3], [0.01]) == pytest.approx((0.3, 0.0196))
    by_hand = (0.0196**2 + (4.3027 * 0.1 / 3**0.5) ** 2) ** 0.5
    assert estimate([0.3, 0.4, 0.5], [0.01] * 3) == pytest.approx((0.4, by_hand), abs=1e-4)


def test_what_cannot_be_known_is_none():
    assert estimate([], []) == (None, None)
    assert estimate([0.3], []) == (0.3, None)
    assert spread([0.3]) == {"mean": 0.3, "sd": None}
