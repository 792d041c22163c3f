import os
from pathlib import Path

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.pop("MLFLOW_REGISTRY_URI", None)
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

REAL_DATA = Path(os.environ["FAIRCF_DATA"]).resolve() if os.environ.get("FAIRCF_DATA") else None
if REAL_DATA:
    # Tests change directory, so a relative path would stop working.
    os.environ["FAIRCF_DATA"] = str(REAL_DATA)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        for item in items:
            if "slow" in item.keywords:
                item.add_marker(pytest.mark.skip(reason="slow: pass --slow"))


@pytest.fixture(scope="session")
def real_data():
    """real_data("ml-1m") is that data set's folder; the test is skipped where it is absent."""

    def folder(name):
        if REAL_DATA is None or not (REAL_DATA / name).is_dir():
            pytest.skip(f"needs {name} in the folder that FAIRCF_DATA names")
        return REAL_DATA / name

    return folder


@pytest.fixture(scope="session")
def demo():
    from faircf.data import load_data

    return load_data(dataset="demo")
