import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_limits

from faircf._kernels.selection import bar_for, rank_of, value_of
from faircf.audit import top_k
from faircf.ranking import top_k as ranking
from tests.audit_cases import dense_scores, plain_lists, random_case, recommender


def listed(lists):
    return [[item for item in row if item != ranking.NO_ITEM] for row in lists.items.tolist()]


def long_tailed(users, items, seed=0):
    rng = np.random.default_rng(seed)
    norms = rng.permutation(np.arange(1, items + 1) ** -0.5)[:, None]
    vectors = rng.normal(0.3, 1, size=(users, 8)) * rng.lognormal(0, 1, (users, 1))
    return recommender(
        vectors, rng.normal(size=(items, 8)) * norms, None, rng.normal(size=items) * norms[:, 0]
    )


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 60), st.integers(1, 70), st.booleans())
def test_lists_equal_a_full_sort_whatever_the_tiles_and_ties(seed, users, items, k, ties):
    model, split = random_case(seed, users + 1, items, density=seed % 10 / 9)
    if ties:
        model = recommender(
            model.user_factors.round(), model.item_factors.round(), None, model.item_bias.round()
        )
    seen = split.train.matrix(split.n_users, items)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranking, "_ITEMS_PER_TILE", 7)
        patch.setattr(ranking, "_USERS_PER_BLOCK", 5)
        lists = top_k(model, seen, k)
    assert listed(lists) == plain_lists(model, [split.train], k)
    shown = lists.matrix(items).toarray()
    assert np.allclose(lists.matrix(items, lists.scores).toarray(), dense_scores(model) * shown, atol=1e-12)


def test_biases_alone_rank_by_bias_and_then_by_item_order():
    model = recommender(np.zeros((2, 1)), np.zeros((5, 1)), [0, 9], [1, 2, 2, 0, 2])
    rated_zero = sparse.csr_array(([0.0], [2], [0, 0, 1]), shape=(2, 5))
    assert listed(top_k(model, rated_zero, 3)) == [[1, 2, 4], [1, 4, 0]]


def test_pruning_skips_most_of_a_long_tail_and_changes_no_list(monkeypatch):
    model, scored = long_tailed(600, 20_000), []

    def counting(kernel):
        return lambda scores, *rest: (scored.append(scores.size), kernel(scores, *rest))

    for name in ("_fill", "_insert"):
        monkeypatch.setattr(ranking, name, counting(getattr(ranking, name)))
    lists = top_k(model, sparse.csr_array((600, 20_000)), 20)
    best = np.argpartition(-dense_scores(model), 20, axis=1)[:, :20]
    assert np.array_equal(np.sort(lists.items), np.sort(best))
    assert sum(scored) < 0.3 * 600 * 20_000


def test_memory_is_far_below_users_times_items():
    model, nothing = long_tailed(20_000, 20_000), sparse.csr_array((20_000, 20_000))
    top_k(long_tailed(2, 2), nothing[:2, :2], 1)  # compiled before memory is traced
    tracemalloc.start()
    top_k(model, nothing, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 20_000 / 10


def test_threads_change_nothing():
    model, nothing = long_tailed(1500, 2000), sparse.csr_array((1500, 2000))
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(top_k(model, nothing, 10))
    assert np.array_equal(results[0].items, results[1].items)
    assert np.array_equal(results[0].scores, results[1].scores)


@pytest.mark.parametrize("device", ["cpu:0", "cuda"])
@pytest.mark.parametrize(("ties", "k"), [(False, 10), (True, 10), (False, 100)])
def test_the_torch_path_gives_the_same_lists(device, ties, k, monkeypatch):
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    monkeypatch.setattr(ranking, "_SCORES_PER_TORCH_BLOCK", 2000)
    model, split = random_case()
    if ties:
        model = recommender(model.user_factors * 0, model.item_factors, None, model.item_bias.round())
    seen = split.train.matrix(split.n_users, split.n_items)
    fast, other = top_k(model, seen, k), top_k(model, seen, k, device=device)
    assert np.array_equal(fast.items, other.items)
    assert np.array_equal(fast.scores, other.scores)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(width=32, allow_nan=False), min_size=1, max_size=80), st.integers(1, 90))
def test_the_bar_lets_through_the_k_largest_floats_and_their_ties(floats, k):
    values = np.array(floats, np.float32)
    ranks = np.array([rank_of(value) for value in values], np.int32)
    assert [value_of(rank) for rank in ranks] == floats
    assert np.array_equal(ranks >= bar_for(ranks, k), values >= np.sort(values)[-k:][0])


def test_scores_that_tie_only_in_float32_are_ordered_in_float64():
    model = recommender(np.ones((1, 1)), np.array([[1e-9], [3e-9], [2e-9]]), None, [1, 1, 1])
    assert listed(top_k(model, sparse.csr_array((1, 3)), 2)) == [[1, 2]]
