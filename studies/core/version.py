"""The version of the code that ran a trial."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from faircf import __version__

_ROOT = Path(__file__).resolve().parents[2]


@cache
def code_version() -> str:
    """The package's version, and in a checkout the commit, as in 1.2.0+1a2b3c4-dirty."""
    commit = _git("rev-parse", "--short", "HEAD") if (_ROOT / ".git").exists() and shutil.which("git") else ""
    if not commit:
        return __version__
    has_edits = bool(_git("status", "--porcelain", "--untracked-files=no"))
    return f"{__version__}+{commit}-dirty" if has_edits else f"{__version__}+{commit}"


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(_ROOT), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
