import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from faircf._util.outputs import Output, as_inputs
from faircf.errors import InputError


def write(path, text, **how):
    with Output(path, **how).file() as draft:
        draft.write_text(text)


def write_several(folder, **texts):
    with Output(folder / "index").files() as draft:
        for name, text in texts.items():
            (draft / name).write_text(text)


def contents(folder):
    return {file.name: file.read_text() for file in folder.glob("[!.]*")}


def test_an_output_is_replaced_until_the_user_changes_it(tmp_path):
    path = tmp_path / "new/lists.csv"
    write(path, "week 1")
    path.chmod(0o600)
    write(path, "week 2")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("week 2", 0o600)
    for theirs in ("week 2, edited", "week 1"):
        path.write_text(theirs)
        with pytest.raises(InputError, match=r"has changed since.*--overwrite"):
            Output(path)
    write(path, "week 3", overwrite=True)
    write(path, "week 4")
    assert contents(path.parent) == {"lists.csv": "week 4"}


def test_an_input_is_never_replaced_under_any_name(tmp_path):
    write(source := tmp_path / "ratings.csv", "ours once")
    (tmp_path / "soft.csv").symlink_to(source)
    os.link(source, tmp_path / "hard.csv")
    for name in ("ratings.csv", "soft.csv", "hard.csv"):
        with pytest.raises(InputError, match="one of this command's inputs"):
            Output(tmp_path / name, True, as_inputs([str(source), ".", "", None, 3]))


def test_a_file_that_appears_during_the_work_stays_and_nothing_else_does(tmp_path):
    path = tmp_path / "lists.csv"

    def work():
        with Output(path).file() as draft:
            draft.write_text("ours")
            path.write_text("theirs")

    with pytest.raises(InputError, match="exists"):
        work()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["theirs"]


def test_earlier_files_that_are_not_written_again_go_unless_they_have_changed(tmp_path):
    write_several(tmp_path, index="1", a="1", b="1")
    (tmp_path / "b").write_text("theirs")
    write_several(tmp_path, index="2", c="2")
    assert contents(tmp_path) == {"index": "2", "b": "theirs", "c": "2"}


KILLED = """
import os, sys, pathlib
from faircf._util.outputs import Output
folder, moment = pathlib.Path(sys.argv[1]), sys.argv[2]
sys.addaudithook(lambda event, args: event == "os.rename" and args[1].endswith(moment) and os._exit(9))
with Output(folder / "index").files() as draft:
    for name in ("a", "index"):
        (draft / name).write_text("killed")
"""


@pytest.mark.parametrize("before_moving", ["/a", "/index", ".faircf"])
def test_the_next_writer_takes_over_from_a_killed_one_and_leaves_no_draft(tmp_path, before_moving):
    write_several(tmp_path, index="1", a="1")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, before_moving]).returncode == 9
    assert list(tmp_path.glob(".draft*"))
    write_several(tmp_path, index="2", a="2")
    assert contents(tmp_path) == {"index": "2", "a": "2"}
    assert not list(tmp_path.glob(".draft*"))


def test_writers_at_once_take_turns(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write_several(tmp_path, index=str(n), a=str(n)), range(40)))
    assert len(set(contents(tmp_path).values())) == 1
    assert sorted(file.name for file in tmp_path.iterdir()) == [".index.faircf", "a", "index"]
