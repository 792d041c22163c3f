from dataclasses import replace

import numpy as np

from faircf import Recommender
from faircf.data import generate
from faircf.plots import figures
from faircf.plots.curves import curves_png
from faircf.plots.leaks import plane, users_png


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


def test_a_picture_keeps_nothing_of_the_one_before():
    split = generate(300, 40, 3000)

    def pictures(seed, users=300):
        random = np.random.default_rng(seed)
        vectors = random.normal(size=(300, 4)), random.normal(size=(40, 4))
        model = Recommender.from_arrays(*vectors, user_ids=split.user_ids, item_ids=split.item_ids)
        few = replace(split, protected=(split.protected[0].without(np.arange(300) >= users),))
        curves = {name: list(enumerate(9**seed * random.random(5 + seed))) for name in ("rmse", f"l{seed}")}
        return users_png(model, model, few), curves_png(curves, "synthetic")

    figures._panels.cache_clear()
    first = pictures(0)
    assert set(first).isdisjoint([*pictures(9), *pictures(3, users=20)])
    assert pictures(0) == first
