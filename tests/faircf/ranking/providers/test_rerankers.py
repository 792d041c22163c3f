"""The re-rankers against their formulas, and FairRec's and TFROM's guarantees as properties."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faircf._util.ragged import Ragged
from faircf.errors import InputError
from faircf.ranking.providers.candidates import Candidates, ItemFeatures
from faircf.ranking.providers.diversity import MMR, OFAiR, XQuAD
from faircf.ranking.providers.fairrec import FairRec
from faircf.ranking.providers.tfrom import EXPOSURE, TFROM

RERANKERS = (MMR, XQuAD, OFAiR, FairRec, TFROM)
properties = settings(max_examples=150, deadline=None, derandomize=True, database=None)
seeds, shares = st.integers(0, 10**6), st.floats(0, 1)


def values_of(seed, users, items):
    """Values above 0, on which users agree to a random degree."""
    rng = np.random.default_rng(seed)
    values = rng.random(items) ** 4 + rng.random() ** 3 * rng.random((users, items))
    return values.astype(np.float32)


def lists(reranker, values, provider=None, history=()):
    users, items = values.shape
    provider = np.arange(items) if provider is None else np.asarray(provider)
    order = np.argsort(-values, axis=1, kind="stable")
    clicks = Ragged.of_lengths(np.tile(np.array(history, int), users), np.full(users, len(history)))
    scores = np.take_along_axis(values, order, axis=1).ravel()
    candidates = Candidates(np.arange(users + 1) * items, order.astype(np.int32).ravel(), scores, clicks)
    chosen = reranker.choose(candidates, ItemFeatures(provider, provider >= 2, np.zeros(items, int)), 0)
    assert (chosen[:, items:] == -1).all()
    return candidates.items[chosen[:, :items]]


@pytest.mark.parametrize("kind", RERANKERS)
@properties
@given(seed=seeds, users=st.integers(1, 8), items=st.integers(2, 70), weight=shares)
def test_a_list_is_full_and_has_no_item_twice(kind, seed, users, items, weight):
    found = lists(kind(weight), values_of(seed, users, items), np.arange(items) % 4, [0, 1])
    assert all(len(set(row)) == min(items, 50) for row in found.tolist())


@pytest.mark.parametrize("kind", RERANKERS)
def test_no_weight_leaves_the_models_order(kind):
    values = values_of(0, 6, 80)
    found = lists(kind(0.0), values, np.arange(80) % 4, [0, 1])
    assert (found == np.argsort(-values, axis=1)[:, :50]).all()


@pytest.mark.parametrize("kind", [MMR, XQuAD])
@properties
@given(seed=seeds, strength=st.floats(0.01, 3))
def test_mmr_and_xquad_follow_their_formulas(kind, seed, strength):
    values, provider = values_of(seed, 1, 12), np.arange(12) % 4
    aspects = np.column_stack([np.eye(4)[provider], provider >= 2, provider < 2])
    listed = []

    def worth(item):
        seen = aspects[listed].sum(axis=0)
        novelty = -aspects[item] @ seen if kind is MMR else aspects[item] @ (seen == 0)
        return float(values[0, item]) + strength * novelty / 2

    while len(listed) < 12:
        listed.append(max((item for item in range(12) if item not in listed), key=worth))
    assert lists(kind(strength), values, provider)[0].tolist() == listed


def test_ofair_diversifies_only_for_users_whose_clicks_vary():
    values, provider = np.array([[4, 3, 2, 1]], np.float32), [0, 0, 1, 2]
    assert lists(OFAiR(3.0), values, provider, history=[0, 1])[0].tolist() == [0, 1, 2, 3]
    assert lists(OFAiR(3.0), values, provider, history=[0, 2])[0].tolist() == [0, 3, 2, 1]


@properties
@given(seed=seeds, users=st.integers(2, 40), items=st.integers(11, 40), alpha=shares)
def test_fairrec_is_envy_free_up_to_one_item(seed, users, items, alpha):
    values = values_of(seed, users, items)
    # (u, w, places): what w's first page is worth to u.
    worth = values[:, lists(FairRec(alpha), values)[:, :10]].astype(np.float64)
    own = worth.sum(axis=2).diagonal()
    assert (own[:, None] >= worth.sum(axis=2) - worth.max(axis=2) - 1e-9).all()


@properties
@given(seed=seeds, users=st.integers(4, 60), items=st.integers(11, 40), alpha=shares)
def test_fairrec_gives_nearly_every_item_its_maximin_share_and_each_some(seed, users, items, alpha):
    shown = np.bincount(lists(FairRec(alpha), values_of(seed, users, items))[:, :10].ravel(), minlength=items)
    owed = int(alpha * users * 10 / items)
    assert (shown >= owed).mean() >= 1 - owed / (users + 1)
    assert shown.min() >= min(owed, 1)


@properties
@given(seed=seeds, users=st.integers(1, 40), sizes=st.lists(st.integers(10, 40), min_size=2, max_size=6))
def test_tfrom_gives_each_provider_its_share_of_exposure_to_within_one_place(seed, users, sizes):
    provider = np.repeat(np.arange(len(sizes)), sizes)
    values = values_of(seed, users, len(provider)) + (provider == 0)
    fair = users * EXPOSURE[:10].sum() * np.array(sizes) / sum(sizes)

    def exposure(alpha):
        page = lists(TFROM(alpha), values, provider)[:, :10]
        return np.bincount(provider[page].ravel(), np.tile(EXPOSURE[:10], users), len(sizes))

    assert np.abs(exposure(1.0) - fair).max() <= 1
    assert (exposure(0.5) >= 0.5 * fair - 1).all()
    assert exposure(0.0)[0] > fair[0]


def test_tfrom_lets_the_worst_served_user_pick_first():
    provider = np.repeat([0, 1, 2], 20)
    page = provider[lists(TFROM(1.0), np.tile(np.float32(2 - provider), (40, 1)), provider)[:, :10]]
    # At one place the best provider's budget runs out, and at a later one the second best's.
    first, second = np.flatnonzero(page.std(axis=0) > 0.3)[:2]
    missed_the_best, got_the_second = page[:, first] == 1, page[:, second] == 1
    fewer, more = sorted([missed_the_best, got_the_second], key=np.sum)
    assert 5 < fewer.sum() <= more.sum() < 35
    assert more[fewer].all()


@pytest.mark.parametrize("kind", [FairRec, TFROM])
def test_a_share_above_one_is_refused(kind):
    with pytest.raises(InputError, match="from 0 to 1"):
        kind(1.5)
