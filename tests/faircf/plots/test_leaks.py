import numpy as np

from faircf.plots.leaks import plane


def gap(features, codes):
    places, shown = plane(features, codes)
    return places[shown == 1, 0].mean() - places[shown == 0, 0].mean()


def test_the_plane_shows_a_planted_leak_and_makes_none_from_noise():
    random = np.random.default_rng(0)
    noise, codes = random.normal(size=(600, 200)), random.integers(0, 2, 600)
    assert abs(gap(noise, codes)) < 0.3
    noise[:, 7] = 1e-6 * (noise[:, 7] + 4 * codes)
    assert gap(noise, codes) > 1


def test_constant_vectors_give_finite_places():
    assert np.isfinite(plane(np.zeros((40, 2)), np.arange(40) // 2 % 3)[0]).all()
