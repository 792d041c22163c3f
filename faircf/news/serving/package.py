"""A news model's files for a server, with the code and the text encoder that run them."""

from functools import partial
from pathlib import Path

from faircf.news.data import storage
from faircf.news.serving.model import ARTICLE_COLUMNS, NewsModel
from faircf.serving.package import Package

_FAIRCF = Path(__file__).parents[2]
_LIBRARIES = ("numba", "pyarrow", "scipy", "torch")
_FOR_TEXT = ("sentence-transformers", "transformers")


def package(model: NewsModel) -> Package:
    reads_text = model.stored.split.catalogue.content.sentences is not None
    requirements = _LIBRARIES + _FOR_TEXT if reads_text else _LIBRARIES
    return Package(partial(_write, model, reads_text), [_FAIRCF], requirements, ARTICLE_COLUMNS)


def _write(model: NewsModel, reads_text: bool, folder: Path) -> dict[str, Path]:
    written = {"news": folder / "news.npz"}
    with written["news"].open("wb") as file:
        storage.save(model.stored, file)
    if reads_text:
        written["text_encoder"] = folder / "text_encoder"
        model.text_encoder().copy_to(written["text_encoder"])
    return written
