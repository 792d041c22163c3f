"""A cached kernel is used again only while every source that was compiled into it is unchanged."""

import importlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numba
import pytest

from faircf._kernels import discriminator
from faircf._kernels.sources import sources_of
from faircf._util import startup

ROOT = Path(__file__).parents[3]
PACKAGE = {
    "__init__": "",
    "limits": "LIMIT = 1",
    "scales": "SCALE = 10",
    "unrelated": "TITLE = 1",
    "callee": """
from faircf._kernels.compiler import compiled
from toy_kernels.limits import LIMIT

@compiled
def limit():
    return LIMIT + 0
""",
    "caller": """
from faircf._kernels.compiler import compiled
from toy_kernels import callee, unrelated
from toy_kernels.scales import SCALE

_FACTOR = 2 * SCALE

def title():
    return unrelated.TITLE

@compiled
def kernel():
    return _helper()

@compiled
def _helper():
    return _FACTOR * callee.limit()
""",
}
TRIAL = """
import json
from faircf import methods
from faircf.audit import evaluate
from faircf.bases import fit_base
from faircf.data import DataOptions

split = DataOptions(dataset="demo").load()
base = fit_base(split.for_training(), "pmf")
fit = methods.fit(split.for_training(), base, "faircf", {}, rounds=10)
print(json.dumps(evaluate(fit.recommender, split, seed=0, full=True).metrics))
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "toy_kernels"
    folder.mkdir()
    for name, source in PACKAGE.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python's own cache misses an edit within a second
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(startup, "IMPORTED_AT", startup.IMPORTED_AT)
    return folder


def restart():
    """Forget the package, as a new process would."""
    for name in [name for name in sys.modules if name.startswith("toy_kernels")]:
        del sys.modules[name]
    startup.IMPORTED_AT = time.time()


def run():
    """The kernel's result, and whether it came from the cache."""
    kernel = importlib.import_module("toy_kernels.caller").kernel
    return kernel(), bool(kernel.stats.cache_hits)


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("callee", "+ 0", "+ 2", (60, False)),
        ("limits", "1", "2", (40, False)),
        ("scales", "10", "50", (100, False)),
        ("unrelated", "1", "2", (20, True)),
    ],
)
def test_an_edit_recompiles_just_the_kernels_that_it_can_reach(package, module, old, new, expected):
    restart()
    assert run() == (20, False)
    edit(package / f"{module}.py", old, new)
    restart()
    assert run() == expected


def test_a_process_that_imported_the_old_code_does_not_cache_it_as_the_new(package):
    restart()
    importlib.import_module("toy_kernels.limits")
    time.sleep(0.02)  # files are stamped by a coarser clock
    edit(package / "limits.py", "1", "2")
    assert run() == (20, False)
    restart()
    assert run() == (40, False)


@pytest.mark.parametrize("own_folder", [False, True])
def test_outdated_kernels_are_removed(package, tmp_path, monkeypatch, own_folder):
    cache = tmp_path / "cache" if own_folder else package / "__pycache__"
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(cache) if own_folder else "")
    restart()
    run()
    before = set(cache.rglob("*.nb[ci]"))
    edit(package / "limits.py", "1", "2")
    edit(package / "caller.py", "_helper", "_renamed")
    restart()
    run()
    after = set(cache.rglob("*.nb[ci]"))
    assert len(after) == len(before) == 6  # an index and the code of three kernels
    assert not after & before
    assert not numba.config.CACHE_LOCATOR_CLASSES


def test_a_kernel_depends_on_the_intrinsics_of_its_callees():
    assert {"dense.py", "simd.py"} <= {file.name for file in sources_of(discriminator.propagate.py_func)}


def test_no_kernel_goes_round_the_compiler_and_no_import_is_hidden_from_it():
    bypass = re.compile(r"\b(n?jit|(gu)?vectorize|cfunc)\b[(,\n]|\bcache=True|^\s*from \.|import \*", re.M)
    files = [file for name in ("faircf", "studies", "tracking") for file in (ROOT / name).rglob("*.py")]
    assert [file.name for file in files if bypass.search(file.read_text())] == ["compiler.py"]


@pytest.mark.slow
def test_freshly_compiled_kernels_give_the_results_of_cached_ones(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "OMP_NUM_THREADS": "1"}
    fresh, cached = (subprocess.check_output([sys.executable, "-c", TRIAL], env=environment) for _ in "12")
    assert any(tmp_path.rglob("*.nbc"))
    assert b"auc_lists" in fresh
    assert fresh == cached
