"""One model, saved in the ways that people save theirs, reads back the same."""

import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from safetensors.torch import save_file

from faircf.audit.model_files import ModelFiles
from faircf.data import DataOptions
from faircf.errors import InputError

# Eighths are exact in every float type, and in print.
P, Q = (
    np.arange(15, dtype=np.float32).reshape(5, 3) / 8 - 1,
    np.arange(12, dtype=np.float32).reshape(4, 3) / 8,
)
BIAS = np.arange(5, dtype=np.float32) / 8
USERS, ITEMS = ["30", "4", "1", "17", "9"], ["d", "c", "b", "a"]
ROWS = {name: row for row, name in sorted(enumerate(USERS), key=lambda pair: pair[1])}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("users.txt").write_text("\n".join(USERS))
    Path("items.txt").write_text("\n".join(ITEMS))
    np.save("p.npy", P)


def read(embeddings, notes=None, **flags):
    return ModelFiles(embeddings, **flags).read(DataOptions(), print if notes is None else notes.append)


def weights(dtype=torch.float32):
    named = {"user_embedding.weight": P, "item_embedding.weight": Q, "user_bias.weight": BIAS[:, None]}
    named |= {"global_bias": np.array([3.5]), "head.weight": np.ones((2, 3))}
    return {key: torch.tensor(value, dtype=dtype) for key, value in named.items()}


def checkpoint():
    moments = {"user_embedding.weight": torch.zeros(5, 3)}
    return {"epoch": 3, "state_dict": weights(), "optimizer_states": [moments], "note": "best"}


@pytest.mark.parametrize(
    "save",
    [
        lambda path: torch.save(weights(), path),
        lambda path: torch.save(weights(torch.float16), path, _use_new_zipfile_serialization=False),
        lambda path: torch.save(checkpoint(), path),
        lambda path: save_file(weights(torch.bfloat16), path),
        lambda path: (np.savez_compressed("m.npz", **weights()), Path("m.npz").rename(path)),
    ],
    ids=["state dict", "old torch", "checkpoint", "safetensors", "npz"],
)
def test_a_whole_model_is_told_by_content_and_its_arrays_by_name(save):
    save("model.bin")
    notes = []
    model = read("model.bin", notes, user_ids="users.txt", item_ids="items.txt")
    assert (model.users.ids.tolist(), model.items.ids.tolist(), model.mu) == (USERS, ITEMS, 3.5)
    assert np.array_equal(model.users.factors, P)
    assert np.array_equal(model.items.factors, Q)
    assert np.array_equal(model.users.bias, BIAS)
    assert "user_embedding.weight, with" in notes[0]


def test_flags_name_the_arrays_whose_names_do_not_say():
    tensors = {"net.U.weight": P, "net.V.weight": Q, "b": BIAS, "side": P + 1}
    torch.save({key: torch.tensor(value) for key, value in tensors.items()} | {"who": USERS}, "m.pt")
    with pytest.raises(InputError, match=r"--user-key. Its keys are: net.U.weight \(5, 3\), side \(5, 3\)"):
        read("m.pt")
    notes = []
    model = read("m.pt", notes, user_key="U", item_key="net.V", user_bias="b", user_ids="who", first_id=1)
    assert (model.users.ids.tolist(), model.items.ids.tolist()) == (USERS, ["1", "2", "3", "4"])
    assert np.array_equal(model.users.bias, BIAS)
    assert np.array_equal(model.items.factors, Q)
    assert "m.pt: not read, although each user has a row in them: side." in notes


def test_a_file_for_each_array():
    np.save("q.npy", Q)
    np.save("b.npy", BIAS[:, None])
    model = read("p.npy", item_embeddings="q.npy", user_bias="b.npy", first_id=0, mu=2)
    assert (model.users.ids.tolist(), model.mu) == (list("01234"), 2)
    assert np.array_equal(model.users.bias, BIAS)
    assert np.array_equal(model.items.factors, Q)
    assert read("p.npy", first_id=0).items is None


def test_items_without_ids_are_left_unread_and_that_is_said():
    np.savez("m.npz", user_factors=P, item_factors=Q, settings=np.array({"a": 1}))
    notes = []
    assert read("m.npz", notes, user_ids="users.txt").items is None
    assert "--item-ids" in notes[0]


