"""What is planned, chosen and shown, with made-up figures and no training."""

from pathlib import Path

import pytest

from faircf._util.files import write_file
from studies.core.files import to_json
from studies.core.records import COMPLETE, CURVES, FAIL, Manifest, Record, confirmation_folder
from studies.core.study import Study
from studies.domains.ratings.domain import RATINGS
from studies.papers.faircf import plan, plots, problem, tables
from studies.papers.faircf.flags import Protocol, Wanted
from studies.papers.faircf.plan import PAPER, Group, Row
from studies.papers.measured_rows import Measured
from studies.papers.reproduction import Reproduction
from tests.written import RATINGS as OBJECTIVES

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


def of_seeds(*records, caveat="", folder=Path("made-up")):
    """The first seed is the trial, and the others confirm it."""
    manifest = Manifest("made-up", "reproduce", OBJECTIVES, ["faircf"], ["none"], {}, caveat=caveat)
    return Measured(Study(folder, manifest, records[:1], records[1:], domain=RATINGS), records)


def measured(caveat="", folder=Path("made-up"), **metrics):
    first = {"rmse": 0.85, "auc": 0.5, "fairness_at_50": 0.1, "test_rmse": 0.86} | metrics
    first = {"paper_auc": 0.53, "paper_auc_se": 0.01} | first
    seeds = {1: first, 2: first | {"test_rmse": first["test_rmse"] + 0.02}}
    records = [Record(0, "faircf", {}, seed, COMPLETE, figures) for seed, figures in seeds.items()]
    return of_seeds(*records, caveat=caveat, folder=folder)


def table_of(number, found):
    return tables.performance(number, list(found), found, Protocol())


def plot_of(number, found):
    return plots.plot(number, list(found), found, rounds=None)


def test_tables_are_named_in_lists_or_between_commas():
    assert Wanted(table=("6, 3", "3")).table == Wanted(table=[6, 3]).table == ("3", "6")


def test_tables_and_figures_share_their_rows():
    assert [len(plan.table_rows(number)) for number in "3456"] == [12, 12, 12, 14]
    tables = {row for number in "345" for row in plan.table_rows(number)}
    assert set(plan.figure_rows("2", "tuned")) < tables
    assert all("age" in row.group.attributes for row in set(plan.table_rows("6")) - tables)


def test_runs_that_cannot_share_trials_have_different_names():
    changes = ({}, {"recipe": "paper"}, {"rounds": 1}, {"seed": 1}, {"split_seed": 1})
    assert len({Protocol(**change).default_name for change in changes}) == len(changes)
    assert Protocol(trials=2, seeds=1).default_name == "reproduce"


def test_the_choice_is_the_least_leaky_within_the_allowance_whatever_the_test_rmse():
    trials = tried((1.0, 0.6, 0.0, 0.1), (1.019, 0.55, 0.9, 9.0), (1.021, 0.5, 0.0, 0.1), ())
    assert problem.choose(trials, BASE).trial == 1


def test_a_parity_penalty_is_chosen_for_parity():
    assert problem.choose(tried((1.0, 0.6, 0.2), (1.0, 0.9, 0.1), method="nips-non"), BASE).trial == 1


def test_with_no_trial_within_the_allowance_the_most_accurate_is_chosen():
    assert problem.choose(tried((), (1.2, 0.5), (1.1, 0.7)), BASE).trial == 2
    assert problem.choose(tried((), ()), BASE).error == "diverged"


def test_every_attribute_gets_the_narrow_range_and_the_defaults_come_first():
    space = problem.space("faircf", ["gender", "age"], 6040)
    assert [(space.free[name].low, space.free[name].high) for name in ("beta", "beta_age")] == [
        (0.05, 0.5)
    ] * 2
    assert space.starts == [{name: each.default for name, each in space.hyperparameters.items()}]
    assert problem.space("faircf", ["gender"], 943).free["beta"].high < 0.5


