"""Embeddings made elsewhere, in the forms that people save them."""

import numpy as np
import pandas as pd
import pytest

from faircf.audit import audit_embeddings, evaluate
from faircf.data import load_data, save_split
from faircf.errors import InputError
from faircf.recommender import Recommender
from tests.tiny import write_tiny


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("foreign")


@pytest.fixture(scope="module")
def files(folder):
    return dict(zip(("ratings", "users"), write_tiny(folder), strict=True))


@pytest.fixture(scope="module")
def split(files, folder):
    split = load_data(**files, split_seed=5)
    save_split(split, folder / "saved")
    return split


@pytest.fixture(scope="module")
def model(split):
    rng = np.random.default_rng(0)
    users, items = rng.normal(size=(split.n_users, 4)), rng.normal(size=(split.n_items, 4))
    users[:, 0] += 2 * split.protected[0].codes
    users, items = users.round(4), items.round(4)
    return Recommender(
        split.user_ids, split.item_ids, users[:, :3], items[:, :3], users[:, 3], items[:, 3], 3.5, (1, 5)
    )


@pytest.fixture(scope="module")
def expected(model, split):
    metrics = evaluate(model, split).metrics
    assert metrics["auc"] > 0.85
    return metrics


def table(model, kind="user"):
    """With the rows shuffled."""
    ids, factors, bias = (getattr(model, f"{kind}_{part}") for part in ("ids", "factors", "bias"))
    frame = pd.DataFrame(factors).add_prefix("f").assign(bias=bias)
    frame.insert(0, kind, ids)
    return frame.sample(frac=1, random_state=0)


def as_lists(frame):
    return frame[["user", "bias"]].assign(embedding=frame[["f0", "f1", "f2"]].to_numpy().tolist())


