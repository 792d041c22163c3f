import json

import numpy as np
import pandas as pd
import pytest

from faircf import Recommender, audit_embeddings


def read(folder, kind, format):
    if format == "npy":
        return [np.load(folder / f"{kind}_{name}.npy") for name in ("ids", "factors", "bias")]
    if format == "parquet":
        table = pd.read_parquet(folder / f"{kind}s.parquet")
        return table[kind], np.stack(table.vector), table.bias
    table = pd.read_csv(folder / f"{kind}s.csv", dtype={kind: str})
    assert "'=1+1" in table[kind].tolist()
    return table[kind].str.removeprefix("'"), table.filter(like="vector").astype("f"), table.bias.astype("f")


@pytest.mark.parametrize("format", ["parquet", "csv", "npy"])
def test_the_files_hold_the_chosen_model_exactly(study, faircf, tmp_path, format):
    done = faircf("export", "films", "--output", tmp_path / "new/folder", "--format", format)
    model = Recommender.load(study.trial_folder(2) / "embeddings.npz")
    for kind in ("user", "item"):
        for found, name in zip(
            read(tmp_path / "new/folder", kind, format), ("ids", "factors", "bias"), strict=True
        ):
            assert np.array_equal(found, getattr(model, f"{kind}_{name}"))
    assert json.loads((tmp_path / "new/folder/export.json").read_text())["mu"] == done["mu"] == model.mu


def test_an_export_can_be_audited(study, faircf, tmp_path):
    mu = faircf("export", "--output", tmp_path)["mu"]
    files = {"item_embeddings": tmp_path / "items.parquet", "split": study.folder / "split.parquet"}
    found = audit_embeddings(tmp_path / "users.parquet", mu=mu, quick=True, **files).metrics
    assert found["rmse"] == pytest.approx(study.record(2).metrics["rmse"])


def test_only_an_earlier_export_is_replaced(study, faircf, tmp_path):
    folder = tmp_path / "mine"
    faircf("export", "--output", folder)
    (folder / "users.csv").write_text("my labels")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert "users.csv exists" in faircf("export", "--output", folder, "--format", "csv", status=2)
    assert "the study's own files" in faircf("export", "--output", study.folder, "--overwrite", status=2)
    assert "Unknown format" in faircf("export", "--output", folder, "--format", "xls", status=2)
    assert before == {file: file.read_bytes() for file in folder.iterdir()}

    faircf("export", "--output", folder, "--format", "npy", "--trial", 3)
    assert {file.name for file in folder.glob("[!.]*") if file.suffix != ".npy"} == {
        "users.csv",
        "export.json",
    }
