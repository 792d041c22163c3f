"""Real servers and commands for tests, on loopback. Each is stopped with all of its children."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tracking.urls import with_driver

ROOT = Path(__file__).parents[1]
PASSWORD = "hunter2-secret"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "what the test waits for did not happen"
        time.sleep(0.2)
    return found


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def session_of(process):
    """The live processes that `process` started, itself included, even after it has died."""
    found = []
    for each in psutil.process_iter():
        with suppress(ProcessLookupError, PermissionError, psutil.NoSuchProcess):
            if os.getsid(each.pid) == process.pid and each.status() != psutil.STATUS_ZOMBIE:
                found.append(each)
    return found


@contextmanager
def python(*arguments, log, env=None, **options):
    """Run Python in a session of its own, with its output in the file `log`."""
    env = os.environ | {"PYTHONPATH": str(ROOT)} | (env or {})
    with Path(log).open("ab") as output:
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(
            command,
            stdout=output,
            stderr=output,
            env=env,
            cwd=Path(log).parent,
            start_new_session=True,
            # Tests that run as a shell's background job would otherwise hand down an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
    try:
        yield process
    finally:
        for left in session_of(process):
            with suppress(psutil.NoSuchProcess):
                left.kill()
        process.wait()


@contextmanager
def mlflow_server(folder, port, database="sqlite:///mlflow.db"):
    """A tracking server that keeps its artifacts, and by default its database, in `folder`."""
    flags = ["--port", port, "--workers", 1]
    env = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_BACKEND_STORE_URI": with_driver(database)}
    with python(
        "-m", "mlflow", "server", "--host", "127.0.0.1", *flags, log=folder / "log", env=env
    ) as server:
        until(lambda: listening(port))
        yield server


@contextmanager
def postgresql():
    """Yield the URL, with a password, of a new PostgreSQL server's database."""
    pytest.importorskip("psycopg2")
    found = [
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")),
        *filter(None, [shutil.which("initdb")]),
    ]
    if not found:
        pytest.skip("needs PostgreSQL's server programs")
    programs, port = Path(found[-1]).resolve().parent, free_port()
    # PostgreSQL refuses to run as root, and its own user cannot enter pytest's folders.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        Path(folder, "password").chmod(0o644)
        quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        create = [
            "-D",
            "data",
            "-U",
            "faircf",
            "-A",
            "scram-sha-256",
            "--pwfile",
            "password",
            "-E",
            "UTF8",
            "-N",
        ]
        subprocess.run([programs / "initdb", *create], check=True, **quietly)
        serve = ["-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", folder, "-F"]
        server = subprocess.Popen([programs / "postgres", *serve], **quietly)
        try:
            ready = [programs / "pg_isready", "-h", "127.0.0.1", "-p", str(port)]
            until(lambda: subprocess.run(ready, **quietly).returncode == 0)
            yield f"postgresql://faircf:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()
