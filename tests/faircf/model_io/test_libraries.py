"""Models of the real libraries give the same scores once they are a Recommender.

LensKit 2025 asks for pandas 2, so pip cannot install it beside faircf, although what is used here runs on
pandas 3. To run its tests, install it and its other dependencies with --no-deps.
"""

import subprocess
import sys
from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from threadpoolctl import threadpool_limits

from faircf import InputError, Recommender, repair
from faircf.audit.model_files import ModelFiles
from faircf.data import DataOptions


@pytest.fixture(scope="module")
def ratings():
    """Ids that are neither row numbers nor in order."""
    rng = np.random.default_rng(0)
    pairs = rng.permutation(40 * 30)[:500]
    return pd.DataFrame({"user": pairs // 30 * 7 + 100, "item": pairs % 30 * 3 + 5}).assign(
        rating=rng.integers(1, 6, 500).astype(float)
    )


@pytest.mark.parametrize(
    "name",
    ["als.AlternatingLeastSquares", "bpr.BayesianPersonalizedRanking", "lmf.LogisticMatrixFactorization"],
)
def test_an_implicit_model_keeps_its_lists_in_memory_and_from_its_own_file(name, ratings, tmp_path):
    module, kind = name.split(".")
    users, items = pd.Categorical(ratings.user), pd.Categorical(ratings.item)
    clicks = sparse.csr_matrix((np.ones(len(ratings), np.float32), (users.codes, items.codes)))
    with threadpool_limits(1):
        fitted = getattr(import_module(f"implicit.cpu.{module}"), kind)(6, num_threads=1, random_state=0)
        with pytest.raises(InputError, match="Pass a fitted"):
            Recommender.from_implicit(fitted)
        fitted.fit(clicks, show_progress=False)
    model = Recommender.from_implicit(fitted, user_ids=users.categories, item_ids=items.categories)
    for row in (0, 17):
        best, scores = fitted.recommend(row, clicks[row], N=5, filter_already_liked_items=False)
        ids, ours = zip(*model.top_k(users.categories[row], 5), strict=True)
        assert list(ids) == items.categories[best].astype(str).tolist()
        assert ours == pytest.approx(scores, abs=1e-5)
    assert model.item_factors.tobytes() == fitted.item_factors.tobytes()
    assert not np.shares_memory(model.item_factors, fitted.item_factors)
    assert Recommender.from_implicit(fitted).user_ids[:2].tolist() == ["0", "1"]

    fitted.save(tmp_path / "model.npz")
    read = ModelFiles(tmp_path / "model.npz", first_id=0).read(DataOptions(), print)
    assert np.array_equal(read.users.factors, model.user_factors)
    assert np.array_equal(read.items.factors, model.item_factors)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("SVD", {}), ("SVD", {"biased": False}), ("SVDpp", {}), ("NMF", {}), ("NMF", {"biased": True})],
)
def test_a_surprise_model_keeps_its_estimates(name, settings, ratings):
    import surprise

    trainset = surprise.Dataset.load_from_df(ratings, surprise.Reader()).build_full_trainset()
    algo = getattr(surprise, name)(n_factors=4, n_epochs=3, random_state=0, **settings).fit(trainset)
    model = Recommender.from_surprise(algo)
    theirs = [algo.predict(u, i, clip=False).est for u, i in zip(ratings.user, ratings.item, strict=True)]
    assert model.score(ratings.user, ratings.item) == pytest.approx(theirs)
    assert model.rating_range == (1, 5)
    with pytest.raises(InputError, match="BaselineOnly has no user and item vectors"):
        Recommender.from_surprise(surprise.BaselineOnly(verbose=False).fit(trainset))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("als.BiasedMFScorer", {}),
        ("als.ImplicitMFScorer", {}),
        ("funksvd.FunkSVDScorer", {}),
        ("flexmf.FlexMFExplicitScorer", {}),
        ("flexmf.FlexMFImplicitScorer", {"loss": "pairwise"}),
        ("flexmf.FlexMFImplicitScorer", {"convolution_layers": 2}),
    ],
)
def test_a_lenskit_pipeline_serves_our_lists_before_and_after_a_repair(name, settings, ratings):
    lenskit = pytest.importorskip("lenskit", reason="LensKit asks for pandas 2; see this file's docstring")
    module, kind = name.split(".")
    scorer = getattr(import_module(f"lenskit.{module}"), kind)(embedding_size=4, epochs=2, **settings)
    pipeline = lenskit.topn_pipeline(scorer)
    with pytest.raises(InputError, match="Pass a fitted"):
        Recommender.from_lenskit(pipeline)
    pipeline.train(lenskit.data.from_interactions_df(ratings))
    users = pd.DataFrame({"user": ratings.user.unique(), "gender": ["F", "M"] * 20})

    def check_lists(model):
        for user, rated in ratings.groupby("user").item:
            theirs = lenskit.recommend(pipeline, user, 5)
            ids, scores = zip(*model.top_k(user, 5, exclude=rated), strict=True)
            assert list(ids) == theirs.ids().astype(str).tolist()
            if module != "funksvd":  # which estimates the user's bias again from their history
                assert scores == pytest.approx(theirs.scores(), abs=1e-5)

    check_lists(given := Recommender.from_lenskit(pipeline))
    if module == "als":
        with pytest.warns(UserWarning, match="ignores its stored user vectors"):
            Recommender.from_lenskit(scorer)
    fair = repair(given, users=users, method="exchange")
    assert not np.allclose(fair.user_factors, given.user_factors)
    with pytest.raises(InputError, match="other users or item vectors"):
        replace(fair, item_factors=fair.item_factors + 1).to_lenskit(pipeline)
    fair.to_lenskit(pipeline)
    check_lists(fair)
    assert Recommender.from_lenskit(scorer).user_factors == pytest.approx(fair.user_factors, abs=1e-6)


def test_torch_tables_are_taken_as_they_are():
    users, items, bias = torch.nn.Embedding(3, 2), torch.nn.Embedding(4, 2), torch.nn.Embedding(4, 1)
    model = Recommender.from_arrays(
        users.weight, items.weight, user_ids=[7.0, 8.0, 9.0], item_ids=range(4), item_bias=bias.weight, mu=3
    )
    wanted = users.weight[1] @ items.weight[2] + bias.weight[2] + 3
    assert model.score([8], [2]) == pytest.approx(wanted.item())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"user_ids": ["a"]}, "one vector and one bias for each user"),
        ({"user_ids": ["a", "a"]}, "2 vectors for user 'a'"),
        ({"user_ids": {"a": 1, "b": 0}}, "in the order of the rows"),
        ({"item_factors": [[1.0]]}, "2 dimensions, and the item vectors 1"),
        ({"user_factors": [[1, 2], [3]]}, "not as many in every row"),
        ({"item_bias": [np.nan]}, "item 'x' has a value that is missing"),
        ({"mu": np.inf}, "finite"),
    ],
)
def test_arrays_that_make_no_model_are_refused(change, cause):
    sound = {"user_factors": np.eye(2), "item_factors": [[1, 2]], "user_ids": ["a", "b"], "item_ids": ["x"]}
    with pytest.raises(InputError, match=cause):
        Recommender.from_arrays(**sound | change)


def test_no_library_is_imported_for_its_constructor():
    loaded = "import sys, faircf; print({'implicit', 'surprise', 'lenskit', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", loaded], text=True).strip() == "set()"
