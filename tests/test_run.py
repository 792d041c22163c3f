"""What ./run asks of pip. A stand-in for Python notes each call, so nothing is installed or downloaded."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYTHON = """#!/bin/sh
case "$*" in
"-m venv "*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
"-m pip config list") echo "$PIP_SETTINGS" ;;
*" install "*) echo "$*" >>"$CALLS" && ! echo "$*" | grep -qF -e "${FAILS_ON:-nothing}" ;;
esac
"""


@pytest.fixture
def run(tmp_path):
    """run(**environment) gives the finished process, and for each install whether it was of the CPU build."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("dirname", "cat", "cksum", "grep", "mkdir", "cp", "true"):
        (programs / name).symlink_to(shutil.which(name))
    for name in ("run", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)

    def run(system="Linux", gpu=False, **environment):
        scripts = {"python3": PYTHON, "uname": f"#!/bin/sh\necho {system}"}
        for name, text in (scripts | ({"nvidia-smi": "#!/bin/sh"} if gpu else {})).items():
            (programs / name).write_text(text)
            (programs / name).chmod(0o755)
        environment |= {"PATH": str(programs), "CALLS": str(tmp_path / "calls")}
        ran = subprocess.run([tmp_path / "run", "true"], env=environment, capture_output=True, text=True)
        return ran, ["/whl/cpu torch" in call for call in (tmp_path / "calls").read_text().splitlines()]

    return run


@pytest.mark.parametrize(
    ("machine", "installs"),
    [
        ({}, [True, False]),
        ({"FAILS_ON": "/whl/cpu"}, [True, False]),
        ({"gpu": True}, [False]),
        ({"FAIRCF_CUDA": "1"}, [False]),
        ({"system": "Darwin"}, [False]),
        ({"PIP_SETTINGS": "global.index-url='http://127.0.0.1/simple'"}, [False]),
    ],
)
def test_linux_without_a_gpu_gets_the_cpu_build_of_torch_once(run, machine, installs):
    for _ in range(2):
        ran, made = run(**machine)
        assert (ran.returncode, made) == (0, installs)


def test_a_failed_install_names_the_systems_that_work_and_is_tried_again(run):
    ran, _ = run(gpu=True, FAILS_ON="[dev]")
    assert ran.returncode == 1
    assert "macOS 14 or later" in ran.stderr
    assert len(run(gpu=True)[1]) == 2