def test_published_figures_stand_only_beside_the_papers_own_measures():
    table = table_of("4", {FAIRCF: measured(paper_fairness_at_50=0.04, fairness_at_50=0.003, auc=0.55)})
    assert table.rows[0]["published"] == {
        "test_rmse": 0.9279,
        "paper_auc": 0.5221,
        "paper_fairness_at_50": 0.1321,
        "fairness_at_all": 0.0158,
    }
    theirs, ours = table.markdown().split("Under faircf's audit")
    assert "| 0.8700 ± 0.0141 | 0.9279 | 0.5300 ± 0.0000 | 0.5221 | 0.0400 ± 0.0000 | 0.1321 |" in theirs
    assert "| 0.0030 ± 0.0000 |" in ours
    assert "| published" not in ours


def test_a_sample_is_never_set_against_the_whole_set():
    row = Row(Group("lastfm360k", "pmf"), "faircf")
    assert "0.7094" in table_of("5", {row: measured()}).markdown()
    text = table_of("5", {row: measured(caveat="sample")}).markdown()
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
    assert verdict in table_of("4", {FAIRCF: measured(**figures)}).notes[-1]


def test_table_6_checks_the_attack_on_gender_with_its_own_error():
    age = Row(Group("ml1m", "pmf", ("age",)), "faircf")
    found = {FAIRCF: measured(paper_auc_gender=0.53), age: measured(paper_auc_gender=0.7, paper_auc_se=0.5)}
    assert "AUC is above 0.6213" in table_of("6", found).notes[-1]


def test_a_row_that_failed_says_so(tmp_path):
    found = {FAIRCF: of_seeds(Record(0, "faircf", {}, 0, FAIL, error="diverged: loss is nan"))}
    done = Reproduction(PAPER, tmp_path, {}, {"4": table_of("4", found)}, {"4": plot_of("4", found)}, [])
    done.write()
    text = (tmp_path / "table-4.md").read_text(encoding="utf-8")
    assert "| PMF | FairCF | failed | 0.9279 |" in text
    assert "PMF, FairCF: seed 0 diverged: loss is nan." in text
    assert done.figures["4"].notes == ["FairCF in made-up: seed 0 diverged: loss is nan."]
    assert sorted(done.files) == sorted(tmp_path.glob("[!.]*"))


def test_an_error_or_a_footnote_stays_text_in_markdown():
    found = {FAIRCF: of_seeds(Record(0, "faircf", {}, 0, FAIL, error="<b>|[a](b)"))}
    text = table_of("4", found).markdown(["* It is no list."])
    assert text.endswith("seed 0 &lt;b\\>\\|\\[a\\](b).\n\n\\* It is no list.\n")


def test_figure_2_marks_the_published_point_under_the_authors_formula_only():
    row = Row(Group("ml1m", "lrgccf"), "faircf")
    points = plot_of("2", {row: measured(paper_fairness_at_50=0.04, fairness_at_50=0.003)}).points
    assert [(p.measure, p.mean, p.published) for p in points.itertuples()] == [
        ("Fairness@K, authors' formula", 0.04, False),
        ("Fairness@K, authors' formula", 0.1169, True),
        ("Fairness@K, Eq. 14", 0.003, False),
    ]


def test_figure_4_averages_seeds_and_correlates_each_pair_of_measures(tmp_path):
    row = measured(folder=tmp_path)
    for folder, shift in ((row.study.trial_folder(0), 0), (confirmation_folder(tmp_path, 0, 2), 2)):
        rising = [(epoch, epoch + shift) for epoch in (1, 5, 10)]
        curves = {f"{name}_by_epoch": rising for name in ("rmse", "auc", "fairness_at_50", "paper_auc")}
        curves["paper_fairness_at_50_by_epoch"] = [(epoch, -value) for epoch, value in rising]
        write_file(folder / CURVES, to_json({"curves": curves}))

    drawn = plot_of("4", {FAIRCF: row})
    assert [(p.x, p.mean) for p in drawn.points[:3].itertuples()] == [(1, 2), (5, 6), (10, 11)]
    assert "is -1.00 as the paper measures them, and +1.00 as faircf does" in drawn.notes[0]


def test_one_epoch_has_no_correlation(tmp_path):
    row = of_seeds(BASE, folder=tmp_path)
    curves = {f"{name}_by_epoch": [(1, 0.5)] for name in PAPER["figures"]["4"]["measures"]}
    write_file(row.study.trial_folder(0) / CURVES, to_json({"curves": curves}))
    assert "is undefined as the paper measures them, and undefined" in plot_of("4", {FAIRCF: row}).notes[0]
