"""The version of the code that ran a trial."""

import shutil
import subprocess
import tomllib
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]


@cache
def package_version() -> str:
    from importlib.metadata import PackageNotFoundError, version  # slow to load

    try:
        return version("faircf")
    except PackageNotFoundError:  # `python studies/pareto.py` in a checkout that was never installed
        return str(tomllib.loads((_ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"])


@cache
def code_version() -> str:
    """The package's version, and in a checkout the commit, as in 0.1.0+1a2b3c4-dirty."""
    commit = _git("rev-parse", "--short", "HEAD") if (_ROOT / ".git").exists() and shutil.which("git") else ""
    if not commit:
        return package_version()
    return f"{package_version()}+{commit}{'-dirty' if _git('status', '--porcelain', '-uno') else ''}"


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(_ROOT), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
