"""What is planned, chosen and shown, with made-up figures and no training."""

from dataclasses import replace

import pytest

from studies.core.records import COMPLETE, FAIL, Record
from studies.papers.faircf import plan, selection
from studies.papers.faircf.measured import Measured
from studies.papers.faircf.options import Protocol, Wanted
from studies.papers.faircf.plan import Group, Row
from studies.papers.faircf.plots import plot
from studies.papers.faircf.tables import performance_table
from studies.papers.faircf.writing import markdown, save_plot, save_table

FAIRCF = Row(Group("ml1m", "pmf"), "faircf")
BASE = Record(0, "none", {}, 0, COMPLETE, {"rmse": 1.0, "auc": 0.8})


def tried(*figures, method="faircf"):
    names = ("rmse", "auc", "fairness_at_all", "test_rmse")
    return [
        Record(n, method, {}, 0, COMPLETE, dict(zip(names, values, strict=False)))
        if values
        else Record(n, method, {}, 0, FAIL, error="diverged")
        for n, values in enumerate(figures)
    ]


def measured(row=FAIRCF, caveat="", **metrics):
    metrics = {"test_rmse": 0.86, "paper_auc": 0.53, "paper_auc_se": 0.01} | metrics
    return Measured(row, caveat, {}, {1: metrics, 2: metrics | {"test_rmse": metrics["test_rmse"] + 0.02}})


def test_by_default_every_table_and_figure_is_wanted():
    assert (Wanted().tables, Wanted().figures) == ([1, 3, 4, 5, 6], [2, 3, 4])
    assert (Wanted(table=("6, 3", "3")).tables, Wanted(table=("3",)).figures) == ([3, 6], [])


def test_tables_and_figures_share_their_rows():
    assert [len(plan.table_rows(number)) for number in (3, 4, 5, 6)] == [12, 12, 12, 14]
    tables = {row for number in (3, 4, 5) for row in plan.table_rows(number)}
    assert set(plan.figure_rows(2, "tuned")) < tables
    assert all("age" in row.group.attributes for row in set(plan.table_rows(6)) - tables)


def test_runs_that_cannot_share_trials_have_different_names():
    changes = ({}, {"recipe": "paper"}, {"rounds": 1}, {"seed": 1}, {"split_seed": 1})
    assert len({Protocol(**change).default_name for change in changes}) == len(changes)
    assert Protocol(trials=2, seeds=1).default_name == "reproduce"


def test_the_choice_is_the_least_leaky_within_the_allowance_whatever_the_test_rmse():
    trials = tried((1.0, 0.6, 0.0, 0.1), (1.019, 0.55, 0.9, 9.0), (1.021, 0.5, 0.0, 0.1), ())
    assert selection.chosen(trials, BASE).trial == 1


def test_a_parity_penalty_is_chosen_for_parity():
    assert selection.chosen(tried((1.0, 0.6, 0.2), (1.0, 0.9, 0.1), method="nips-non"), BASE).trial == 1


def test_with_no_trial_within_the_allowance_the_most_accurate_is_chosen():
    assert selection.chosen(tried((), (1.2, 0.5), (1.1, 0.7)), BASE).trial == 2
    assert selection.chosen(tried((), ()), BASE).error == "diverged"


def test_every_attribute_gets_the_narrow_range_and_the_defaults_come_first():
    space = selection.space("faircf", ["gender", "age"], 6040)
    assert [(space.free[name].low, space.free[name].high) for name in ("beta", "beta_age")] == [
        (0.05, 0.5)
    ] * 2
    assert space.starts == [{name: knob.default for name, knob in space.knobs.items()}]
    assert selection.space("faircf", ["gender"], 943).free["beta"].high < 0.5


def test_published_figures_stand_only_beside_the_papers_own_measures():
    table = performance_table(4, [measured(paper_fairness_at_50=0.04, fairness_at_50=0.003, auc=0.55)])
    assert table.rows[0]["published"] == {
        "test_rmse": 0.9279,
        "paper_auc": 0.5221,
        "paper_fairness_at_50": 0.1321,
        "fairness_at_all": 0.0158,
    }
    theirs, ours = markdown(table).split("Under faircf's audit")
    assert "| 0.8700 ± 0.0141 | 0.9279 | 0.5300 ± 0.0000 | 0.5221 | 0.0400 ± 0.0000 | 0.1321 |" in theirs
    assert "| 0.0030 ± 0.0000 |" in ours
    assert "| published" not in ours


def test_a_sample_is_never_set_against_the_whole_set():
    whole = measured(Row(Group("lastfm360k", "pmf"), "faircf"))
    assert "0.7094" in markdown(performance_table(5, [whole]))
    text = markdown(performance_table(5, [replace(whole, caveat="sample")]))
    assert "Lastfm-360K (sample)" in text
    assert "0.7094" not in text
    assert "standard errors" not in text


@pytest.mark.parametrize(
    ("figures", "verdict"),
    [
        ({"paper_auc": 0.542}, "RMSE is below the published; AUC is within 0.5421"),
        ({"paper_auc": 0.543, "test_rmse": 0.92}, "RMSE is not below the published; AUC is above 0.5421"),
    ],
)
def test_a_faircf_row_is_checked_against_the_published(figures, verdict):
    assert verdict in performance_table(4, [measured(**figures)]).notes[0]


def test_table_6_checks_the_attack_on_gender_with_its_own_error():
    age = measured(Row(Group("ml1m", "pmf", ("age",)), "faircf"), paper_auc_gender=0.7, paper_auc_se=0.5)
    assert "AUC is above 0.6213" in performance_table(6, [measured(paper_auc_gender=0.53), age]).notes[1]


def test_a_row_that_failed_says_so(tmp_path):
    failed = Measured(FAIRCF, "", {}, {}, errors=["seed 0 diverged: loss is nan"])
    text, _ = save_table(performance_table(4, [failed]), tmp_path)
    assert "| PMF | FairCF | failed | 0.9279 |" in text.read_text(encoding="utf-8")
    assert "PMF, FairCF: seed 0 diverged: loss is nan." in text.read_text(encoding="utf-8")
    assert all(file.exists() for file in save_plot(plot(4, [failed]), tmp_path))


def test_figure_2_marks_the_published_point_under_the_authors_formula_only():
    result = measured(Row(Group("ml1m", "lrgccf"), "faircf"), paper_fairness_at_50=0.04, fairness_at_50=0.003)
    assert [(p.measure, p.mean, p.published) for p in plot(2, [result]).points] == [
        ("Fairness@K, authors' formula", 0.04, False),
        ("Fairness@K, Eq. 14", 0.003, False),
        ("Fairness@K, authors' formula", 0.1169, True),
    ]


def test_figure_4_averages_seeds_and_correlates_each_pair_of_measures():
    def curves(shift):
        rising = [(epoch, epoch + shift) for epoch in (1, 5, 10)]
        found = {f"{name}_by_epoch": rising for name in ("rmse", "auc", "fairness_at_50", "paper_auc")}
        return found | {"paper_fairness_at_50_by_epoch": [(epoch, -value) for epoch, value in rising]}

    drawn = plot(4, [replace(measured(), curves=[curves(0), curves(2)])])
    assert [(p.x, p.mean) for p in drawn.points[:3]] == [(1, 2), (5, 6), (10, 11)]
    assert "is -1.00 as the paper measures them, and +1.00 as faircf does" in drawn.notes[0]
