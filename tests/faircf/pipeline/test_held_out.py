import pytest

from faircf.pipeline.held_out import HeldOut, lost_leads, unflattered

THEN, POPULAR_THEN = {"ndcg_at_10": 0.20, "ndcg_at_10_se": 0.005}, {"ndcg_at_10": 0.10}


def this_week(ndcg):
    return HeldOut({}, {"ndcg_at_10": ndcg}, {}, {"ndcg_at_10": 0.12}, seen=True)


@pytest.mark.parametrize(("ndcg", "is_lost"), [(0.12, True), (0.169, True), (0.171, False), (0.5, False)])
def test_a_model_from_elsewhere_must_keep_half_of_its_lead_on_the_most_popular_items(ndcg, is_lost):
    assert bool(lost_leads(this_week(ndcg), THEN, POPULAR_THEN)) == is_lost


@pytest.mark.parametrize(("ndcg", "estimate"), [(0.5, 0.24), (0.18, 0.18)])
def test_a_model_that_has_seen_the_held_out_ratings_counts_for_no_more_than_the_studys(ndcg, estimate):
    assert unflattered(this_week(ndcg), THEN, POPULAR_THEN) == {"ndcg_at_10": pytest.approx(estimate)}
