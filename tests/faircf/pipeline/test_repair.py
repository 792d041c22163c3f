"""Repair of models that are trained here, by plain ALS, as a stand-in for someone else's."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import faircf
from faircf import InputError, Recommender
from faircf.audit import attack_auc
from faircf.audit.model_files import ModelFiles
from faircf.data import DataOptions, all_ratings, generate
from faircf.extend import Method
from faircf.methods import METHODS
from faircf.methods.given_base import seems_seen
from faircf.pipeline.given_model import Given
from tests.foreign import als


@cache
def data():
    return generate(900, 200, 36_000)


@cache
def unfair():
    return als(data())


def labels():
    gender = data().protected[0]
    return pd.DataFrame({"user": data().user_ids, "gender": np.array(gender.groups)[gender.codes]})


def leak(model, attribute=None):
    rows = pd.Index(model.user_ids).get_indexer(data().user_ids)
    return attack_auc(model.user_factors[rows], attribute or data().protected[0])


def assert_same_items(after, before):
    for name in ("user_ids", "item_ids", "item_factors", "item_bias"):
        new, old = getattr(after, name), getattr(before, name)
        assert (new.dtype, new.tobytes()) == (old.dtype, old.tobytes())
    assert (after.mu, after.user_factors.dtype) == (before.mu, before.user_factors.dtype)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_leaves_the_items_and_adds_no_bias(method):
    fair = faircf.repair(unfair(), data(), method=method, rounds=10)
    assert_same_items(fair, unfair())
    assert not fair.user_bias.any()
    assert not np.allclose(fair.user_factors, unfair().user_factors)


@pytest.mark.parametrize("method", ["faircf", "exchange"])
def test_the_leak_goes_and_most_accuracy_stays(method):
    before = faircf.evaluate(unfair(), data()).metrics
    after = faircf.evaluate(faircf.repair(unfair(), data(), method=method), data()).metrics
    assert before["auc"] > 0.7
    assert after["auc"] < 0.58
    assert after["rmse"] < 1.06 * before["rmse"]


def test_where_nothing_leaked_nothing_is_written_in():
    gender = data().protected[0]
    shuffled = replace(gender, codes=np.random.default_rng(0).permutation(gender.codes))
    fair = faircf.repair(unfair(), replace(data(), protected=(shuffled,)))
    assert leak(fair, shuffled) < max(leak(unfair(), shuffled), 0.55) + 0.02


def test_the_scale_of_the_vectors_does_not_matter():
    model = unfair()
    scaled = replace(model, user_factors=model.user_factors * 1e-4, item_factors=model.item_factors * 1e2)
    assert leak(faircf.repair(scaled, users=labels())) < 0.58


@pytest.mark.parametrize("method", ["faircf", "exchange"])
def test_user_vectors_and_labels_are_enough(method):
    vectors = pd.DataFrame({"user": unfair().user_ids, "vector": list(unfair().user_factors)})
    fair = faircf.repair(vectors, users=labels(), method=method)
    assert not len(fair.item_ids)
    assert faircf.audit_embeddings(fair, users=labels(), quick=True).metrics["auc"] < 0.58
    # Everyone is still much nearer to their own old vector than to another's.
    assert (
        np.square(fair.user_factors - unfair().user_factors).mean() < unfair().user_factors.var(axis=0).mean()
    )


def test_rows_keep_their_order_and_zeros_strangers_and_a_column_of_ones_survive():
    model, order = unfair(), np.random.default_rng(0).permutation(900)
    users = np.column_stack([model.user_factors, np.ones(900)])[order]
    given = Recommender.from_arrays(
        np.vstack([users, 0 * users[0], users[0]]),
        np.vstack([np.column_stack([model.item_factors, model.item_bias]), np.ones(users.shape[1])]),
        user_ids=[*model.user_ids[order], "never seen", "not in the data"],
        item_ids=[*model.item_ids, "new"],
        mu=model.mu,
    )
    fair = faircf.repair(given, data(), method="exchange")
    assert_same_items(fair, given)
    assert not fair.user_factors[900].any()
    assert (np.delete(fair.user_factors[:, -1], 900) == 1).all()
    assert leak(fair) < 0.58


def test_on_clicks_giving_vectors_one_length_changes_no_list():
    clicks = replace(data(), feedback="implicit")
    model = replace(unfair(), item_bias=0 * unfair().item_bias)
    fair = faircf.repair(model, clicks, rank=64, beta=0)
    assert not np.allclose(fair.user_factors, model.user_factors, atol=1e-3)
    for user in model.user_ids[:20]:
        assert list(dict(fair.top_k(user))) == list(dict(model.top_k(user)))


def test_a_model_that_has_seen_the_held_out_ratings_is_found_out():
    seen = als(all_ratings(data()))
    assert seems_seen(data().for_training(), seen)
    assert not seems_seen(data().for_training(), unfair())
    assert "probably seen them" in " ".join(Given.read(ModelFiles(seen), data(), DataOptions()).notes)


@pytest.mark.parametrize("with_ratings", [False, True])
def test_ids_that_are_off_by_one_are_refused(with_ratings):
    shifted = replace(unfair(), user_ids=(unfair().user_ids.astype(int) - 1).astype(str))
    with pytest.raises(InputError, match="shifted"):
        faircf.repair(shifted, data()) if with_ratings else faircf.repair(shifted, users=labels())


@dataclass(frozen=True)
class MovesItems(Method):
    def afterwards(self, model, context):
        return replace(model, item_factors=2 * model.item_factors)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ({"method": "faircf-lists"}, "needs the item vectors and the ratings"),
        ({"method": "none"}, "repairs nothing"),
        ({"method": f"{__name__}:MovesItems"}, "cannot repair"),
        ({"rank": 0}, "at least 1"),
        ({"bta": 1}, "no hyperparameter bta"),
    ],
)
def test_bad_requests_name_their_cause(flags, says):
    with pytest.raises(InputError, match=says):
        faircf.repair(unfair(), users=labels(), **flags)