ID_FILES = {
    "heading.csv": lambda path: pd.DataFrame({"user_id": USERS}).to_csv(path, index=False),
    "odd heading.csv": lambda path: pd.DataFrame({"login": USERS}).to_csv(path, index=False),
    "series.csv": lambda path: pd.Series(USERS).to_csv(path),
    "bare series.csv": lambda path: pd.Series(USERS).to_csv(path, index=False),
    "mapping.csv": lambda path: pd.DataFrame({"user": ROWS.keys(), "user_idx": ROWS.values()}).to_csv(path),
    "pairs.tsv": lambda path: pd.Series(ROWS).to_csv(path, sep="\t", header=False),
    "lightgcn.txt": lambda path: Path(path).write_text(
        "org_id remap_id\n" + "".join(f"{name} {row}\n" for name, row in ROWS.items())
    ),
    "labels.parquet": lambda path: pd.DataFrame({"gender": "F", "user": USERS}).to_parquet(path),
    "list.json": lambda path: Path(path).write_text(json.dumps(list(map(int, USERS)))),
    "to rows.json": lambda path: Path(path).write_text(json.dumps(ROWS)),
    "from rows.json": lambda path: Path(path).write_text(json.dumps({row: id for id, row in ROWS.items()})),
    "floats.npy": lambda path: np.save(path, np.array(USERS, float)),
    "bytes.npy": lambda path: np.save(path, np.array(USERS, bytes)),
    "savetxt.txt": lambda path: np.savetxt(path, np.array(USERS, int)),
}


@pytest.mark.parametrize("name", ID_FILES)
def test_each_row_gets_its_id(name):
    ID_FILES[name](name)
    assert read("p.npy", user_ids=name).users.ids.tolist() == USERS


def lists(cells):
    return pd.DataFrame({"user": USERS, "vector": cells})


def spark_vectors():
    dense = [{"type": 1, "size": None, "indices": None, "values": row} for row in P.tolist()]
    dense[2] = {"type": 0, "size": 3, "indices": [0, 1], "values": P[2, :2].tolist()}
    return dense


def in_parts(path):
    Path(path).mkdir()
    for start in (0, 3):
        lists(list(P))[start : start + 3].to_parquet(f"{path}/part-{start}.snappy.parquet", index=False)


