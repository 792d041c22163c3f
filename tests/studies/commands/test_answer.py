"""What the answer decides before any template prints it."""

from studies import NoChoiceError
from studies.commands.answer import Answer
from tests.written import figures, write_news_study, write_study


def test_a_leak_that_the_search_admitted_is_recommended_with_a_warning(tmp_path):
    study = write_study(tmp_path, [figures(0.81, 0.7)], constraints=["auc<=0.75"])
    answer = Answer.recommended(study)
    assert answer.choice.warnings == ["Do not ship trial 2 as fair: auc 0.700 is a clear leak."]
    assert not answer.found_no_leak


def test_no_leak_is_claimed_only_where_there_were_attacks(tmp_path):
    assert Answer.recommended(write_study(tmp_path / "ratings", [figures(0.81, 0.55)])).found_no_leak
    assert not Answer.recommended(write_news_study(tmp_path / "news")).found_no_leak


def test_a_study_whose_trials_all_failed_has_no_answer(tmp_path):
    assert isinstance(Answer.recommended(write_study(tmp_path, [None])), NoChoiceError)
