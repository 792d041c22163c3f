import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from faircf import Recommender
from faircf.data import generate
from faircf.plots import curves, leaks
from faircf.plots.curves import curves_png
from faircf.plots.leaks import attackers_png, plane, users_png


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


def pictures(seed, users=300):
    split, random = generate(300, 40, 3000), np.random.default_rng(seed)
    vectors = random.normal(size=(300, 4)), random.normal(size=(40, 4))
    model = Recommender.from_arrays(*vectors, user_ids=split.user_ids, item_ids=split.item_ids)
    few = replace(split, protected=(split.protected[0].without(np.arange(300) >= users),))
    names = "rmse", f"loss {seed % 3}"
    watched = {name: list(enumerate(9**seed * random.random(5 + seed % 3))) for name in names}
    attackers = {name: {"auc": random.random(), "roc": [0, random.random(), 1]} for name in ("mlp", "trees")}
    details = {"attacks": {"auc": {"sex": {"attackers": attackers}}}, "roc_false_positive_rates": [0, 0.5, 1]}
    return users_png(model, model, few), curves_png(watched, "synthetic"), attackers_png(details, "")


def afresh(seed):
    for template in (curves._template, leaks._attackers_template, leaks._users_template):
        template.cache_clear()
    return pictures(seed)


def test_a_picture_keeps_nothing_of_the_one_before():
    large, first = afresh(9), afresh(0)
    assert pictures(9) == large
    assert set(first).isdisjoint([*large, *pictures(4, users=20)])
    assert pictures(0) == first


def test_threads_do_not_draw_on_each_other_s_pictures():
    seeds = [0, 3, 6, 9]
    with ThreadPoolExecutor(len(seeds)) as threads:
        together = list(threads.map(pictures, seeds))
    assert together == [pictures(seed) for seed in seeds]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("curve", [[], [(3, 0.5)], [(0, np.nan), (1, np.inf)]])
def test_a_curve_with_nothing_to_join_is_drawn_all_the_same(curve):
    assert Image.open(io.BytesIO(curves_png({"loss": curve}, ""))).format == "PNG"
