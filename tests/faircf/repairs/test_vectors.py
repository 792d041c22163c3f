"""A repair of vectors as a fitted function. The model is plain ALS, and a third of its users are new."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch

import faircf
from faircf import InputError
from faircf.audit import attack_auc
from faircf.data import generate
from faircf.data.reindex import part_of_split
from faircf.methods.erasing import fit_eraser
from faircf.metrics.accuracy import predictions, rmse
from faircf.pipeline.model_options import MethodOptions
from faircf.pipeline.vector_repair import fit_vector_repair, histories_in
from faircf.recommender import part_of_model
from tests.foreign import als
from tests.processes import ROOT


@cache
def users(kind):
    """The model and the data of the "known" or the "new" users."""
    if kind == "all":
        split = generate(2400, 200, 96_000)
        return als(split), split
    model, split = users("all")
    rows = np.flatnonzero((np.arange(split.n_users) % 3 == 0) == (kind == "new"))
    return part_of_model(model, rows), part_of_split(split, rows, np.arange(split.n_items))


def with_unequal_spread():
    model, split = users("all")
    vectors = np.random.default_rng(0).normal(size=model.user_factors.shape)
    vectors[:, 0] *= np.where(split.protected[0].codes == 0, 2.5, 0.5)  # so no linear erasure helps
    return replace(model, user_factors=vectors)


def labels(split):
    return pd.DataFrame({"user": split.user_ids, "gender": np.array(["F", "M"])[split.protected[0].codes]})


def request(count=None):
    model, split = users("new")
    histories = [items.tolist() for items in histories_in(split, held_out=True)]
    return model.user_ids[:count].tolist(), model.user_factors[:count], histories[:count]


def ratings_of(ids, histories):
    return pd.DataFrame({"user": ids, "item": histories, "rating": 3.0}).explode("item")


def quickly_fitted(model, split):
    return fit_vector_repair(model, split, True, None, 1.0, MethodOptions(rounds=5))


def padded(repair, histories):
    rows = [torch.tensor(repair.rows_of_items(items)) for items in histories]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    file = tmp_path_factory.mktemp("repair") / "repair.npz"
    faircf.repair(*users("known"), save=file, rounds=120)
    return file


@pytest.fixture(scope="module")
def repair(file):
    return faircf.load_repair(file)


def test_new_users_lose_the_leak_and_keep_their_accuracy_as_it_states(repair):
    model, split = users("new")
    fair = replace(model, user_factors=repair.apply(*request()))
    before, after = (attack_auc(each.user_factors, split.protected[0]) for each in (model, fair))
    assert after < 0.58 < 0.75 < before
    assert (repair.metrics["before"]["auc"], repair.metrics["auc"]) == pytest.approx(
        (before, after), abs=0.06
    )
    errors = [
        rmse(predictions(each, split, split.valid), split.valid, split.n_users) for each in (model, fair)
    ]
    assert errors[1].value < 1.06 * errors[0].value


def test_a_difference_in_spread_is_hidden_from_users_it_never_saw():
    model, split = with_unequal_spread(), users("all")[1]
    gender, is_new, vectors = split.protected[0], np.arange(split.n_users) % 2 == 0, model.user_factors
    data = replace(split, hidden=is_new).for_training()
    histories = np.split(split.train.item, np.searchsorted(split.train.user, np.arange(1, split.n_users)))
    fair = fit_eraser(model, data, 8, rounds=150).erase(model.user_ids.tolist(), model.profiles, histories)
    assert attack_auc(vectors, gender.without(~is_new)) > 0.85
    assert attack_auc(fair, gender.without(~is_new)) < 0.65
    assert np.corrcoef(vectors[:, 2], fair[:, 2])[0, 1] > 0.8


def test_a_users_own_label_has_no_part_in_their_estimate():
    model, split = users("known")
    gender = split.protected[0]
    flipped = replace(gender, codes=np.append(1 - gender.codes[0], gender.codes[1:]))
    first, second = (
        quickly_fitted(model, replace(split, protected=(each,))).eraser.inputs(
            model.user_ids[:50].tolist(), model.profiles[:50], [np.arange(20)] * 50
        )
        for each in (gender, flipped)
    )
    assert second[0] == pytest.approx(first[0], abs=1e-6)
    assert second != pytest.approx(first, abs=1e-6)


def test_a_user_gets_one_answer_whatever_the_batch_repeats_or_unknown_items(repair):
    ids, vectors, histories = request(20)
    alone = repair.apply(ids[7:8], vectors[7:8], [[*histories[7][::-1], histories[7][0], "unknown"]])
    assert alone[0] == pytest.approx(repair.apply(ids, vectors, histories)[7], abs=1e-6)
    assert not repair.apply(["placeholder"], 0 * vectors[:1], [[]]).any()
    assert repair.apply([], vectors[:0], []).shape == (0, 8)


@pytest.mark.parametrize("kind", ["ratings", "biases", "clicks"])
def test_the_module_gives_the_same_vectors_and_passes_gradients(repair, kind):
    (model, split), (ids, vectors, histories) = users("known"), request(40)
    if kind == "biases":
        repair = quickly_fitted(replace(model, user_bias=model.user_factors[:, 0] ** 2), split)
        vectors = np.column_stack([vectors, vectors[:, 0] ** 2])
    if kind == "clicks":
        repair = quickly_fitted(
            replace(model, item_bias=0 * model.item_bias), replace(split, feedback="implicit")
        )
        assert repair.apply(ids, 3 * vectors, histories) == pytest.approx(
            repair.apply(ids, vectors, histories), abs=1e-5
        )
    vectors = np.vstack([vectors[:-1], 0 * vectors[0]])
    histories = [[], 2 * histories[1], ["unknown", *histories[2]], *histories[3:]]
    module, tensor = repair.to_torch(), torch.tensor(vectors, dtype=torch.float32, requires_grad=True)
    fair = module(ids, tensor, padded(repair, histories))
    assert fair.detach().numpy() == pytest.approx(repair.apply(ids, vectors, histories), abs=1e-4)
    assert torch.autograd.grad(fair.sum(), tensor)[0].isfinite().all()
    assert not list(module.parameters())


def test_it_loads_and_applies_with_numpy_alone(file, repair):
    ids, vectors, histories = request(3)
    program = """
