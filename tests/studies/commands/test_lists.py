import json

import pytest

from studies.cli import run
from tests.list_cases import knn_case


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    for name, frame in zip(("clicks", "held_out", "users", "candidates"), knn_case(), strict=True):
        frame.to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.fixture
def faircf(files, capsys, monkeypatch):
    monkeypatch.chdir(files)

    def command(line):
        capsys.readouterr()
        status = run(line.split())
        printed = capsys.readouterr()
        return status, printed.out, printed.err

    return command


DATA = "--ratings clicks.csv --test-ratings held_out.csv --users users.csv --feedback implicit"


def test_the_audit_of_lists_gates_and_reports(faircf, files):
    status, out, err = faircf(f"audit --lists candidates.csv {DATA} --max-auc 0.6 --report a.html --json")
    found = json.loads(out)
    assert (status, found["passed"]) == (1, False)
    assert "auc_lists<=0.6 (broken)" in err
    assert found["auc_lists"] > 0.7
    assert found["test_ndcg_at_10"] > 0.05
    assert "fairness_at_50" in found
    assert "Audit of candidates.csv" in (files / "a.html").read_text("utf-8")


def test_flags_for_vectors_are_refused_beside_lists(faircf):
    status, _, err = faircf("audit --lists candidates.csv --users users.csv --user-key vector")
    assert status
    assert "--user-key is for a model with vectors" in err
