"""`faircf reproduce --paper profairrec`."""

import json
from statistics import fmean

import pandas as pd
import pytest

from studies import load_study
from studies.cli import run
from studies.core.records import COMPLETE, FAIL, Record
from studies.papers.profairrec import plan
from tests.news_cases import write_own


def record(state=COMPLETE, **metrics):
    return Record(0, "profairrec", {}, 0, state, metrics)


def reproduce(out, capsys, *flags):
    quick = ["--dim", "8", "--word-dim", "8", "--epochs", "1", "--jobs", "1", "--json", "--out", str(out)]
    assert run(["reproduce", "--paper", "profairrec", *write_own(out), *quick, *flags]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_choice_is_the_fairest_within_the_loss_and_accuracy_breaks_a_tie():
    plain = record(click_auc=0.7)
    points = (0.7, 0.8), (0.695, 0.41), (0.69, 0.4), (0.68, 0.1)
    tried = [record(click_auc=auc, rnd_at_10=rnd, rnd_at_10_se=0.01) for auc, rnd in points]
    assert plan.choose([record(FAIL), *tried], plain) is tried[1]
    assert plan.choose(tried, record(click_auc=0.9)) is tried[0]


def test_the_data_part_trains_nothing(tmp_path, capsys):
    done = reproduce(tmp_path, capsys, "--part", "data")
    assert done["tables"]["data"]["rows"][0] == {"count": "items", "measured": 60, "published": 130_379}
    providers = pd.read_csv(f"{done['folder']}/providers.csv")
    assert (providers["clicks"].sum(), providers["protected"].sum()) == (336, 2)
    assert not (tmp_path / "mlflow.db").exists()


def test_the_ablation_is_on_new_seeds_and_a_second_run_only_reads(out, capsys):
    flags = "--part", "ablation", "--trials", "1", "--seeds", "2"
    done = reproduce(out, capsys, *flags)
    study = load_study(f"{done['name']}-nrms", out=out)
    plain, full, *ablated = done["tables"]["ablation"]["rows"]
    seeds = [each for each in study.confirmations if each.trial == 2]
    assert [each.seed for each in seeds] == [1, 2]
    assert full["test_click_auc"] == pytest.approx(fmean(each.metrics["test_click_auc"] for each in seeds))
    changed = ["lambda_a", "lambda_u", "lambda_n", "biased", "serve_fair"]
    assert [[key for key in changed if row[key] != full[key]] for row in ablated] == [[k] for k in changed]
    assert "lambda_a" not in plain
    assert reproduce(out, capsys, *flags) == done
    assert load_study(study.name, out=out).records == study.records


@pytest.mark.slow
def test_every_part(out, capsys):
    done = reproduce(out, capsys, "--trials", "2", "--seeds", "1")
    models = {row["model"]: row for row in done["tables"]["models"]["rows"]}
    assert len(models) == 2 + 9 + 5 + 1
    assert all(row["test_click_auc_margin"] > 0 for row in models.values())
    assert models["GRU"]["published_test_click_auc"] == 0.665
    theirs = [models["NRMS + ProFairRec"][f"published_test_{name}"] for name in ("er_at_10", "rnd_at_50")]
    assert theirs == [0.3644, 0.6071]
    assert "published_test_click_auc" not in models["NRMS + MMR"]
    assert len(done["tables"]["backbones"]["rows"]) == 10
    assert "without knowledge" in done["tables"]["models"]["notes"][0]
    assert len(done["figures"]["exposure"]["points"]) == 17 * 18
    assert len(done["figures"]["tradeoff"]["points"]) == 2 + 6 * 2
    assert len(done["files"]) == 14


def test_an_unknown_part_or_paper_is_refused(capsys):
    assert run(["reproduce", "--paper=profairrec", "--dataset", "demo", "--part", "table3"]) == 2
    assert "choose from data" in capsys.readouterr().err
    assert run(["reproduce", "--paper", "other"]) == 2
