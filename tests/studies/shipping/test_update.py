import numpy as np
import pandas as pd

from faircf import Recommender
from tracking.store import Store


def served(study):
    return int(Store.at(study.out).client().get_model_version_by_alias("films", "champion").version)


def test_each_week_builds_on_what_is_served_and_stays_in_its_space(study, faircf, tmp_path):
    faircf("choose", "--trial", 2, "--max-auc", 0.99)
    last = Recommender.load(study.trial_folder(2) / "embeddings.npz")
    for version, user in enumerate(["ann", "bob"], 1):
        (tmp_path / "week.csv").write_text(f"user,item,rating\n{user},007,5\n{user},12,1\n")
        done = faircf("update", "films", "--ratings", tmp_path / "week.csv")
        assert (done["version"], served(study), done["broken"]) == (version, version, [])
        model = Recommender.load(done["embeddings"])
        new, old = model.item_factors, last.item_factors
        cosines = (new * old).sum(1) / np.linalg.norm(new, axis=1) / np.linalg.norm(old, axis=1)
        assert np.median(cosines) > (0.8 if version == 1 else 0.9)  # the first adds a quarter, from few
        last = model
    assert last.user_ids[-2:].tolist() == ["ann", "bob"]

    # Then one group loves everything and the other hates it.
    split, users = (pd.read_parquet(study.folder / f"{name}.parquet") for name in ("split", "users"))
    split["rating"] = np.where(split.merge(users, on="user", how="left").gender == "Mann's", 5, 1)
    split.drop(columns="part").to_parquet(tmp_path / "week.parquet")
    done = faircf("update", "films", "--ratings", tmp_path / "week.parquet", status=1)
    assert done["broken"][0] == f"auc {done['auc']:.4f} is above 0.9900"
    assert (done["version"], served(study)) == (None, 2)
    assert "the choice was made in: films" in faircf("update", done["name"], status=2)


def test_folded_in_users_answer_to_the_bounds_too(study, faircf):
    faircf("choose", "--trial", 2, "--min-ndcg", 0)
    free = faircf("update", "films")
    # A bound that the trained vectors meet, and the fold-ins do not.
    trained, folded = min(study.record(2).metrics["auc"], free["auc"]), free["fold_in"]["auc"]
    assert trained > folded
    faircf("choose", "--trial", 2, "--constraint", f"auc>={(trained + folded) / 2}")
    (broken,) = faircf("update", "films", status=1)["broken"]
    assert broken.startswith("for folded-in users, auc")
    assert served(study) == 1


def test_bad_requests_name_their_cause(study, faircf):
    assert "only there" in faircf("update", "films", "--embeddings", "new.npz", status=2)
    assert "--attribute does not go" in faircf("update", "films", "--attribute", "age", status=2)
    assert "cannot be an alias" in faircf("update", "films", "--alias", "latest", status=2)
    assert [folder.name for folder in study.folder.parent.iterdir()] == ["films"]
