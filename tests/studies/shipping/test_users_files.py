"""Every command that writes where the user says keeps to one rule."""

import pytest

from studies import cli


def test_each_command_replaces_its_own_output_and_no_other_file(study, faircf, first_study, tmp_path):
    model = ["--embeddings", study.trial_folder(0) / "embeddings.npz"]
    model += ["--users", first_study.out.parent / "users.csv"]
    commands = {
        "lists.csv": ["recommend", "--user", "007", "--output", tmp_path / "lists.csv"],
        "users.parquet": ["export", "--output", tmp_path],
        "fair.npz": ["repair", *model, "--method", "leace", "--output", tmp_path / "fair.npz"],
        "audit.html": ["audit", *model, "--quick", "--report", tmp_path / "audit.html"],
        "fronts.svg": ["compare", "--plot", tmp_path / "fronts.svg"],
    }
    for name, words in commands.items():
        (file := tmp_path / name).write_bytes(b"mine")
        assert "--overwrite" in faircf(*words, status=2)
        assert file.read_bytes() == b"mine"
        faircf(*words, "--overwrite")
        faircf(*words)
        file.write_bytes(edited := file.read_bytes() + b"\n")
        assert f"{name} has changed" in faircf(*words, status=2)
        assert file.read_bytes() == edited


def test_no_flag_replaces_an_input_or_a_studys_source(study, faircf, tmp_path):
    (new := tmp_path / "new.csv").write_text("user,item,rating\nann,007,5\n")
    assert "inputs" in faircf("recommend", "--ratings", new, "--output", new, "--overwrite", status=2)
    sources = (study.folder / "settings.toml").read_text()
    source = next(line for line in sources.splitlines() if line.startswith("ratings")).split('"')[1]
    assert "a source of the study films" in faircf(
        "recommend", "--all", "--output", source, "--overwrite", status=2
    )
    assert new.read_text().endswith("ann,007,5\n")


def test_an_edited_table_of_a_reproduction_stays(study, faircf):
    words = ["reproduce", "--paper", "profairrec", "--dataset", "demo", "--part", "data", "--name", "paper"]
    faircf(*words)
    faircf(*words)
    (table := study.out / "results/paper/data.md").write_text("my wording")
    assert "data.md has changed" in faircf(*words, status=2)
    assert table.read_text() == "my wording"
    faircf(*words, "--overwrite")
    assert table.read_text() != "my wording"


@pytest.mark.parametrize("command", ["pareto", "train"])
def test_a_study_does_not_move_into_the_users_folder(command, tiny_flags, tmp_path, capsys):
    (mine := tmp_path / "results/mine/cache/notes.txt").parent.mkdir(parents=True)
    mine.write_text("mine")
    before = set(tmp_path.rglob("*"))
    assert cli.run([command, *tiny_flags, "--name", "mine", "--out", str(tmp_path)]) == 2
    assert "is not a study's folder" in capsys.readouterr().err
    assert set(tmp_path.rglob("*")) == before
