"""The news methods by name."""

import pytest

from faircf.news.methods import METHODS, PlainBackbone, fit_method, spaces_of, sweep
from faircf.news.model_options import TrainingOptions


@pytest.mark.parametrize("method", METHODS)
def test_a_sweep_moves_one_hyperparameter_from_end_to_end(method):
    space, points = spaces_of([method], {})[method], sweep(method, 3)
    (moved,) = [name for name in space.hyperparameters if len({point[name] for point in points}) > 1]
    low, middle, high = (point[moved] for point in points)
    assert space.hyperparameters[moved].low == low < middle < high == space.hyperparameters[moved].high
    assert sweep(method, 1) == space.starts[:1]


def test_a_blend_runs_from_the_published_form_to_the_trained_score(small):
    def scores(plain, method, **params):
        return fit_method(plain, method, params, 0).ranker.score_catalogue(small.behaviour.valid)

    training = TrainingOptions(dim=8, word_dim=8, epochs=1)
    plain, anew = (PlainBackbone(small, "nrms", training, {}) for _ in range(2))
    none, half, user, both = (
        scores(plain, "blend", user_share=user, news_share=news)
        for user, news in ((0, 0), (0.5, 0), (1, 0), (1, 1))
    )
    assert both == pytest.approx(scores(anew, "profairrec", serve_fair=0), abs=1e-5)
    assert none == pytest.approx(scores(anew, "profairrec"), abs=1e-5)
    assert half == pytest.approx((none + user) / 2, abs=1e-5)
    assert none != pytest.approx(user, abs=1e-3)
    assert user != pytest.approx(both, abs=1e-3)
    assert none != pytest.approx(scores(plain, "blend", user_share=0, news_share=0, lambda_a=1), abs=1e-3)