WRITERS = {
    "plain.csv": lambda frame, path: frame.to_csv(path, index=False),
    "indexed.csv": lambda frame, path: frame.to_csv(path),
    "german.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "headerless.tsv": lambda frame, path: frame.to_csv(path, index=False, header=False, sep="\t"),
    "unnamed.csv": lambda frame, path: pd.DataFrame(frame.iloc[:, 1:].values, frame.user.values).to_csv(path),
    "labelled.csv": lambda frame, path: frame.assign(gender=1).to_csv(path, index=False),
    "columns.parquet": lambda frame, path: frame.to_parquet(path),
    "lists.parquet": lambda frame, path: as_lists(frame).to_parquet(path),
    "users.npz": lambda frame, path: np.savez(
        path, user_ids=np.array(frame.user, dtype=str), user_factors=frame.iloc[:, 1:].values
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_user_vectors_alone_give_the_same_auc_in_any_form(name, model, files, expected, tmp_path):
    WRITERS[name](table(model), tmp_path / name)
    audit = audit_embeddings(tmp_path / name, users=files["users"], quick=True)
    assert audit.metrics["auc"] == expected["auc"]
    assert audit.metrics["raw_auc_mlp_gender"] == expected["raw_auc_mlp_gender"]
    assert "rmse" not in audit.metrics
    assert any("were not audited" in note for note in audit.details["notes"])


def test_the_ways_in_grow_with_what_is_given(model, files):
    def ways(**given):
        audit = audit_embeddings(table(model), skip="unprotected,auc_5pct_labels", **given)
        return {one["way"] for one in audit.details["verdicts"]}

    assert ways(users=files["users"], hide_labels=0.4) == {"auc", "auc_20pct_labels", "auc_hidden"}
    assert ways(**files) == {"auc", "auc_20pct_labels", "auc_histories"}


def test_two_tables_and_a_split_give_the_whole_audit(model, files, folder, expected):
    tables = {"embeddings": table(model), "item_embeddings": table(model, "item"), "mu": 3.5, "quick": True}
    saved = folder / "saved" / "split.parquet"
    pd.read_parquet(saved).to_csv(folder / "parts.csv", index=False)
    for data in (
        {"split": saved},
        {"split": saved, "users": folder / "saved" / "users.parquet"},
        {"split": folder / "parts.csv", "users": files["users"]},
        {"split": folder / "parts.csv", **files},
        {"split_seed": 5, **files},
    ):
        audit = audit_embeddings(**tables, **data)
        assert audit.metrics == expected
        assert any("--split" in note for note in audit.details["notes"]) == ("split" not in data)


def test_a_saved_user_table_keeps_its_hidden_users(model, files, tmp_path):
    split = load_data(**files, hide_labels=0.3)
    save_split(split, tmp_path)
    model.save(tmp_path / "embeddings.npz")
    given = {"split": tmp_path / "split.parquet", "users": tmp_path / "users.parquet"}
    audit = audit_embeddings(tmp_path / "embeddings.npz", quick=True, extra=["auc_hidden"], **given)
    assert audit.metrics == evaluate(model, split, extra=["auc_hidden"]).metrics


def test_users_and_items_without_a_vector_are_left_out_and_counted(model, split):
    users, items = table(model)[10:], table(model, "item")[3:]
    stranger = users[:1].assign(user="nobody")
    audit = audit_embeddings(pd.concat([users, stranger]), item_embeddings=items, split=split, quick=True)
    notes = " ".join(audit.details["notes"])
    assert f"10 of the data's {split.n_users} users have no vector" in notes
    assert f"3 of the data's {split.n_items} items have no vector" in notes
    assert "1 of 291 user vectors" in notes
    assert "--mu" in notes
    assert audit.details["attacks"]["auc"]["gender"]["scored"] == split.n_users - 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.assign(user="x" + frame.user), "No user id is in both"),
        (lambda frame: pd.concat([frame, frame[:1]]), "2 vectors for user"),
        (
            lambda frame: frame.assign(f1=frame.f1.mask(frame.user == "u7")),
            "user 'u7' has a value that is missing",
        ),
        (lambda frame: frame.assign(f1="text"), "'text' in the column 'f1' is not a number"),
        (lambda frame: frame[["user"]], "holds no vectors"),
        (lambda frame: frame[:0], "holds no vectors"),
        (lambda frame: frame.drop(columns="f2"), "2 dimensions, and the item vectors 3"),
        (lambda frame: frame[:6], "two groups of at least 5"),
        (lambda frame: as_lists(frame[:2]).assign(embedding=[[1.0], [1.0, 2.0]]), "has 2 numbers"),
        (lambda frame: as_lists(frame[:1]).assign(embedding=[[0.0] * 3000]), "the limit is 2,048"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(change, message, model, split):
    with pytest.raises(InputError, match=message):
        audit_embeddings(change(table(model)), item_embeddings=table(model, "item"), split=split, quick=True)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"vectors": np.ones((2, 2))}, r"which user each row is.*keys are: vectors \(2, 2\)"),
        ({"user_ids": np.array(["a", None]), "user_factors": np.ones((2, 2))}, "pickle"),
        ({"user_ids": np.arange(3), "user_factors": np.ones((2, 2))}, "one vector and one bias"),
        ({"user_ids": np.arange(1), "user_factors": np.array([["a"]])}, "no numbers"),
        ({"format_version": 99}, "upgrade"),
    ],
)
def test_a_bad_npz_is_refused_with_its_cause(arrays, message, split, tmp_path):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=message):
        audit_embeddings(tmp_path / "bad.npz", split=split)


def test_one_long_id_is_refused_before_all_take_its_room(model, split):
    frame = pd.DataFrame({"user": [*model.user_ids[:-1], "x" * 20_000], "f0": model.user_bias})
    with pytest.raises(InputError, match=f"position {len(frame) - 1}: 'xxx.*limit of 256 characters"):
        audit_embeddings(frame, split=split)


def test_labels_are_required(model):
    with pytest.raises(InputError, match="--users"):
        audit_embeddings(model)
