"""One contract for every backbone, and what ProFairRec adds."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.news_speed import every_slot
from faircf._util.ragged import Ragged
from faircf.errors import DivergedError, InputError
from faircf.news import ProFairRec, Sizes, evaluate, fit, load_news
from faircf.news.batches import batches
from faircf.news.models.backbones import BACKBONES, FAIR_BACKBONES
from faircf.news.profairrec import orthogonality
from faircf.news.rankers import ModelRanker
from faircf.news.sizes import SIZES
from faircf.news.training import Trainer
from tests.news_cases import QUICK


def first_batch(trainer, split):
    return next(batches(split.behaviour.train, trainer.fair.features, QUICK, np.random.default_rng(0)))


def with_content(split, **changes):
    content = replace(split.catalogue.content, **changes)
    return replace(split, catalogue=replace(split.catalogue, content=content))


@pytest.mark.parametrize("backbone", BACKBONES)
def test_contract(backbone, small):
    ranker, valid = fit(small, backbone, None, QUICK).ranker, small.behaviour.valid
    scores = ranker.score_catalogue(valid)
    assert scores.shape == (len(valid), 200)
    assert ranker.score_shown(valid) == pytest.approx(
        scores[valid.shown.row_indices(), valid.shown.flat()], abs=1e-4
    )
    shortest = valid.history.lengths.argmin()
    alone = ranker.score_catalogue(valid[[shortest]])
    assert alone[0] == pytest.approx(scores[shortest], abs=1e-4), "padding changes a score"
    assert not np.allclose(ranker.score_catalogue(replace(valid, history=valid.history.last(1))), scores)
    nothing = Ragged.of_lengths(np.zeros(0, int), np.zeros(len(valid), int))
    assert np.isfinite(ranker.score_catalogue(replace(valid, history=nothing))).all()

    restored = ModelRanker.restore(small, backbone, QUICK, ranker.weights())
    assert (restored.score_catalogue(valid) == scores).all()
    # Training again without the held-out labels gives the very same model.
    blind = replace(small.behaviour, valid=valid[:0], test=valid[:0])
    again = fit(replace(small, behaviour=blind), backbone, None, QUICK).ranker
    assert again.score_catalogue(valid) == pytest.approx(scores, abs=1e-4)

    stored, last = ranker.recommender(), small.behaviour.test[-1:]
    assert (stored is None) == (backbone in ("npa", "dkn", "hifiark"))
    if stored:
        users, items = [small.behaviour.user_ids[last.user[0]]] * 200, small.catalogue.ids.tolist()
        assert stored.score(users, items) == pytest.approx(ranker.score_catalogue(last)[0], abs=1e-4)


@pytest.mark.parametrize(
    ("backbone", "reads"),
    [
        ("nrms", set()),
        ("naml", {"category", "abstract"}),
        ("lstur", {"category", "user"}),
        ("npa", {"user"}),
        ("kred", {"mentions", "neighbours"}),
        ("gru", set()),
        ("dkn", {"title_entities", "neighbours"}),
        ("hifiark", set()),
        ("gnewsrec", {"category"}),
    ],
)
def test_each_backbone_reads_what_its_paper_gives_it(backbone, reads, small):
    split = with_content(small, abstract=small.catalogue.content.title[::-1].copy())
    ranker, valid = fit(split, backbone, None, QUICK).ranker, split.behaviour.valid
    scores = ranker.score_catalogue(valid)
    changed = {"user": ranker.score_catalogue(replace(valid, user=np.roll(valid.user, 1)))}
    for name in ("title", "category", "abstract", "mentions", "title_entities", "neighbours"):
        other = with_content(split, **{name: np.roll(getattr(split.catalogue.content, name), 1, axis=0)})
        changed[name] = ModelRanker.restore(other, backbone, QUICK, ranker.weights()).score_catalogue(valid)
    assert {name for name, found in changed.items() if (found != scores).any()} == {"title", *reads}


@pytest.mark.parametrize("backbone", FAIR_BACKBONES)
def test_a_providers_id_does_not_change_the_served_score(backbone, small):
    moved = replace(small, catalogue=replace(small.catalogue, provider=(small.catalogue.provider + 1) % 12))
    ranker, valid = fit(small, backbone, ProFairRec(), QUICK).ranker, small.behaviour.valid
    served = ModelRanker.restore(moved, backbone, QUICK, ranker.weights())
    assert (served.score_catalogue(valid) == ranker.score_catalogue(valid)).all()

    def with_biased_half(split):
        torch.manual_seed(0)
        trainer = Trainer(split, backbone, ProFairRec(), QUICK)
        return ModelRanker(split, trainer.fair, trainer.biased).score_catalogue(valid)

    assert not np.allclose(with_biased_half(small), with_biased_half(moved))


def test_the_loss_is_the_slides_sum_and_each_part_switches_off(small):
    def losses(**setting):
        trainer = Trainer(small, "nrms", ProFairRec(**setting), QUICK)
        loss, parts = trainer.losses(first_batch(trainer, small))
        return loss.item(), {name: part.item() for name, part in parts.items()}

    loss, parts = losses(lambda_a=0.5, lambda_u=2, lambda_n=3)
    orthogonal = 2 * parts["user_cosine"] + 3 * parts["news_cosine"]
    assert loss == pytest.approx(parts["click_loss"] + orthogonal - 0.5 * parts["adversary_loss"], abs=1e-5)
    loss, parts = losses(lambda_a=0, lambda_u=0, lambda_n=0)
    assert loss == parts["click_loss"]
    assert set(losses(biased=0)[1]) == {"click_loss", "adversary_loss"}
    fair, both = (fit(small, "nrms", ProFairRec(serve_fair=on), QUICK).ranker.news_vectors for on in (1, 0))
    same_provider = (both - fair)[small.catalogue.provider == 0]
    assert np.ptp(same_provider, axis=0).max() < 1e-5 < np.abs(same_provider).max()


def test_orthogonality_is_the_mean_absolute_cosine():
    fair, biased = torch.tensor([[3.0, 4.0], [1.0, 0.0]]), torch.tensor([[-1.0, 0.0], [0.0, 2.0]])
    assert orthogonality(fair, biased).item() == pytest.approx((0.6 + 0) / 2)


def test_a_batch_holds_each_item_once_and_gives_the_gradient_of_every_slot(small):
    trainer = Trainer(small, "nrms", None, QUICK)
    batch = first_batch(trainer, small)
    assert len(batch.items.unique()) == len(batch.items) < len(every_slot(batch).items) / 3
    weights = list(trainer.fair.parameters())
    once, slots = (torch.autograd.grad(trainer.losses(b)[0], weights) for b in (batch, every_slot(batch)))
    torch.testing.assert_close(once, slots)


def test_negatives_come_from_the_same_impression(small):
    one = small.behaviour.train[:1]
    features = Trainer(small, "nrms", None, QUICK).fair.features
    (batch,) = batches(one, features, QUICK, np.random.default_rng(0))
    candidates, shown = batch.items[batch.candidates].numpy(), one.shown.flat()
    assert candidates[:, 0].tolist() == shown[one.labels()].tolist()
    assert candidates.shape[1] == 5
    assert np.isin(candidates[:, 1:], shown[~one.labels()]).all()


def test_top_k_serves_a_new_reader(small):
    ranker, ids = fit(small, "nrms", ProFairRec(), QUICK).ranker, small.catalogue.ids
    one = small.behaviour.valid[:1]
    clicked, scores = ids[one.history.flat()].tolist(), ranker.score_catalogue(one)[0]
    best = [item for item in ids[np.argsort(-scores)] if item not in clicked]
    assert [item for item, _ in ranker.top_k(clicked, 5)] == best[:5]
    with pytest.raises(InputError, match="no item 'N0'"):
        ranker.top_k(["N0"])


def test_the_papers_size_trains_with_sparse_tables(small):
    wide = small.catalogue.content.title.copy()
    wide[0, 0] = 5000
    trainer = Trainer(with_content(small, title=wide), "lstur", ProFairRec(), SIZES["paper"])
    batch = next(batches(small.behaviour.train[:4], trainer.fair.features, QUICK, np.random.default_rng(0)))
    before = trainer.fair.news_encoder.words.weight.clone()
    trainer.step(batch, 1e-4)
    assert before.shape == (5001, 300)
    assert 0 < (trainer.fair.news_encoder.words.weight != before).any(dim=1).sum() < 300


def test_divergence_is_reported(small):
    with pytest.raises(DivergedError):
        fit(small, "nrms", ProFairRec(lambda_a=1e300), QUICK)


def assert_fairer(split, backbone, seeds, sizes):
    def mean(method):
        audits = [evaluate(fit(split, backbone, method, sizes, seed=s).ranker, split).metrics for s in seeds]
        return {name: np.mean([audit[name] for audit in audits]) for name in audits[0]}

    plain, fair = mean(None), mean(ProFairRec())
    assert plain["click_auc"] > 0.75
    assert plain["provider_attacker_auc"] > 0.75, "the attacker must first succeed on the plain model"
    assert fair["provider_attacker_auc"] < 0.65
    assert abs(fair["er_at_10"] - 1) < abs(plain["er_at_10"] - 1) - 0.3
    assert fair["rnd_at_10"] < plain["rnd_at_10"] - 0.3
    return plain["click_auc"] - fair["click_auc"]


def test_profairrec_removes_the_planted_bias():
    assert assert_fairer(load_news("demo"), "nrms", [1], Sizes()) <= 0.015


@pytest.mark.slow
@pytest.mark.parametrize("backbone", FAIR_BACKBONES[1:])
def test_it_does_so_on_the_other_backbones(backbone):
    # On one seed. The mean of three, which `faircf reproduce` gives, is steadier.
    assert assert_fairer(load_news("demo"), backbone, [1], Sizes()) <= 0.03


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "folder", "options"),
    [("mind", "mind-sample", {"provider_column": "category"}), ("bookcrossing", "book-crossing-sample", {})],
)
def test_nrms_is_above_chance_on_real_data(dataset, folder, options, real_data):
    split = load_news(dataset, data_dir=real_data(folder), **options)
    metrics = evaluate(fit(split).ranker, split, attack=False).metrics
    assert metrics["click_auc"] - 1.96 * metrics["click_auc_se"] > 0.5
