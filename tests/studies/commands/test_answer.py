"""What the answer decides before any template prints it."""

import pytest

from studies.commands.answer import Answer
from tests.written import figures, write_news_study, write_study


@pytest.mark.parametrize(("auc", "ships"), [(0.55, True), (0.7, False)])
def test_only_a_clear_leak_in_the_main_metric_says_do_not_ship(tmp_path, auc, ships):
    answer = Answer.recommended(write_study(tmp_path, [figures(0.81, auc, auc_lists=0.7)]))
    if ships:
        assert (answer.do_not_ship, answer.main_leak) == (None, None)
    else:
        assert answer.do_not_ship == "Do not ship it as fair: its attacker's AUC is 0.700, a clear leak."
        assert answer.main_leak.metric == "auc"
    assert answer.other_leaking_surfaces == ["top-50 lists"]
    assert not answer.found_no_leak


def test_no_leak_is_claimed_only_where_there_were_attacks(tmp_path):
    assert Answer.recommended(write_study(tmp_path / "ratings", [figures(0.81, 0.55)])).found_no_leak
    assert not Answer.recommended(write_news_study(tmp_path / "news")).found_no_leak


def test_a_study_whose_trials_all_failed_has_no_answer(tmp_path):
    assert Answer.recommended(write_study(tmp_path, [None])) is None
