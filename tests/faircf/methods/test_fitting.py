from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from scipy import sparse

import faircf
from faircf import DivergedError, InputError
from faircf.audit import attack_auc
from faircf.bases import fit_base
from faircf.extend import Base, Method, Term, knob
from faircf.methods import METHODS, fit, hyperparameters, paper_setting, settle, starting_points
from faircf.methods.adversarial import pseudo_labels
from faircf.methods.kernel import squared_mmd
from faircf.methods.leace import erasure
from faircf.training import mini_batch
from faircf.training import sparse as operations


@pytest.fixture(scope="module")
def demo_base(demo):
    return fit_base(demo.for_training(), "pmf")


def leak(model, attribute):
    return attack_auc(np.column_stack([model.user_factors, model.user_bias]), attribute)


def test_pseudo_labels_are_the_shares_of_an_items_labelled_raters():
    pairs = sparse.csr_array([[1, 1, 0], [1, 0, 0], [1, 0, 0], [1, 1, 1]])
    items, shares = pseudo_labels(pairs, np.array([[1, 0], [0, 1], [0, 1], [0, 0]]))
    assert items.tolist() == [0, 1]
    np.testing.assert_allclose(shares, [[1 / 3, 2 / 3], [1, 0]])


@pytest.mark.parametrize(
    "setting", [{"gamma": 0}, {"d2_steps": 1}, {"d1_steps": 1}, {"weigh_by_rating": 1}, {"beta": 0.5}]
)
def test_each_setting_of_faircf_acts(split, base, setting):
    plain, changed = (fit(split.for_training(), base, "faircf", s, rounds=3) for s in ({}, setting))
    assert not np.allclose(plain.recommender.item_factors, changed.recommender.item_factors)


def test_no_item_classifier_is_gamma_zero(split, base):
    zero = fit(split.for_training(), base, "faircf", {"gamma": 0}, rounds=3).recommender
    nic = fit(split.for_training(), base, "faircf-nic", {}, rounds=3).recommender
    assert np.array_equal(zero.item_factors, nic.item_factors)


@pytest.mark.parametrize("method", ["faircf-lists", "kernel", "leace", "fairgo", "nips-pop"])
def test_hidden_labels_and_held_out_ratings_reach_nothing(split, base, method):
    hidden = np.arange(split.n_users) % 3 == 0
    gender = split.protected[0]
    scrambled = replace(
        split,
        protected=(replace(gender, codes=np.where(hidden, 1 - gender.codes, gender.codes)),),
        valid=replace(split.valid, value=6 - split.valid.value),
        test=replace(split.test, value=6 - split.test.value),
    )

    def vectors(data, hidden):
        return fit(
            replace(data, hidden=hidden).for_training(), base, method, {}, rounds=4
        ).recommender.user_factors

    assert np.array_equal(vectors(split, hidden), vectors(scrambled, hidden))
    assert not np.array_equal(vectors(split, split.hidden), vectors(scrambled, split.hidden))


def test_users_without_a_label_are_protected_by_default(demo, demo_base):
    hidden = np.arange(demo.n_users) % 5 < 2
    data, among_hidden = replace(demo, hidden=hidden).for_training(), demo.protected[0].without(~hidden)
    exposed = fit(data, demo_base, "faircf", {"beta": 0.5, "unlabelled": 0}).recommender
    protected = fit(data, demo_base, "faircf", {"beta": 0.5}).recommender
    assert leak(exposed, among_hidden) > 0.75
    assert leak(protected, among_hidden) < 0.65


def test_two_attributes_are_protected_at_once(demo, demo_base):
    both = replace(demo, protected=demo.protected + demo.unprotected[:1], unprotected=())
    fitted = fit(both.for_training(), demo_base, "faircf-nic", {})
    assert {"d1_loss_users_gender", "d1_loss_users_age"} <= set(fitted.curves)
    for attribute in both.protected:
        assert leak(demo_base.recommender, attribute) > 0.62
        assert leak(fitted.recommender, attribute) < 0.59


def test_the_gpus_path_trains_the_same_model_as_the_kernels(split, base, monkeypatch):
    def trained():
        fits = [
            fit(split.for_training(), base, "faircf", {"beta": 0.5}, rounds=5, seed=seed) for seed in range(9)
        ]
        losses = np.array([each.curves["loss"] for each in fits])
        return losses, np.array([each.recommender.user_factors for each in fits])

    fast = trained()
    monkeypatch.setattr(operations, "_WIDEST", -1)  # no width has a kernel
    portable = trained()
    np.testing.assert_allclose(portable[0][0], fast[0][0], atol=1e-4)
    losses, users = (np.abs(one - other).max(axis=(1, 2)) for one, other in zip(portable, fast, strict=True))
    # Now and then rounding puts a unit on the other side of its kink, and the two trainings part.
    assert 0 < np.median(np.maximum(losses, users)) < 1e-5


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("method", METHODS)
def test_a_gpu_is_as_accurate_as_the_cpu(split, method):
    cpu, gpu = (faircf.evaluate(faircf.train(split, method=method, device=d), split) for d in ("cpu", "cuda"))
    assert gpu.metrics["rmse"] == pytest.approx(cpu.metrics["rmse"], abs=0.02)


