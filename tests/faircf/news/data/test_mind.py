"""MIND's layout, and pretrained vectors."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from faircf.errors import InputError
from faircf.news import load_news
from faircf.news.data import mind
from faircf.news.data.pretrained_vectors import word_vectors
from faircf.news.data.summary import describe, fingerprint, knowledge_note
from faircf.news.models.layers import embedding_table
from tests.news_cases import rows

PARIS = [{"Type": "G", "WikidataId": "Q90", "OccurrenceOffsets": [0], "SurfaceForms": ["Paris"]}]
NEWS = [
    f'N1\tnews\tworld\t"Rain in Paris\tAn abstract\turl\t{json.dumps(PARIS)}\t[]',
    "N2\tsports\ttennis\tRain stops play\t\turl\t[]\t[]",
    "N3\tsports\tgolf\tPlay in Paris\t\t\t\t",
]


def impressions(day):
    return [
        f"{n}\tU{n % 3}\t11/{day}/2019 {n}:00:00 PM\t{'N3 N9 N2' * (n > 1)}\tN1-1 N2-0" for n in range(1, 11)
    ]


def write(folder, news=NEWS, behaviours=None, end="\n"):
    folder.mkdir(exist_ok=True)
    (folder / "news.tsv").write_text(end.join(news) + end, newline="")
    (folder / "behaviors.tsv").write_text(
        end.join(impressions(12) if behaviours is None else behaviours), newline=""
    )
    return folder


def load(folder, **options):
    return load_news("mind", data_dir=folder, **(options or {"provider_column": "category"}))


def test_a_spreadsheets_empty_cells_are_skipped_and_its_title_is_no_article(tmp_path):
    padded = write(tmp_path / "padded", [f"{line}\t" for line in NEWS], [*impressions(12), "\t" * 4])
    assert fingerprint(load(padded)) == fingerprint(load(write(tmp_path / "plain")))
    with pytest.raises(InputError, match="line 1: no category"):
        load(write(tmp_path / "titled", ["Report" + "\t" * 7, *NEWS]))


def test_one_part_is_split_by_time(tmp_path):
    split = load(write(tmp_path, behaviours=impressions(12)[::-1]))
    behaviour, ids = split.behaviour, split.catalogue.ids
    assert [len(part) for part in (behaviour.train, behaviour.valid, behaviour.test)] == [7, 1, 2]
    assert behaviour.user_ids[behaviour.test.user].tolist() == ["U0", "U1"]
    assert rows(behaviour.train.history, ids)[:2] == [[], ["N3", "N2"]]
    assert rows(behaviour.valid.shown, ids) == [["N1", "N2"]]
    assert behaviour.train_clicks.tolist() == [7, 0, 0]
    assert behaviour.notes == ("9 mention(s) of articles that are not in news.tsv left out.",)
    assert split.caveat == "category as stand-in for provider, sample"
    assert not split.catalogue.content.subcategory.any()


def test_the_official_archives_with_dev_as_the_test_part(tmp_path):
    for name, day in (("MINDsmall_train", 12), ("MINDsmall_dev", 15)):
        folder = write(tmp_path / name, NEWS if day == 15 else NEWS[:2], impressions(day))
        (folder / "entity_embedding.vec").write_text("Q1\t9\t9\t\nQ90\t0.5\t-1\t\n")
    (tmp_path / "p.json").write_text('{"N1": "A", "N2": "B", "N3": "B"}')
    split = load(tmp_path, providers=tmp_path / "p.json")
    behaviour, content = split.behaviour, split.catalogue.content
    assert [len(part) for part in (behaviour.train, behaviour.valid, behaviour.test)] == [9, 1, 10]
    assert (split.catalogue.provider.tolist(), split.caveat) == ([0, 1, 1], "sample")
    assert content.category.tolist() == [1, 2, 2]
    assert content.entity_vectors.tolist() == [[0, 0], [0.5, -1]]
    assert content.title_entities[0].tolist() == [0, 0, 1]
    for name in ("MINDsmall_train", "MINDsmall_dev"):
        shutil.make_archive(tmp_path / "zipped" / name, "zip", tmp_path / name)
    assert fingerprint(load(tmp_path / "zipped", providers=tmp_path / "p.json")) == fingerprint(split)


def test_line_ends_blank_lines_and_block_size_change_nothing(tmp_path, monkeypatch):
    clean = fingerprint(load(write(tmp_path / "clean")))
    monkeypatch.setattr(mind, "_BLOCK_BYTES", 70)
    saved = write(tmp_path / "saved", [*NEWS, ""], [*impressions(12), *[""] * 99], "\r\n")
    assert fingerprint(load(saved)) == clean


def test_files_saved_again_with_quotes_give_the_same_data(tmp_path):
    def quoted(lines):
        return ['"' + line.replace('"', '""').replace("\t", '"\t"') + '"' for line in lines]

    saved = write(tmp_path / "saved", quoted(NEWS), [*quoted(impressions(12)), "  "])
    assert fingerprint(load(saved)) == fingerprint(load(write(tmp_path / "clean")))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"behaviours": ["1\tU1\t11/12/2019 1:00:00 PM\t\tN1 N2"]}, "'N1' has no label"),
        ({"behaviours": ["1\tU1\tyesterday\t\tN1-1 N2-0"]}, "'yesterday' is not a time"),
        ({"behaviours": ["1,U1"]}, "behaviors.tsv cannot be read"),
        ({"behaviours": []}, "has no impressions"),
        ({"news": [*NEWS, "N4,news"]}, "line 4: 1 fields"),
        ({"news": ["N1\ta\tb\tc\td\te\t[{\t[]"]}, "line 1: the entities"),
    ],
)
def test_bad_files_name_their_cause(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(write(tmp_path, **files))


def test_it_must_be_told_the_providers_and_where_the_files_are(tmp_path):
    with pytest.raises(InputError, match="Accept its licence"):
        load(tmp_path)
    with pytest.raises(InputError, match="--providers FILE"):
        load_news("mind", data_dir=write(tmp_path))


def test_the_real_sample_warns_of_what_it_lacks(real_data):
    split = load(real_data("mind-sample"))
    about = describe(split, 0.5)
    assert (about["items"], sum(about["impressions"].values())) == (51_282, 5_000)
    assert any("only 17 article(s)" in note for note in about["notes"])
    assert knowledge_note(split).startswith("ran almost without knowledge")


@pytest.mark.parametrize("head", ["", "\ufeff", "3 2\n"])
def test_glove_vectors_reach_the_words_of_titles(head, tmp_path):
    (tmp_path / "glove.txt").write_text(f"{head}rain 1 2\nrain check 7 7\nparis -3 0.5\n")
    split = load(write(tmp_path), provider_column="category", word_vectors=str(tmp_path / "glove.txt"))
    content = split.catalogue.content
    assert content.word_vectors[content.title[0]].tolist() == [[1, 2], [0, 0], [-3, 0.5]]
    rain = embedding_table(len(content.word_vectors), 2, content.word_vectors).weight[content.title[0, 0]]
    assert (rain[1] / rain[0]).item() == pytest.approx(2)


@pytest.mark.parametrize(
    ("text", "message"), [("a 1 2\nrain 1 x\n", "line 2"), ("snow 1 2\n", "none of the titles' words")]
)
def test_bad_vectors_name_their_cause(text, message, tmp_path):
    (tmp_path / "glove.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        word_vectors(str(tmp_path / "glove.txt"), ["", "rain"])


@pytest.fixture
def model(tmp_path):
    """A Hugging Face model's folder, whose table has three pieces."""
    tokenizers, stored = pytest.importorskip("tokenizers"), pytest.importorskip("safetensors.numpy")
    pieces = {"[UNK]": 0, "play": 1, "##ing": 2}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(pieces, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(["[UNK]"])
    folder = tmp_path / "owner/model/resolve/main"
    folder.mkdir(parents=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    weights = {"embeddings.word_embeddings.weight": np.array([[9, 9], [2, 0], [0, 4]], np.float32)}
    stored.save_file(weights, folder / "model.safetensors")
    return folder


def test_a_hugging_face_folder_gives_the_mean_of_a_words_pieces(model):
    found = word_vectors(str(model), ["", "play", "playing", "rain"])
    assert found.tolist() == [[0, 0], [2, 0], [1, 2], [0, 0]]
    (model / "model.safetensors").unlink()
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        word_vectors(str(model), ["play"])


class Hub(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
        super().end_headers()


@pytest.mark.slow
def test_a_model_is_fetched_by_name(model, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Hub, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        # The Hub's client reads its address once, when it is imported.
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "home")}
        others = {name: text for name, text in os.environ.items() if not name.startswith("HF_")}
        code = (
            "from faircf.news.data.pretrained_vectors import word_vectors as w; "
            "print(w('owner/model', ['playing']))"
        )
        done = subprocess.run(
            [sys.executable, "-c", f"{code}; w('owner/absent', ['play'])"],
            env=others | hub | {"no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
        server.shutdown()
    assert done.stdout == "[[1. 2.]]\n"
    assert "InputError: --word-vectors owner/absent is no file or folder" in done.stderr
