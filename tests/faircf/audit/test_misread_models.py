"""However the files of a leaking model are mixed up, the gate does not pass."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.linalg import svds

from faircf import load_data, repair, train
from faircf.audit import audit_embeddings, check_bounds
from faircf.audit.model_files import ModelFiles
from faircf.audit.recorder import Recorder
from faircf.audit.served_checks import check_served
from faircf.data import DataOptions
from faircf.errors import InputError
from faircf.metrics.accuracy import pairs
from tests.tiny import numbered_frames

FAULTS = ("vector ids", "rating ids", "label ids", "swap", "transpose", "columns", "header", "no header")


class Files:
    """A leaking model with its data. Users and items are numbered from `first`."""

    def __init__(self, users, items, first):
        ratings, labels = numbered_frames(users, items, 20 * users)
        self.ratings = ratings[["user", "item"]] + first - 1
        self.labels = labels[["user", "gender"]].assign(user=labels.user + first - 1)
        clicks = sparse.csr_array(
            (np.ones(len(ratings)), (ratings.user - 1, ratings.item - 1)), (users, items)
        )
        left, spread, right = svds(clicks, 4, random_state=0)
        self.users, self.items = left * spread, right.T
        self.users[:, 0] += 3 * self.users[:, 0].std() * (labels.gender == "F").to_numpy()
        self.first_id, self.header = first, None

    def mix_up(self, fault, rng):
        step = 1 if self.first_id == 0 else int(rng.choice([-1, 1]))
        if fault == "vector ids":
            self.first_id += step
        elif fault == "rating ids":
            self.ratings["user"] += step
        elif fault == "label ids":
            self.labels["user"] += step
        elif fault == "swap":
            self.users, self.items = self.items, self.users
        elif fault == "transpose":
            self.users, self.items = self.users.T, self.items.T
        elif fault == "columns":
            self.ratings = self.ratings.set_axis(["item", "user"], axis=1)
        else:
            self.header = fault == "header" and int(rng.integers(2)) + 1

    def outcome(self, folder, with_ratings):
        given = {"embeddings": folder / "model.npz"}
        np.savez(given["embeddings"], user_factors=self.users, item_factors=self.items)
        if self.header is not None:
            given = {"embeddings": folder / "users.csv", "item_embeddings": folder / "items.csv"}
            for path, vectors in zip(given.values(), (self.users, self.items), strict=True):
                names = np.arange(vectors.shape[1]) + self.header - 1
                pd.DataFrame(vectors, columns=names).to_csv(path, index=False, header=bool(self.header))
        if with_ratings:
            given |= {"ratings": self.ratings, "feedback": "implicit"}
        with suppress(InputError):
            audit = audit_embeddings(**given, users=self.labels, first_id=self.first_id, quick=True)
            return check_bounds(audit, max_auc=0.62).checks[0].outcome
        return "refused"


@pytest.mark.parametrize("seed", range(32))
def test_the_gate_never_passes(seed, tmp_path):
    rng = np.random.default_rng(seed)
    files = Files(400, int(rng.choice([250, 400, 520])), first=int(rng.integers(2)))
    faults = {FAULTS[seed % len(FAULTS)], *rng.choice(FAULTS, seed // 16)}
    for fault in sorted(faults):
        files.mix_up(fault, rng)
    outcome = files.outcome(tmp_path, with_ratings=seed // len(FAULTS) % 2)
    assert outcome == "broken" if faults <= {"header", "no header"} else outcome != "holds"


@pytest.mark.parametrize("with_ratings", [False, True])
@pytest.mark.parametrize("items", [250, 400])
def test_the_same_files_pass_once_the_labels_are_unrelated(items, with_ratings, tmp_path):
    files = Files(400, items, first=0)
    files.labels["gender"] = np.random.default_rng(0).permutation(files.labels.gender)
    assert files.outcome(tmp_path, with_ratings) == "holds"


@pytest.mark.parametrize("rows", [250, 520])
def test_item_vectors_given_alone_for_the_users_are_not_cleared(rows, tmp_path):
    files = Files(400, rows, first=0)
    np.save(path := tmp_path / "vectors.npy", files.items)
    audit = audit_embeddings(path, users=files.labels, first_id=0, quick=True)
    assert "rows may be items" in audit.details["doubts"][0]
    assert ("150 of the user table's 400 users have no vector" in str(audit.details["notes"])) == (rows < 400)


def state_dict(path, users, items, **more):
    np.savez(path, **{"user_embedding.weight": users, "item_embedding.weight": items}, **more)
    return path


def test_a_towers_table_is_not_cleared_or_repaired(tmp_path):
    files = Files(400, 250, first=0)
    layer = {"user_tower.0.weight": np.ones((4, 4))}
    path = state_dict(tmp_path / "model.npz", files.users, files.items, **layer)
    given = {"users": files.labels, "first_id": 0, "user_key": "user_embedding"}
    assert "not what is served" in audit_embeddings(path, quick=True, **given).details["doubts"][0]
    with pytest.raises(InputError, match="not what is served"):
        repair(path, **given)


@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_the_ratings_give_away_a_graph_models_first_layer(feedback, tmp_path):
    split = load_data("demo", feedback=feedback)
    model = train(split, base="lrgccf", method="none")
    links = sparse.block_array([[None, rated := pairs(split.train, split)], [rated.T, None]])
    links += sparse.eye_array(links.shape[0])
    scale = sparse.diags_array(links.sum(axis=1) ** -0.5)
    step, served = scale @ links @ scale, np.vstack([model.user_factors, model.item_factors])
    first = served.copy()
    for _ in range(30):  # solves served = (1 + step + step²) first
        first += 0.4 * (served - first - step @ (first + step @ first))
    rest = {name: getattr(model, name) for name in ("user_ids", "item_ids", "user_bias", "item_bias")}
    for table in (served, first):
        path = state_dict(tmp_path / "model.npz", *np.split(table, [split.n_users]), **rest)
        recorder = Recorder(seed=0, full=False)
        check_served(ModelFiles(path).read(DataOptions(), print), split, recorder)
        assert ("first layer" in str(recorder.details["doubts"])) == (table is first)
