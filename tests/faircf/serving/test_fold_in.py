from dataclasses import replace

import numpy as np
import pytest

import faircf
from faircf.audit.leakage.attack import attack_auc
from faircf.data import generate
from faircf.serving.bundle import bundle
from faircf.serving.fold_in import prepare_fold_in
from faircf.serving.fold_in_network import fit_network
from faircf.serving.model import ServedModel
from faircf.serving.rated import Rated


@pytest.fixture(scope="module")
def folded():
    """The synthetic data, an unfair model of it with a fold-in, and that fold-in's audit."""
    split = generate(1200, 200, 48_000, seed=1)
    model = faircf.train(split, base="pmf", method="none")
    (fold_in, _), figures = prepare_fold_in(model, split)
    return split, replace(bundle(model, Rated.of(split)), fold_in=fold_in), figures


def history(split, user):
    own = split.train.user == user
    return dict(
        zip(split.item_ids[split.train.item[own]].tolist(), split.train.value[own].tolist(), strict=True)
    )


def test_a_plain_fold_in_leaks_and_the_erasure_lessens_it(folded):
    figures = folded[2]
    assert figures["plain_auc"] > 0.75
    assert figures["auc"] < figures["plain_auc"] - 0.1


def test_the_served_fold_in_leaves_the_groups_the_same_mean_scores(folded):
    split, model, _ = folded
    codes, items = split.protected[0].codes, split.item_ids[:20].tolist()
    ratings = {f"new {user}": history(split, user) for user in range(split.n_users)}

    def gap(served):
        scores = served.score(np.repeat(list(ratings), 20), items * len(ratings), ratings).score.reshape(
            -1, 20
        )
        return np.abs(scores[codes == 0].mean(axis=0) - scores[codes == 1].mean(axis=0)).max()

    assert gap(replace(model, fold_in=replace(model.fold_in, erasure=0 * model.fold_in.erasure))) > 0.1
    assert gap(model) < 1e-6


def test_a_fold_in_predicts_held_out_ratings_better_than_the_fallback(folded):
    split, model, _ = folded
    users, items = [f"new {user}" for user in split.valid.user], split.item_ids[split.valid.item].tolist()
    ratings = {f"new {user}": history(split, user) for user in range(split.n_users)}
    with_ratings, without = (
        model.score(users, items, given).score - split.valid.value for given in (ratings, {})
    )
    assert np.mean(with_ratings**2) < 0.85 * np.mean(without**2)


def test_further_ratings_do_not_move_a_trained_user(folded):
    split, model, _ = folded
    user = str(split.user_ids[0])
    (before,) = model.recommend([user], 5)
    (after,) = model.recommend([user], 4, {user: {before.item[0]: 1.0}})
    assert after.item.tolist() == before.item[1:].tolist()
    assert after.score.tolist() == before.score[1:].tolist()


def test_a_saved_model_answers_the_same(folded, tmp_path):
    split, model, _ = folded
    model.save(tmp_path / "served.npz")
    request = [str(split.user_ids[0]), "new", "unknown"], 5, {"new": history(split, 1)}
    first, second = (
        next(each.recommend(*request)) for each in (model, ServedModel.load(tmp_path / "served.npz"))
    )
    assert first.source[::5].tolist() == ["trained", "folded_in", "fallback"]
    assert [column.tolist() for column in first] == [column.tolist() for column in second]


def test_the_bend_hides_a_difference_in_spread_from_users_it_never_saw(folded):
    gender = generate(2000, 30, 8000).protected[0]
    z = np.random.default_rng(0).normal(size=(2000, 3))
    z[:, 0] *= np.where(gender.codes == 0, 2.5, 0.5)  # the means agree, so no linear erasure helps
    taught = np.arange(2000) < 1000
    bend = fit_network(z[taught], [np.eye(2)[gender.codes[taught]]], np.zeros((3, 3)), 0.01 * np.eye(3), 0)
    bent = replace(folded[1].fold_in, bend_in=bend[0], bend_out=bend[1]).bent(z)
    assert attack_auc(z, gender.without(taught)) > 0.85
    assert attack_auc(bent, gender.without(taught)) < 0.72
    assert np.corrcoef(z[:, 2], bent[:, 2])[0, 1] > 0.9


def test_a_file_of_format_1_has_no_bend_and_folds_in_as_it_did(folded, tmp_path):
    model = folded[1]
    model.save(tmp_path / "served.npz")
    with np.load(tmp_path / "served.npz") as stored:
        arrays = {name: array for name, array in stored.items() if "bend" not in name}
    np.savez(tmp_path / "old.npz", **arrays | {"format_version": 1})
    old, z = ServedModel.load(tmp_path / "old.npz").fold_in, np.ones(len(model.fold_in.axes))
    assert old.profiles(z) == pytest.approx(
        old.centre + (z - (z - old.erasure_centre) @ old.erasure) @ old.axes
    )
    assert old.profiles(z) != pytest.approx(model.fold_in.profiles(z))
