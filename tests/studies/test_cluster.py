"""A study on a real Dask scheduler with two workers, PostgreSQL and an MLflow server."""

import os
import shutil
import signal
from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from faircf.errors import InputError
from studies.engine.problem import Job
from tests import toy
from tests.processes import PASSWORD, ROOT, free_port, listening, mlflow_server, postgresql, python, until
from tests.stores import assert_whole, with_stores
from tracking.store import Store
from tracking.urls import StoreError

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def storage():
    with postgresql() as url:
        yield url


@contextmanager
def dask(folder, workers, **env):
    """Yield a scheduler's address and process. A worker that dies is not replaced."""
    pytest.importorskip("distributed")
    port, where = free_port(), {"log": folder / "log", "env": env}
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as running:
        scheduler = running.enter_context(python("-m", "dask", "scheduler", "--port", port, *local, **where))
        until(lambda: listening(port))
        for _ in range(workers):
            flags = ["--nthreads", 1, "--no-nanny", "--memory-limit", 0, *local]
            running.enter_context(python("-m", "dask", "worker", address, *flags, **where))
        yield address, scheduler


def test_a_study_ends_whole_though_a_worker_is_killed_mid_trial(storage, tiny_flags, tmp_path):
    distributed = pytest.importorskip("distributed")
    out, elsewhere, marker = tmp_path / "out", tmp_path / "elsewhere", tmp_path / "stalled"
    out.mkdir()
    elsewhere.mkdir()
    shutil.copy(ROOT / "tests/own_methods.py", out / "mine.py")  # where the workers cannot see it
    port = free_port()
    uri = f"http://127.0.0.1:{port}"
    with ExitStack() as running:
        running.enter_context(mlflow_server(with_stores(tmp_path / "server"), port))
        address, _ = running.enter_context(dask(elsewhere, 2, STALL_MARKER=str(marker)))
        client = running.enter_context(distributed.Client(address))
        client.wait_for_workers(2, timeout=240)

        study = ["--name", "s", "--method", "faircf,mine:Stall", "--trials", 4, "--confirm", 0]
        cluster = ["--scheduler", address, "--storage", storage]
        command = ["-m", "studies", "pareto", *tiny_flags, *study, *cluster]
        coordinator = running.enter_context(
            python(*command, log=out / "log", env={"MLFLOW_TRACKING_URI": uri})
        )
        until(lambda: marker.is_symlink() or coordinator.poll() is not None)
        assert coordinator.poll() is None, (out / "log").read_text()
        os.kill(int(str(marker.readlink())), signal.SIGKILL)
        assert coordinator.wait() == 0, (out / "log").read_text()

        whole = assert_whole(out, "s", storage=storage, tracking_uri=uri)
        assert list(whole.trials["state"]) == ["COMPLETE"] * 6
        (plugins,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
        assert not [name for name in plugins if name.startswith("faircf")]
    assert not [*out.glob("*.db"), *out.glob("artifacts")]
    assert not [f for f in tmp_path.rglob("*") if f.is_file() and PASSWORD.encode() in f.read_bytes()]


def test_a_shared_store_refuses_a_namesake_and_a_second_coordinator(storage, out, tmp_path):
    def meanwhile(job):
        with pytest.raises(InputError, match="running from a copy"):
            toy.run(shutil.copytree(out, tmp_path / "copy"), storage=storage)

    toy.run(out, 1, toy=toy.problem(acts={2: meanwhile}), storage=storage)
    toy.run(out, 2, storage=storage)
    assert list(assert_whole(out, "toy", storage=storage).trials["state"]) == ["COMPLETE"] * 4
    with pytest.raises(InputError, match="started from another folder"):
        toy.run(with_stores(tmp_path / "other"), storage=storage)


def test_a_study_that_loses_its_scheduler_stops_and_goes_on_locally(out, tmp_path):
    with dask(tmp_path, 1) as (address, scheduler), pytest.raises(StoreError, match="scheduler has gone"):
        toy.run(
            out, 3, toy=toy.problem(acts={3: partial(toy.kill, scheduler.pid)}), scheduler=address, jobs=None
        )
    assert len(assert_whole(out, "toy", status="FAILED").records) == 3
    toy.run(out, 3)
    assert len(assert_whole(out, "toy").records) == 5


def test_on_postgresql_the_longest_folder_that_is_accepted_works(tmp_path_factory):
    parent = tmp_path_factory.getbasetemp()
    longest = parent / ("x" * (114 - len(parent.as_uri()) - 1))
    with postgresql() as uri:
        for too_long in (longest.with_name(longest.name + "x"), parent / ("é" * 20)):
            with pytest.raises(InputError, match="Give a shorter --out"):
                toy.run(too_long, 1, tracking_uri=uri)
            assert not too_long.exists()
        study = toy.run(with_stores(longest), 1, tracking_uri=uri)
        assert_whole(longest, "toy", tracking_uri=uri)
        assert len(Store.at(longest, uri).client().get_run(study.runs.parent_run_id).info.artifact_uri) == 200


def test_each_of_many_workers_with_several_threads_gets_one_trial():
    distributed = pytest.importorskip("distributed")
    from studies.engine import cluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp", "memory_limit": 0}
    with distributed.LocalCluster(n_workers=24, threads_per_worker=4, processes=False, **local) as workers:
        pool = cluster.Cluster(toy.problem(), workers.scheduler_address, None, "id")
        try:
            pool.start(toy.problem().prepare(None))
            with cluster._ONE_AT_A_TIME:  # these workers share a process, so this holds up every trial
                for trial in range(pool.slots()):
                    pool.submit(Job(trial, "none", {}, 0))
                states = workers.scheduler.workers.values()
                until(lambda: sum(len(worker.processing) for worker in states) == 24)
                assert [len(worker.processing) for worker in states] == [1] * 24
        finally:
            pool.close()