TABLES = {
    "parts": in_parts,
    "spark.parquet": lambda path: lists(spark_vectors()).to_parquet(path),
    "tensors.parquet": lambda path: pq.write_table(
        pa.table({"user": USERS, "vector": pa.FixedShapeTensorArray.from_numpy_ndarray(P)}), path
    ),
    "recbole.useremb": lambda path: Path(path).write_text(
        "uid:token\tuser_emb:float_seq\n"
        + "".join(f"{name}\t{' '.join(map(str, row))}\n" for name, row in zip(USERS, P, strict=True))
    ),
    "lists.csv": lambda path: lists(P.tolist()).to_csv(path, index=False),
    "arrays.csv": lambda path: lists(list(P)).to_csv(path, index=False),
    "pgvector.tsv": lambda path: lists([",".join(map(str, row)) for row in P]).to_csv(path, sep="\t"),
    "lists.parquet": lambda path: lists(list(P)).to_parquet(path),
    "titled.parquet": lambda path: (
        lists(list(P)).assign(title="Up (2009)", tags=[["new"]] * 5).to_parquet(path)
    ),
    "titled.csv": lambda path: lists(P.tolist()).assign(title="Toy Story").to_csv(path, index=False),
    "lists.jsonl": lambda path: lists(P.tolist()).to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_cell_may_hold_the_whole_vector(name):
    TABLES[name](name)
    users = read(name).users
    assert users.ids.tolist() == USERS
    assert np.array_equal(users.factors, P)


@pytest.mark.parametrize("ids", [range(1, 6), range(10, 0, -2), list(map(int, USERS)), USERS])
@pytest.mark.parametrize("name", [None, "user"])
def test_the_index_of_a_frame_gives_the_ids(ids, name):
    frame = pd.DataFrame(P, pd.Index(ids, name=name)).add_prefix("f")
    frame.to_parquet("t.parquet")
    for users in (read(frame).users, read("t.parquet").users):
        assert users.ids.tolist() == list(map(str, ids))
        assert np.array_equal(users.factors, P)


@pytest.mark.parametrize(
    "header", [[0, 1, 2], [1, 2, 3], [0.0, 1.0, 2.0], ["0E+00", 1, 2], [3, 5, 8], ["x0", "x1", "x2"]]
)
def test_a_numbered_header_is_no_vector_and_a_coordinate_is_no_id(header):
    pd.DataFrame(P, columns=header).to_csv("t.csv", index=False)
    assert np.array_equal(read("t.csv", first_id=0).users.factors, P)
    with pytest.raises(InputError, match="does not say which user each row is"):
        read("t.csv")


@pytest.mark.parametrize("names", [["vector_2", "vector_1", "vector_0"], ["v10", "v9", "v8"], [2, 1, 0]])
def test_numbered_columns_are_read_in_the_order_of_their_numbers(names):
    pd.DataFrame(P[:, ::-1], columns=names).to_csv("t.csv", index=False)
    assert np.array_equal(read("t.csv", first_id=0).users.factors, P)


def test_missing_vectors_are_refused_with_a_way_on():
    np.save("nan.npy", np.vstack([np.full(3, np.nan), P[1:]]))
    lists([None, *P[1:].tolist()]).to_parquet("null.parquet")
    lists([None, *P[1:].tolist()]).to_csv("empty.csv", index=False)
    for path in ("nan.npy", "null.parquet", "empty.csv"):
        with pytest.raises(InputError, match="--missing-values zero"):
            read(path, first_id=0)
        notes = []
        users = read(path, notes, first_id=0, missing_values="zero").users
        assert np.array_equal(users.factors, np.vstack([np.zeros(3), P[1:]]))
        assert "1 of 5 user vectors have missing values" in notes[-1]


def test_flags_name_a_tables_columns_and_ids():
    lists(list(P)).assign(name="Ann", offset=BIAS).to_parquet("t.parquet")
    users = read("t.parquet", user_key="vector", user_bias="offset").users
    assert np.array_equal(np.column_stack([users.factors, users.bias]), np.column_stack([P, BIAS]))
    np.savetxt("p.txt", P)
    for flags in ({"user_ids": "users.txt"}, {"first_id": 0}):
        assert np.array_equal(read("p.txt", **flags).users.factors, P)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("name", "save", "advice"),
    [
        ("m.pkl", lambda path: Path(path).write_bytes(pickle.dumps(Trap(), 0)), "numpy.savez"),
        ("model", lambda path: Path(path).write_bytes(pickle.dumps(Trap())), "numpy.savez"),
        ("m.joblib", lambda path: joblib.dump(Trap(), path, compress=3), "numpy.savez"),
        ("m.pt", lambda path: torch.save({"user": torch.ones(5, 3), "config": Trap()}, path), "state_dict"),
        ("m.npy", lambda path: np.save(path, np.array([Trap()])), "numpy.stack"),
        ("m.npz", lambda path: np.savez(path, user_factors=P, user_ids=np.array([Trap()])), "dtype=str"),
    ],
)
def test_no_pickle_is_run_and_the_message_says_what_to_do(name, save, advice):
    save(name)
    with pytest.raises(InputError, match=f"pickle.*{advice}"):
        read(name, first_id=0)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "save",
    [torch.save, save_file, lambda arrays, path: np.savez(path, **arrays), lambda _, path: np.save(path, P)],
    ids=["pt", "safetensors", "npz", "npy"],
)
def test_a_file_that_was_cut_short_is_bad_input(save, request):
    path = Path(f"m.{request.node.callspec.id}")
    save(weights(), path)
    whole = path.read_bytes()
    for length in (0, 3, 12, len(whole) // 2, len(whole) - 30):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="Cannot read"):
            read(path, first_id=0)


@pytest.mark.parametrize(
    ("embeddings", "flags", "cause"),
    [
        ("p.npy", {}, "--user-ids FILE, or --first-id 0"),
        ("p.npy", {"user_ids": "items.txt"}, "4 ids, for 5 user vectors. If the first row is padding"),
        ("p.npy", {"user_ids": "absent.txt"}, "no array absent.txt, and there is no such file"),
        ("p.npy", {"user_ids": "either.json"}, "ids to rows or rows to ids"),
        ("p.npy", {"user_ids": "from one.csv"}, "'row' does not count the rows from 0"),
        ("p.npy", {"user_ids": USERS}, "Recommender.from_arrays"),
        ("p.npy", {"first_id": 0, "item_ids": "items.txt"}, "--item-embeddings"),
        ("p.npy", {"first_id": 0, "user_bias": "users.txt"}, "not a file of one array"),
        ("two.npz", {"first_id": 0}, "user_mf and user_mlp, and either could be meant"),
        ("two.npz", {"user_key": "users"}, r"no array users. Its keys are: user_mf \(5, 3\)"),
        ("cut.csv", {}, "Print the vectors in full"),
        ("cut.csv", {"user_ids": "users.txt"}, "has its own ids"),
    ],
)
def test_what_is_unclear_is_refused_with_the_way_on(embeddings, flags, cause):
    np.savez("two.npz", user_mf=P, user_mlp=P)
    Path("either.json").write_text(json.dumps({0: 1, 1: 2, 2: 0, 3: 3, 4: 4}))
    pd.DataFrame({"user": USERS, "row": [2, 1, 3, 4, 5]}).to_csv("from one.csv", index=False)
    lists(list(np.ones((5, 1001)))).to_csv("cut.csv", index=False)
    with pytest.raises(InputError, match=cause):
        read(embeddings, **flags)
