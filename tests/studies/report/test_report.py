import json
import shlex

import pytest

from faircf.front import more_trials
from faircf.guarantee import COVERED, NOT_COVERED
from studies import cli
from tests.browser import browser_page
from tests.written import DATA, figures, write_news_study, write_noisy_study, write_study

HOSTILE = "</script><img src=x onerror=alert(1)>o'neil"


@pytest.fixture(scope="module")
def browser():
    with browser_page() as page:
        yield page


@pytest.fixture
def report(browser, capsys):
    """Writes a study's report and opens it. It must neither fail nor ask the network for anything."""

    def show(study):
        assert cli.run(["report", "--out", str(study.out)]) == 0
        capsys.readouterr()
        browser.goto((study.folder / "report.html").as_uri())
        browser.wait_for_selector("#growth svg")
        return browser

    yield show
    assert browser.errors == browser.refused == []


def slide(page, metric, share):
    """Move a slider to this share of its length."""
    page.locator(f"[data-metric={metric}] [type=range]").evaluate(
        "(r, share) => { r.value = +r.min + share * (r.max - r.min); r.dispatchEvent(new Event('input')) }",
        share,
    )


def same_as_choose(page, study, capsys):
    """Run the command that the page shows, and return the trial that both give."""
    status = cli.run([*shlex.split(page.inner_text("#command"))[1:], "--out", str(study.out), "--json"])
    trial = json.loads(capsys.readouterr().out)["trial"]
    assert status == (trial is None)
    assert page.get_attribute("#picked", "data-trial") == ("" if trial is None else str(trial))
    return trial


def test_the_sliders_give_the_point_that_choose_gives(tmp_path, report, capsys):
    study = write_noisy_study(tmp_path, methods=["faircf", "kernel"])
    page = report(study)
    picks = [same_as_choose(page, study, capsys)]
    moves = {"auc": (0.6, 0.2, 0.05, 0), "rmse": (0.15, 0.5), "fairness_at_50": (0.3,), "auc_lists": (0.4,)}
    for metric, shares in moves.items():
        for share in shares:
            slide(page, metric, share)
            picks.append(same_as_choose(page, study, capsys))
        page.uncheck(f"[data-metric={metric}] [type=checkbox]")
    slide(page, "auc", 0.4)
    slide(page, "ndcg_at_10", 0.1)
    picks.append(same_as_choose(page, study, capsys))
    page.check("#unconfirmed")
    for goal in ("", "knee", "fairness_at_50", "ndcg_at_10"):
        page.select_option("#best", goal)
        picks.append(same_as_choose(page, study, capsys))
    page.focus("[data-metric=auc] [type=range]")
    page.keyboard.press("Home")
    assert same_as_choose(page, study, capsys) is None
    assert len(set(picks)) > 6


def test_the_page_marks_the_guarantee_and_breaks_ties_as_choose_does(tmp_path, report, capsys):
    trials = [
        figures(0.79, 0.97, auc_lists=0.5),  # 2 leaks more than the base
        figures(0.801, 0.55, auc_lists=0.7, rmse_se=0.001),
        figures(0.802, 0.55, auc_lists=0.6, rmse_se=0.001),  # 4 ties with 3
        figures(0.82, 0.56, 0.06, 0.08),
    ]
    study = write_study(tmp_path, trials, alternatives={5: "exchange"})
    page = report(study)
    assert page.inner_text("h1 + p").startswith("Trial 2 leaks clearly more than the unfair base")
    assert f"{COVERED} {NOT_COVERED}" in page.inner_text("#alternatives")
    page.select_option("#best", "rmse")
    assert same_as_choose(page, study, capsys) == 4
    page.check("#guaranteed")
    assert same_as_choose(page, study, capsys) == 5
    assert page.inner_text("#picked").endswith("(guaranteed)")


def test_it_opens_on_the_recorded_choice_with_details_on_hover(tmp_path, report):
    study = write_noisy_study(tmp_path, labels={"base": "pmf"}, caveat="synthetic")
    choice = study.choose(max_auc=0.68)
    page = report(study)
    summary = page.inner_text("#summary")
    assert f"The choice is trial {choice.trial}." in summary
    assert f"{choice['confirmed_auc_lists']:.4f}" in summary
    assert "auc_hidden was not measured" in summary
    assert page.inner_text("#command") == "faircf choose made-up --max-auc 0.68"
    assert "from synthetic data" in page.inner_text("main")
    assert page.inner_text("#published caption").startswith("Published.")

    overview, plot = (page.locator("#front .plot").nth(place) for place in (0, 2))
    assert {"unfair base", "biases only"} < set(overview.locator(".textpoint").all_text_contents())
    plot.scroll_into_view_if_needed()
    ring = plot.locator(".trace:has-text('trial') .point").bounding_box()
    page.mouse.move(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
    assert f"RMSE: {choice['rmse']:.4f}, confirmed" in plot.locator(".hovertext").text_content()


def test_names_stay_text(tmp_path, report):
    about = DATA | {"protected": [HOSTILE], "notes": [HOSTILE]}
    trials = [figures(0.81, 0.6), figures(0.82, 0.55), None]
    page = report(write_study(tmp_path, trials, methods=[HOSTILE, "b"], dataset=HOSTILE, data=about))
    assert page.inner_text("#summary").count(HOSTILE) >= 4
    assert HOSTILE in page.locator("#knobs .legendtext").all_text_contents()
    assert page.locator("img").count() == 0


def test_a_study_with_no_trial_worth_choosing_still_has_a_report(tmp_path, report):
    page = report(write_study(tmp_path, [figures(0.81, 0.6), None], constraints=["auc<=0.55"]))
    assert "auc 0.6000 is above 0.5500" in page.inner_text("#summary")
    assert page.inner_text("#picked") == "No trial meets these bounds"


def test_the_page_sets_the_usual_floor_aside_as_choose_does(tmp_path, report, capsys):
    study = write_study(tmp_path, [figures(0.81, 0.6, ndcg=0.01)])
    page = report(study)
    assert "ndcg_at_10 0.0100 is below 0.0900" in page.inner_text("#summary")
    assert "so it is set aside" in page.inner_text("#because")
    assert same_as_choose(page, study, capsys) == 2
    slide(page, "auc", 1)
    assert same_as_choose(page, study, capsys) is None


def test_a_news_study(tmp_path, report, capsys):
    study = write_news_study(tmp_path)
    page = report(study)
    assert "rND@10 goes from 0.900 to 0.300" in page.inner_text("#summary")
    assert not any(word in page.inner_text("main") for word in ("RMSE", "attacker", "Published"))
    slide(page, "rnd_at_10", 0.25)
    assert same_as_choose(page, study, capsys) == 4


def test_whether_more_trials_would_help():
    rising = [trial / 30 for trial in range(30)]
    assert more_trials(rising).startswith("They may well")
    assert more_trials([min(volume, 0.5) for volume in rising]).startswith("Probably not")
    assert "too early" in more_trials(rising[:5])
