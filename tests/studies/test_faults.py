"""A study that is killed, interrupted or starved goes on, with the same command, and loses nothing.

FAIRCF_KILLS=20 runs all of the seeded kills.
"""

import json
import os
import random
import resource
import signal
import sys
from contextlib import suppress

import psutil
import pytest
from sqlalchemy import Engine, event

from studies import cli, load_study
from tests import toy
from tests.doomed import KINDS
from tests.processes import PASSWORD, free_port, mlflow_server, python, session_of, until
from tests.stores import assert_whole, results, with_stores
from tracking.store import Store
from tracking.urls import StoreError

KILLS = int(os.environ.get("FAIRCF_KILLS", "3"))
INTERRUPTED = "faircf: Interrupted. Finished trials are kept, and the same command goes on from them."


def command(flags, out, *more, trials=3):
    study = [
        "--name",
        "s",
        "--trials",
        str(trials),
        "--confirm",
        "1",
        "--confirm-seeds",
        "1",
        "--out",
        str(out),
    ]
    return ["pareto", *flags, *study, *more]


def finished(out):
    return {path: path.read_bytes() for path in out.glob("results/s/*/[0-9]*/*")}


def assert_resumes(out, arguments):
    kept = finished(out)
    assert cli.run(arguments) == 0
    assert kept.items() <= finished(out).items()
    assert not [*out.rglob(".draft*"), *out.glob(".*.db-*")]
    study = assert_whole(out, "s")
    assert list(study.trials["state"]) == ["COMPLETE"] * 5
    return study


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, tiny_flags):
    """The results of a study that nothing befell, and how many events of each kind it had."""
    out = tmp_path_factory.mktemp("undisturbed")
    arguments = command(tiny_flags, out, "--jobs", "1")
    with python("-m", "tests.doomed", "", 0, *arguments, log=out / "log") as run:
        assert run.wait() == 0, (out / "log").read_text()
    return results(load_study(out=out)), json.loads((out / "log").read_text().splitlines()[-1])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(KILLS))
def test_kill_9_at_a_seeded_moment(seed, undisturbed, tiny_flags, tmp_path):
    expected, events = undisturbed
    kind = ("mlflow", "results", "artifact", *KINDS)[seed % 8]
    # The counts vary a little with the order in which workers finish.
    jobs, share = ("2", 0.8) if seed % 3 == 2 else ("1", 1)
    moment = random.Random(seed).randint(1, int(events[kind] * share))
    out = tmp_path / "out" if kind == "migration" else with_stores(tmp_path / "out")
    arguments = command(tiny_flags, out, "--jobs", jobs)
    with python("-m", "tests.doomed", kind, moment, *arguments, log=tmp_path / "log") as doomed:
        assert doomed.wait() == -signal.SIGKILL, (tmp_path / "log").read_text()
        until(lambda: not session_of(doomed), 60)
    print(f"killed at {kind} event {moment} of {events[kind]}, --jobs {jobs}")
    study = assert_resumes(out, command(tiny_flags, out, "--jobs", "1"))
    assert jobs == "2" or results(study) == expected


@pytest.mark.slow
def test_ctrl_c_stops_the_workers_and_leaves_nothing_running(out, tiny_flags, tmp_path):
    arguments = command(tiny_flags, out, "--method", "tests.own_methods:Stall")
    env = {"STALL_MARKER": str(tmp_path / "stalled")}
    with python("-m", "studies", *arguments, "--jobs", "2", log=tmp_path / "log", env=env) as running:
        # The last trial re-ranks the search's leader, so it waits for the one that hangs.
        until(lambda: len(list(out.glob("results/s/trials/[0-9]*"))) == 3)
        os.killpg(running.pid, signal.SIGINT)
        assert running.wait() == 1
        until(lambda: not session_of(running), 60)
    said = (tmp_path / "log").read_text()
    assert "the same command goes on" in said
    assert "Traceback" not in said
    study = load_study(out=out)
    runs = Store(out).client().search_runs([study.runs.experiment_id])
    assert sorted(run.info.status for run in runs) == ["FINISHED"] * 3 + ["KILLED"]
    assert_resumes(out, [*arguments, "--jobs", "1"])


def forks_of(process):
    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        return [child for child in parent.children() if child.cmdline() == parent.cmdline()]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only")
def test_forked_workers_give_the_same_results_even_if_one_is_killed(undisturbed, out, tiny_flags, tmp_path):
    arguments = command(tiny_flags, out, "--jobs", "2")
    with python("-m", "studies", *arguments, log=tmp_path / "log") as running:
        until(lambda: len(forks_of(running) or ()) == 2)
        forks_of(running)[0].kill()
        assert cli.run(arguments) == 2  # the folder is still locked
        assert running.wait() == 0, (tmp_path / "log").read_text()
        until(lambda: not session_of(running), 60)
    assert results(assert_whole(out, "s")) == undisturbed[0]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["faircf", "tests.own_methods:Stall"], ids=["forked", "spawned"])
