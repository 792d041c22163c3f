"""Pretrained vectors: a GloVe file, MIND's entity file, or a Hugging Face model's embedding table."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faircf._util.arrays import Floats
from faircf.data.io.downloads import open_member
from faircf.errors import InputError
from faircf.news.text.hub import WEIGHTS, HubModel

_TABLE = re.compile(r"(^|\.)(word_embeddings|tok_embeddings|embed_tokens|wte|shared|embedding)\.weight$")


def word_vectors(source: str, words: Sequence[str]) -> Floats:
    """(words, width), with zeros for a word that the source does not know."""
    path = Path(source).expanduser()
    if path.is_file():
        vectors = text_vectors([(path.parent, path.name)], words)
    elif path.is_dir() or (
        re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and path.suffix not in (".txt", ".vec")
    ):
        vectors = _model_vectors(source, words)
    else:
        raise InputError(f"--word-vectors {source} is no file or folder, nor a model's name as OWNER/MODEL.")
    if not vectors.any():
        raise InputError(f"--word-vectors {source} has none of the titles' words.")
    return vectors


def text_vectors(files: Sequence[tuple[Path, str]], keys: Sequence[str]) -> Floats:
    """From lines of a key and its numbers. Only the lines that are wanted are parsed."""
    rows = {key.encode(): row for row, key in enumerate(keys) if key}
    found: dict[int, Floats] = {}
    width = 0
    for place, name in files:
        with open_member(place, name) as stream:
            for number, line in enumerate(stream, 1):
                key, *rest = line.removeprefix(b"\xef\xbb\xbf").split(None, 1) or [b""]
                if not rest or (number == 1 and key.isdigit() and rest[0].strip().isdigit()):
                    continue  # word2vec and fastText begin with the table's size
                width = width or len(rest[0].split())
                if key not in rows or rows[key] in found or len(cells := rest[0].split()) > width:
                    continue  # a longer line has a key with a space in it, as in glove.840B
                try:
                    vector = np.array(cells, dtype=np.float32)
                except ValueError:
                    vector = np.zeros(0, np.float32)
                if len(vector) != width or not np.isfinite(vector).all():
                    raise InputError(f"{name}, line {number}: expected a word and {width} finite numbers.")
                found[rows[key]] = vector
    vectors = np.zeros((len(keys), max(width, 1)), np.float32)
    for row, vector in found.items():
        vectors[row] = vector
    return vectors


def _model_vectors(source: str, words: Sequence[str]) -> Floats:
    """A word's vector is the mean of its pieces' rows in the model's input table. The model is never run."""
    model = HubModel(source, "--word-vectors")
    tokenizer, weights = model.tokenizer(), model.weights()
    if not (names := sorted(filter(_TABLE.search, weights), key=len)):
        raise InputError(f"{model.path(WEIGHTS)} has no table of word embeddings.")
    table = weights[names[0]].float().numpy()
    special = {piece for piece, token in tokenizer.get_added_tokens_decoder().items() if token.special}
    # The space makes a byte-level tokenizer see the start of a word.
    spaced = [f" {word}" if word else "" for word in words]
    vectors = np.zeros((len(words), table.shape[1]), np.float32)
    for row, encoded in enumerate(tokenizer.encode_batch(spaced, add_special_tokens=False)):
        if pieces := [piece for piece in encoded.ids if piece not in special and piece < len(table)]:
            vectors[row] = table[pieces].mean(axis=0)
    return vectors
