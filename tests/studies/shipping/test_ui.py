import json
import re
import signal
import socket
from dataclasses import replace

import pytest

from studies.report.showing import front_view
from tests import toy
from tests.browser import browser_page
from tests.processes import ROOT, free_port, python, session_of, until
from tracking.store import Store
from tracking.view import comparison_link


def follow(page, link):
    """As from a terminal. The links differ only after the #, so the page would otherwise keep its state."""
    page.goto("about:blank")
    page.goto(link)


def run_names(page, count):
    """The table's runs from top to bottom, once there are this many."""
    links = page.locator(".ag-row a", has_text=re.compile(r"^\d{3} "))
    links.nth(count - 1).wait_for()
    return [link.inner_text() for link in sorted(links.all(), key=lambda link: link.bounding_box()["y"])]


@pytest.mark.slow
def test_the_printed_link_opens_on_the_front_and_its_artifacts(study, tmp_path):
    other, log, port = toy.run(study.out, 2), tmp_path / "log", free_port()
    front = [study.run_name(study.record(trial)) for trial in study.front.trial]
    command = ["-m", "studies", "ui", "films", "--out", study.out, "--port", port, "--json"]
    with browser_page(1900, 1000) as page, python(*command, log=log) as ui:
        until(lambda: "Ctrl-C" in log.read_text() or ui.poll() is not None)
        links = json.loads(re.search(r"^\{.*^\}", log.read_text(), re.DOTALL | re.MULTILINE)[0])

        follow(page, links["url"])
        assert run_names(page, len(front)) == front
        headers = [
            page.locator(f".ag-header-cell[col-id='metrics.`{m}`']") for m in study.manifest.objectives
        ]
        until(lambda: (xs := [header.bounding_box()["x"] for header in headers]) == sorted(xs), 30)
        page.get_by_text("The Pareto front of rmse").wait_for()
        # The description leads here too, for those who came by a bare `mlflow ui`.
        assert page.get_by_role("link", name="Open the front").evaluate("a => a.href") == links["url"]

        page.get_by_role("link", name=front[0]).click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("users.png", exact=True).click()
        page.wait_for_function(
            "[...document.images].some((i) => i.src.startsWith('blob:') && i.naturalWidth > 400)"
        )

        follow(page, links["report_url"])
        report = page.frame_locator("iframe").first
        report.get_by_text("The choice is trial 2.").wait_for()
        report.locator("#growth svg").first.wait_for()
        assert "gender: <b>Frau</b>" in report.locator("main").inner_text()

        ids = [each.runs.experiment_id for each in (study, other)]
        follow(
            page, comparison_link(f"http://127.0.0.1:{port}", ids, replace(front_view(study), tags=["study"]))
        )
        both = [*front, *(other.run_name(other.record(trial)) for trial in other.front.trial)]
        assert sorted(run_names(page, len(both))) == sorted(both)

        ui.send_signal(signal.SIGTERM)
        assert ui.wait() == 0
        until(lambda: not session_of(ui), 30)


def test_a_port_in_use_is_refused(faircf):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in faircf("ui", "--port", taken.getsockname()[1], status=2)


def test_the_docs_explain_every_metric_in_mlflow(study):
    page = (ROOT / "docs" / "metrics.md").read_text("utf-8")
    runs = Store.at(study.out).client().search_runs([study.runs.experiment_id])
    # A knob is a parameter too. The audit's own names have their own test.
    logged = {name for run in runs for name in run.data.metrics if name not in run.data.params}
    audited = {name for record in study.records + study.confirmations for name in record.metrics}
    others = {name for name in logged if name.removeprefix("confirmed_") not in audited}
    assert {"curve/loss", "hypervolume_leace", "confirmed_seeds"} < others
    assert {name for name in others if f"`{name}`" not in page} == {"hypervolume_faircf", "hypervolume_leace"}