def test_ctrl_c_while_the_workers_start_prints_no_traceback(method, out, tiny_flags, tmp_path):
    def a_worker_has_loaded_numpy():
        """It is then in the middle of its imports."""
        with suppress(psutil.Error):
            workers = [each for each in session_of(running) if "popen_loky" in " ".join(each.cmdline())]
            workers += forks_of(running) or ()
            return any("numpy" in mapped.path for each in workers for mapped in each.memory_maps())

    if not hasattr(psutil.Process, "memory_maps"):
        pytest.skip("needs a system that lists a process's libraries")
    arguments = command(tiny_flags, out, "--jobs", "2", "--method", method)
    with python("-m", "studies", *arguments, log=tmp_path / "log") as running:
        until(a_worker_has_loaded_numpy)
        os.killpg(running.pid, signal.SIGINT)
        assert running.wait() == 1
        until(lambda: not session_of(running), 60)
    lines = (tmp_path / "log").read_text().splitlines()
    said = [line for line in lines if "preparing the data" not in line and not line.startswith("Search: ")]
    assert said == [INTERRUPTED]


@pytest.mark.slow
@pytest.mark.parametrize("base", ["CtrlCInACallback", "CtrlCInAFinaliser", "CtrlCInDisguise"])
def test_ctrl_c_is_heard_where_compiled_code_would_hide_it(base, out, tiny_flags, tmp_path):
    flags = [f"tests.own_methods:{base}" if each == "pmf" else each for each in tiny_flags]
    arguments = command(flags, out, "--jobs", "1")
    with python("-m", "studies", *arguments, log=tmp_path / "log") as running:
        assert running.wait() == 1
    assert (tmp_path / "log").read_text().splitlines()[1:] == [INTERRUPTED]


@pytest.mark.parametrize("database", ["mlflow.db", "optuna.db"])
def test_ctrl_c_in_the_middle_of_a_query_leaves_the_store_unlocked(database, out):
    armed = []

    def interrupt(connection, cursor, statement, *rest):
        reads_a_row = statement.startswith(("SELECT experiments.", "SELECT studies."))
        if armed and reads_a_row and connection.engine.url.database.endswith(database):
            armed.clear()
            raise KeyboardInterrupt

    event.listen(Engine, "after_cursor_execute", interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            toy.run(out, toy=toy.problem(acts={3: armed.append}))
    finally:
        event.remove(Engine, "after_cursor_execute", interrupt)
    assert len(assert_whole(out, "toy", status="KILLED").records) == 4


def test_a_full_disk_stops_the_study_with_a_plain_message(out, tiny_flags, capfd):
    more = ["--jobs", "1", "--method", "tests.own_methods:Shrink"]
    arguments = command(tiny_flags, out, *more)
    assert cli.run(command(tiny_flags, out, *more, trials=0)) == 0
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    capfd.readouterr()
    # No file may grow past this, so writes fail part of the way through, as they do on a full disk.
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
    try:
        status = cli.run(arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert status == 1
    assert "Make room on the disk" in capfd.readouterr().err
    assert_resumes(out, arguments)


@pytest.mark.slow
def test_a_tracking_server_that_goes_away_is_brought_up_to_date(out, tmp_path, capfd):
    port, folder = free_port(), with_stores(tmp_path / "server")
    uri = f"http://me:{PASSWORD}@127.0.0.1:{port}"
    with mlflow_server(folder, port) as server:
        problem = toy.problem(acts={3: lambda job: os.killpg(server.pid, signal.SIGKILL)})
        with pytest.raises(StoreError) as raised:
            toy.run(out, 5, toy=problem, tracking_uri=uri)
    assert list(load_study(out=out).trials["state"]) == ["COMPLETE"] * 7
    with mlflow_server(folder, port):
        toy.run(out, 5, tracking_uri=uri)
        assert_whole(out, "toy", tracking_uri=uri)
    assert PASSWORD not in str(raised.getrepr(funcargs=False)) + "".join(capfd.readouterr())
    assert not [f for f in tmp_path.rglob("*") if f.is_file() and PASSWORD.encode() in f.read_bytes()]


@pytest.mark.parametrize("flag", ["--storage", "--tracking-uri"])
def test_a_store_that_is_down_is_reported_before_training_without_its_password(flag, out, tiny_flags, capfd):
    pytest.importorskip("psycopg2")
    url = f"postgresql://me:{PASSWORD}@127.0.0.1:{free_port()}/db"
    assert cli.run(command(tiny_flags, out, flag, url)) == 1
    said = "".join(capfd.readouterr())
    assert "postgresql://me@127.0.0.1" in said
    assert PASSWORD not in said
    assert not (out / "results/s/cache").exists()
