"""A copy of the package that cannot be written, with no home to write to either."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import faircf
from faircf._util import caches


def test_numba_and_matplotlib_load_without_a_word(tmp_path):
    # Permissions do not hold root back, so a file stands wherever a cache's folder would be made.
    package = shutil.copytree(
        Path(faircf.__file__).parent, tmp_path / "faircf", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in {file.parent for file in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    code = "import numba, faircf.ranking.top_k, matplotlib; print(faircf.__file__, matplotlib.get_cachedir())"
    env = {"HOME": os.devnull, "TMPDIR": str(tmp_path)}
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert ran.stderr == ""
    assert ran.stdout == f"{package / '__init__.py'} {tmp_path}/faircf-cache-{os.geteuid()}\n"


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    """chosen(**environment) is where numba's and Matplotlib's caches then go."""
    monkeypatch.setattr(caches.tempfile, "tempdir", str(tmp_path))
    monkeypatch.delitem(sys.modules, "numba", raising=False)

    def choose(**environment):
        with monkeypatch.context() as patched:
            patched.setattr(os, "environ", environment)
            caches.ensure_writable_caches()
        return environment.get("NUMBA_CACHE_DIR"), environment.get("MPLCONFIGDIR")

    return choose


def test_a_writable_home_and_the_users_own_setting_stand(chosen, tmp_path):
    assert chosen(HOME=str(tmp_path)) == (None, None)
    assert chosen(HOME=os.devnull, NUMBA_CACHE_DIR="mine")[0] == "mine"


def test_a_folder_that_others_can_write_to_is_not_used(chosen):
    usual, _ = chosen(HOME=os.devnull)
    assert chosen(HOME=os.devnull) == (usual, usual)
    Path(usual).chmod(0o777)
    instead, _ = chosen(HOME=os.devnull)
    assert instead != usual
    assert Path(instead).stat().st_mode & 0o077 == 0
