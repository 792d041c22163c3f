import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from studies import cli
from studies.core import templates


def test_help_loads_nothing_heavy():
    code = (
        "import sys; from studies import cli; cli.run(['--help']); cli.run(['pareto', '--help']); "
        "print({'torch', 'mlflow', 'optuna', 'numba', 'sklearn'} & set(sys.modules))"
    )
    root = Path(cli.__file__).parents[1]
    printed = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=root, check=True
    )
    assert all(word in printed.stdout for word in [*cli.COMMANDS, "--d1-steps", "--hide-labels"])
    assert printed.stdout.endswith("set()\n")


def test_a_lack_of_memory_is_told_without_a_traceback(tiny_flags, tmp_path, capsys):
    path, users = tmp_path / "vast.npz", tiny_flags[tiny_flags.index("--users") + 1]
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("user_ids", "user_factors"):
            with archive.open(f"{name}.npy", "w") as array:
                header = {"descr": "<f8", "fortran_order": False, "shape": (10**15, 8)}
                np.lib.format.write_array_header_1_0(array, header)
    assert cli.run(["audit", "--embeddings", str(path), "--users", users, "--out", str(tmp_path)]) == 1
    assert "Out of memory" in capsys.readouterr().err


def test_a_terminal_that_lacks_a_character_gets_its_code(tiny_flags, tmp_path):
    users = pd.read_csv(tiny_flags[tiny_flags.index("--users") + 1]).replace({"F": "女"})
    users.to_csv(tmp_path / "users.csv", index=False)
    files = ["--ratings", tiny_flags[tiny_flags.index("--ratings") + 1], "--users", tmp_path / "users.csv"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "studies", "data", *files],
        cwd=Path(cli.__file__).parents[1],
        env=os.environ | {"PYTHONIOENCODING": "latin-1"},
    )
    assert f"\\u5973: {(users.gender == '女').sum()}".encode() in printed


def test_no_file_hides_a_standard_module():
    assert not {file.stem for file in Path(cli.__file__).parent.iterdir()} & sys.stdlib_module_names


def test_data_says_what_was_read(tiny_flags, capsys):
    assert cli.run(["data", *tiny_flags[:4], "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["users"], sum(printed["groups"]["gender"].values())) == (300, 300)
    assert cli.run(["data", "--dataset", "demo"]) == 0
    assert capsys.readouterr().out.startswith("demo (synthetic data)")


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("pareto --trails 3", "--trials"),
        ("pareto --trials many", "--trials"),
        ("pareto --trials=-1", "--trials must be at least 0"),
        ("pareto --jobs 0", "--jobs must be at least 1"),
        ("pareto --seed=-1", "--seed must be from 0"),
        ("pareto --timeout soon", "--timeout must be a time"),
        ("pareto --sampler best", "Unknown sampler"),
        ("pareto --method nope", "Unknown method"),
        ("pareto --method faircf,none", "none is a reference"),
        ("pareto --method leace --beta 1", "leace has no hyperparameter beta"),
        ("pareto --beta 0,1", "has 2 values"),
        ("pareto --beta 1 --set beta=2", "given twice"),
        ("pareto --set beta", "NAME=VALUE"),
        ("pareto --d1-steps 9:2", "from 9 down to 2"),
        ("pareto --objectives rmse,acu", "no metric 'acu'"),
        ("pareto --objectives test_rmse,auc", "may not see test ratings"),
        ("pareto --objectives rmse,auc_hidden", "--hide-labels"),
        ("pareto --constraint auc", "Cannot read the constraint"),
        ("pareto --layer-attention", "needs the base lrgccf"),
        ("pareto --device tpu", "Unknown device"),
        ("pareto --name ../up", "cannot name a study"),
        ("pareto --storage nope://me:hunter2@host/db", "nope://me@host/db"),
        ("pareto --tracking-uri ./mlruns", "neither an MLflow server"),
        ("pareto --settings missing.toml", "Cannot read the settings"),
        ("train --beta 1:2", "Ranges are for pareto"),
        ("train --beta nan", "finite"),
        ("train --method faircf,leace", "one --method"),
    ],
)
def test_bad_input_exits_2_with_the_cause_and_writes_nothing(words, says, tiny_flags, tmp_path, capsys):
    assert cli.run([*words.split(), *tiny_flags, "--out", str(tmp_path)]) == 2
    printed = capsys.readouterr()
    assert says in printed.err
    assert not printed.out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("trails = 3", "unknown setting 'trails'. Did you mean trials?"),
        ("trials = 'many'", "trials"),
        ("trials = [1, 2]", "trials"),
        ("trials =", "line 1"),
        ("format_version = 99", "Upgrade faircf"),
        ("\ufeffratings = 'beside.csv'\r\nbeta = [0.1, 1]\r\n[set]\r\ngamma = 0", "settings/beside.csv"),
    ],
)
def test_a_bad_settings_file_exits_2_with_the_cause(text, says, tmp_path, capsys):
    (tmp_path / "settings").mkdir()
    (tmp_path / "settings/study.toml").write_text(text + "\n", encoding="utf-8")
    assert (
        cli.run(["pareto", "--settings", str(tmp_path / "settings/study.toml"), "--out", str(tmp_path)]) == 2
    )
    assert says in capsys.readouterr().err


@pytest.mark.parametrize(
    ("kind", "shown"),
    [("txt", "<b>*a*\\t\\x1b"), ("md", "&lt;b\\>\\*a\\* \x1b"), ("html", "&lt;b&gt;*a*\t\x1b")],
)
def test_each_kind_of_template_keeps_a_value_as_text(kind, shown):
    assert templates.environment(f".{kind}").from_string("{{ name }}").render(name="<b>*a*\t\x1b") == shown


@pytest.mark.parametrize("command", ["", "pareto", "choose", "compare"])
def test_the_examples_of_help_can_be_pasted(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert cli.run([*command.split(), "--help"]) == 0
    examples = capsys.readouterr().out.partition("For example:\n\n")[2].partition("\n\n")[0].splitlines()
    assert examples
    for line in examples:
        assert re.fullmatch(r"  faircf( \S+)+ *(# .*)?", line)
