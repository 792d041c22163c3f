"""What the registered model accepts, as MLflow loads and serves it."""

import json
import os
import shlex
import sys
import urllib.error
import urllib.request
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

from faircf.data.limits import MAX_ID_LENGTH
from faircf.errors import InputError
from faircf.serving.model import FoldIn, ServedModel
from tests.processes import free_port, listening, python, until
from tests.stores import with_stores
from tracking import registry
from tracking.experiment import Entry, Experiment
from tracking.store import Store
from tracking.urls import sqlite_url

ITEMS = 500


def register(store, name="made-up"):
    """A model of random vectors, with the users a and b."""
    draw = np.random.default_rng(0).normal
    model = ServedModel(
        user_ids=np.array(["a", "b"]),
        item_ids=np.arange(ITEMS).astype(str),
        profiles=draw(size=(2, 3)),
        item_factors=draw(size=(ITEMS, 2)),
        item_bias=draw(size=ITEMS),
        mu=3.0,
        rating_range=np.array([1.0, 5.0]),
        rated_starts=np.zeros(3, int),
        rated_items=np.zeros(0, int),
        titles=np.full(ITEMS, ""),
        fold_in=FoldIn(np.zeros(3), np.eye(3), 1.0, 0.0, np.zeros((3, 3)), np.zeros(3)),
    )
    experiment = Experiment(store, "id", Entry("study"))
    experiment.log_trial(0, Entry("t"))
    run_id = experiment.trials[0].run_id
    return registry.register(store, run_id, model, name=name, alias="champion", card="", tags={"trial": "0"})


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    store = Store(with_stores(tmp_path_factory.mktemp("served")))
    entry = register(store)
    model = mlflow.pyfunc.load_model(store.client().get_model_version(entry.model, entry.version).source)
    return lambda *rows, **params: model.predict(pd.DataFrame(rows), params)


@pytest.mark.parametrize(
    ("rows", "params", "says"),
    [
        ([{"user": "x" * (MAX_ID_LENGTH + 1)}, {"user": "a"}], {}, "has 257 characters"),
        ([{"user": "a", "item": "x" * 20_000}], {}, "has 20,000 characters"),
        ([{"user": "x" * 300, "item": "1", "rating": 3.0}], {}, "has 300 characters"),
        ([{"user": "new", "item": "x" * 400, "rating": 3.0}], {}, "has 400 characters"),
        ([{"user": str(n)} for n in range(401)], {"k": 10**9}, "answer would have 200,500 rows"),
        ([{"user": "a"}] * 200_001, {}, "request has 200,001 rows"),
        ([{"user": "a", "itme": "1"}], {}, "does not know 'itme'"),
        ([{"user": "new", "item": "1", "Rating": 5.0}], {}, "does not know 'Rating'"),
        ([{"user": "a"}], {"top_k": 3}, "does not know 'top_k'"),
    ],
)
def test_a_request_is_refused_with_the_cause_and_the_next_is_answered(ask, rows, params, says):
    with pytest.raises(MlflowException, match=says) as raised:
        ask(*rows, **params)
    assert raised.value.get_http_status_code() == 400
    assert len(ask({"user": "x" * MAX_ID_LENGTH})) == 10


def test_the_limit_on_rows_can_be_set(ask, monkeypatch):
    monkeypatch.setenv("FAIRCF_MAX_ROWS", "20")
    assert len(ask({"user": "a"}, {"user": "b"})) == 20
    with pytest.raises(MlflowException, match="the limit is 20"):
        ask({"user": "a"}, k=21)


def test_an_item_that_is_rated_twice_gets_the_mean(ask):
    def after(*ratings):
        return ask(*({"user": "new", "item": "7", "rating": rating} for rating in ratings))

    assert after(1.0, 5.0).equals(after(3.0))
    assert not after(5.0).equals(after(3.0))


def test_a_registry_of_its_own_gets_the_model_and_keeps_the_users_own(tmp_path, monkeypatch):
    store, apart = Store(with_stores(tmp_path / "out")), Store(with_stores(tmp_path / "registry"))
    apart.client().create_registered_model("theirs")
    apart.client().create_model_version("theirs", tmp_path.as_uri(), "f" * 32, {"trial": "0"})
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", apart.uri)
    with pytest.raises(InputError, match="did not make"):
        registry.check_ours(store, "theirs")
    entry = register(store)
    assert (
        apart.client()
        .get_model_version_by_alias(entry.model, entry.alias)
        .source.startswith(store.out.as_uri())
    )
    assert not store.client().search_registered_models()
    assert f"MLFLOW_REGISTRY_URI={apart.uri}" in shlex.split(entry.serve_command)


@pytest.mark.slow
def test_the_printed_command_serves_from_an_awkward_folder_and_another_registry(tmp_path, monkeypatch):
    store, port = Store(with_stores(tmp_path / "it's 100%20é")), free_port()
    with monkeypatch.context() as patched:
        patched.setenv("MLFLOW_REGISTRY_URI", sqlite_url(with_stores(tmp_path / "registry") / "mlflow.db"))
        command = register(store).serve_command.replace("--port 5001", f"--port {port}")
    env = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "TMPDIR": str(tmp_path),
    }

    def post(row):
        body, kind = json.dumps({"dataframe_records": [row]}).encode(), {"Content-Type": "application/json"}
        request = urllib.request.Request(f"http://127.0.0.1:{port}/invocations", body, kind)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.load(answer)["predictions"]

    with python("-c", f"import os; os.system({command!r})", log=tmp_path / "log", env=env) as server:
        until(lambda: listening(port) or server.poll() is not None)
        assert server.poll() is None, (tmp_path / "log").read_text()
        with pytest.raises(urllib.error.HTTPError, match="400") as raised:
            post({"user": "a", "itme": "1"})
        assert b"does not know 'itme'" in raised.value.read()
        assert {row["source"] for row in post({"user": "a"})} == {"trained"}
        assert {row["source"] for row in post({"user": "a", "item": "1", "rating": 5.0})} == {"stale"}