import json, sys
sys.modules.update(dict.fromkeys(["pandas", "scipy", "torch", "numba", "sklearn", "pyarrow"]))
import faircf
print(faircf.load_repair(sys.argv[1]).apply(*json.loads(sys.argv[2])).tolist())
"""
    words = [sys.executable, "-c", program, file, json.dumps([ids, vectors.tolist(), histories])]
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == repair.apply(ids, vectors, histories).tolist()


def test_a_stored_repair_gives_what_it_gave():
    stored = faircf.load_repair(ROOT / "tests/fixtures/vector-repair-1.npz")
    fair = stored.apply(["new"], [[0.5, -1.0, 0.25]], [stored.item_ids[:4]])
    assert fair[0] == pytest.approx([0.386093, -0.927489, 0.316316], abs=1e-5)


def test_loading_repairs_a_model_by_its_ratings_with_no_labels(file, repair):
    (model, split), (ids, _, histories) = users("new"), request()
    for fair in (
        faircf.repair(model, load=file, ratings=ratings_of(ids, histories)),
        faircf.repair(model, split, load=file),
    ):
        assert fair.user_factors == pytest.approx(repair.apply(*request()), abs=1e-6)
        assert (fair.item_factors.tobytes(), fair.mu) == (model.item_factors.tobytes(), model.mu)
    with pytest.warns(UserWarning, match=r"1 user\(s\) have no history"):
        faircf.repair(model, load=file, ratings=ratings_of(ids[1:], histories[1:]))


@pytest.mark.parametrize("with_items", [False, True])
def test_without_ratings_it_needs_no_history(tmp_path, with_items):
    (model, split), (ids, vectors, _) = users("known"), request()
    given = (
        model if with_items else pd.DataFrame({"user": model.user_ids, "vector": list(model.user_factors)})
    )
    fair = faircf.repair(given, users=labels(split), save=tmp_path / "repair.npz", rounds=60)
    assert faircf.repair(given, load=tmp_path / "repair.npz").user_factors == pytest.approx(fair.user_factors)
    new = faircf.load_repair(tmp_path / "repair.npz").apply(ids, vectors)
    assert attack_auc(new, users("new")[1].protected[0]) < 0.6


def test_a_repair_that_fails_is_not_saved(tmp_path):
    with pytest.raises(InputError, match="Nothing was written"):
        faircf.repair(
            with_unequal_spread(),
            users=labels(users("all")[1]),
            save=tmp_path / "repair.npz",
            beta=0,
            rounds=1,
        )
    assert not list(tmp_path.iterdir())


def test_what_it_would_not_protect_is_refused(file, repair):
    (model, split), (ids, vectors, histories) = users("new"), request(2)
    ratings, retrained = ratings_of(ids, histories), als(split, seed=1)
    refusals = {
        "needs them too": lambda: repair.apply(ids, vectors),
        "2 users, but 1 histories": lambda: repair.apply(ids, vectors, histories[:1]),
        "list of item ids": lambda: repair.apply(ids, vectors, histories[0][:2]),
        "takes 8 columns": lambda: repair.apply(ids, vectors[:, :7], histories),
        "not finite": lambda: repair.apply(ids, vectors * np.nan, histories),
        "whole numbers": lambda: repair.to_torch()(ids, torch.tensor(vectors), torch.ones(2, 200)),
        "Pass --ratings": lambda: faircf.repair(model, load=file),
        "trained again": lambda: faircf.repair(retrained, load=file, ratings=ratings),
        "none of the rated items": lambda: faircf.repair(
            model, load=file, ratings=ratings.assign(item="x" + ratings.item)
        ),
        "its own method": lambda: faircf.repair(model, split, save=file, method="exchange"),
        "no settings": lambda: faircf.repair(model, split, load=file, rank=3),
    }
    for says, call in refusals.items():
        with pytest.raises(InputError, match=says):
            call()
