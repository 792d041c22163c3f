import subprocess
import sys

import numpy as np
import pytest

from faircf import InputError, Recommender


@pytest.fixture
def model():
    users, items = np.array([[1.0, 2.0], [0.0, -1.0]]), np.array([[1.0, 0.0], [0.0, 1.0], [0.5, 0.25]])
    ids = np.array(["007", "7"]), np.array(["a", "b", "c"])
    return Recommender(*ids, users, items, np.array([0.5, 0.0]), np.array([0.0, -0.25, 0.0]), 3.0, (1.0, 5.0))


def test_scores_are_eq_7_by_id(model):
    assert model.score(["007", 7], ["b", "b"]).tolist() == [5.25, 1.75]


def test_top_k_breaks_ties_by_item_order_and_leaves_out_what_it_is_told(model):
    assert model.top_k("007", 2) == [("b", 5.25), ("a", 4.5)]
    assert model.top_k("007", 9, exclude=["b", "unknown"]) == [("a", 4.5), ("c", 4.5)]


def test_an_unknown_id_is_named(model):
    with pytest.raises(InputError, match="no user '07'"):
        model.top_k("07")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "upgrade faircf"),
        ({"user_bias": np.zeros(5)}, r"user_bias has shape \(5,\)"),
        ({"user_ids": np.array([{}, {}])}, "allow_pickle"),
        ({"mu": None}, "has no mu"),
    ],
)
def test_a_bad_file_is_refused(model, tmp_path, change, message):
    model.save(tmp_path / "good.npz")
    with np.load(tmp_path / "good.npz") as good:
        arrays = {name: value for name, value in {**good, **change}.items() if value is not None}
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=message):
        Recommender.load(tmp_path / "bad.npz")


def test_importing_the_package_loads_nothing_heavy():
    code = "import faircf, sys; print(*{'torch', 'numba', 'pandas', 'mlflow', 'optuna'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_the_recommenders_module_needs_no_import_of_its_own():
    code = "import faircf; assert faircf.recommender.Recommender is faircf.Recommender"
    subprocess.run([sys.executable, "-c", code], check=True)
