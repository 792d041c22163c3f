"""The re-rankers within a whole news audit."""

import pytest

from faircf.news import evaluate
from faircf.news.rankers import PopularRanker
from faircf.news.rerank import RERANKERS


@pytest.mark.parametrize("name", RERANKERS)
def test_each_gives_protected_providers_more_in_a_whole_audit(name, small):
    plain = evaluate(PopularRanker(small), small).metrics
    weight = 1.0 if name in ("fairrec", "tfrom") else 5.0
    reranked = evaluate(PopularRanker(small), small, RERANKERS[name](weight)).metrics
    assert reranked["er_at_10"] > plain["er_at_10"] + 0.1
    assert reranked["click_auc"] != plain["click_auc"]