@pytest.mark.parametrize("method", ["faircf", "icml2019", "nips-non"])
def test_the_papers_recipe_learns(split, method):
    data = split.for_training()
    base = fit_base(data, "pmf", recipe="paper")
    curve = base.curves["valid_rmse"]
    assert faircf.evaluate(base.recommender, split).metrics["rmse"] == pytest.approx(min(v for _, v in curve))
    losses = fit(data, base, method, {}, recipe="paper", rounds=15).curves["accuracy_loss"]
    assert losses[-1][1] < 0.9 * losses[0][1]


def test_the_papers_recipe_stops_when_validation_settles():
    assert not mini_batch.has_settled([0.9] * (mini_batch.MIN_EPOCHS - 1))
    assert not mini_batch.has_settled(list(np.linspace(1.1, 0.9, 40)))
    assert mini_batch.has_settled([0.9, 0.901] * 20)


def test_the_kernel_penalty_estimates_the_exact_mmd():
    generator = torch.Generator().manual_seed(0)
    second = torch.arange(300) < 100
    z = torch.randn(300, 4, generator=generator) * (1 + second[:, None])
    kernel = torch.exp(-(torch.cdist(z, z) ** 2) / (2 * 0.7**2 * 4))
    signs = torch.where(second, 1 / 100, -1 / 200)
    labels = torch.stack([~second, second], 1).float()
    estimate = np.mean([squared_mmd(z, labels, 0.7, generator).item() for _ in range(100)])
    assert estimate == pytest.approx((signs @ kernel @ signs).item(), rel=0.05)


def test_leace_equalises_the_means_and_changes_nothing_else():
    rng = np.random.default_rng(0)
    labels = np.eye(3)[rng.integers(3, size=500)]
    x = rng.normal(size=(500, 6)) + labels @ rng.normal(size=(3, 6))
    x[:, 5] = 0
    change = erasure(x, labels, x)
    means = labels.T @ (x - change) / labels.sum(0)[:, None]
    np.testing.assert_allclose(means, np.tile(x.mean(0), (3, 1)), atol=1e-9)
    assert np.linalg.matrix_rank(change, 1e-6) == 2


@pytest.mark.parametrize("rounds", [1, 5])
def test_divergence_is_named(split, base, rounds):
    with pytest.raises(DivergedError, match="loss is"):
        fit(split.for_training(), base, "faircf", {"beta": 1e38}, rounds=rounds)


def test_a_study_starts_from_table_2_inside_the_search_range():
    first = starting_points("faircf", "ml1m", "lrgccf", ["gender"])[0]
    assert [first[name] for name in ("beta", "gamma", "d1_steps", "d2_steps")] == [10, 10, 10, 20]
    for dataset in ("ml100k", "ml1m", "lastfm360k"):
        for base in ("pmf", "lrgccf"):
            setting = paper_setting("faircf", dataset, base, ["gender"])
            assert all(
                k.low <= setting[name] <= k.high for name, k in hyperparameters("faircf", ["gender"]).items()
            )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "fair"}, "Unknown method 'fair'"),
        ({"base": "svd"}, "Unknown base 'svd'"),
        ({"method": "nowhere:Thing"}, "No module named 'nowhere'"),
        ({"method": "os:getcwd"}, "not a subclass"),
        ({"beta": -1}, "0 or more"),
        ({"beta": float("nan")}, "finite"),
        ({"beta": "much"}, "must be a number"),
        ({"d1_steps": 2.5}, "whole number"),
        ({"d1_steps": 10**9}, "at most"),
        ({"method": "leace", "beta": 1}, "leace has no hyperparameter beta"),
        ({"device": "tpu"}, "Unknown device"),
        ({"device": "cuda:99"}, "not there"),
        ({"recipe": "mine"}, "Unknown recipe"),
        ({"base": "pmf", "layer_attention": True}, "needs the base lrgccf"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(split, arguments, message):
    with pytest.raises(InputError, match=message):
        faircf.train(split, **arguments)


def test_each_attribute_has_its_own_settings():
    assert settle("nips-non", ["gender", "age"], {"beta_age": 2}) == {"beta": 0.1, "beta_age": 2.0}


@dataclass(frozen=True)
class EqualMeans(Method):
    beta: float = knob(1.0, 0.1, 10.0)

    def penalty(self, context):
        labels = context.graph.tensor(context.labels)
        means = (labels / labels.sum(0)).T
        return lambda served, progress: [Term("gap", self.beta, (means @ served.profiles).var(0).sum())]


class Bounded(Base):
    def forward(self, table):
        return table.tanh()


def test_a_method_and_a_base_of_ones_own(split):
    data = split.for_training()
    base = fit_base(data, f"{__name__}:Bounded")
    gaps = fit(data, base, f"{__name__}:EqualMeans", {"beta": 10}).curves["gap"]
    assert np.abs(base.recommender.user_factors).max() > 0.1
    assert gaps[-1][1] < gaps[0][1] / 10
