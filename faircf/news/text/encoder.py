"""A frozen sentence-transformers model. The library takes seconds to load, so only encoding loads it."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from faircf._util.arrays import Floats
from faircf.errors import InputError

# Settings, vocabularies and weights. Weights in other formats are copies, and some are pickles.
_KINDS = ("*.json", "*.txt", "*.model", "*.safetensors")
_EXPORTS = ("onnx", "openvino")


class TextEncoder:
    def __init__(self, source: str) -> None:
        """`source` is a model's name on the Hugging Face Hub, or its folder."""
        if not find_spec("sentence_transformers"):
            raise InputError("--text-encoder needs an extra: pip install 'faircf[text]'.")
        folder = Path(source).expanduser()
        self.source = str(folder.resolve()) if source and folder.is_dir() else source
        self._folder = folder if source and folder.is_dir() else _downloaded(source)
        if not _is_model(self._folder):
            raise InputError(
                f"{self.source} has no config.json with a .safetensors file, which --text-encoder needs."
            )

    @cached_property
    def digest(self) -> str:
        """A hash of the model's files, which tells it from any other wherever it is kept."""
        whole = hashlib.sha256()
        for name in self._files():
            with (self._folder / name).open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()[:16]

    def copy_to(self, folder: Path) -> None:
        for name in self._files():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._folder / name, folder / name)

    def encode(self, texts: Sequence[str]) -> Floats:
        """Embed texts as (texts, width) vectors of length 1."""
        with self._errors_as_bad_input():
            vectors = self._model.encode(
                list(texts) or [""], normalize_embeddings=True, show_progress_bar=False
            )
        return np.asarray(vectors[: len(texts)], np.float32)

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        options = {"use_safetensors": True, "dtype": "float32"}
        return SentenceTransformer(
            str(self._folder), device="cpu", local_files_only=True, model_kwargs=options
        )

    def _files(self) -> list[Path]:
        """The files of the model, and those of its modules, which lie one folder down."""
        found = (path for kind in _KINDS for at in (kind, f"*/{kind}") for path in self._folder.glob(at))
        names = (path.relative_to(self._folder) for path in found)
        return sorted(name for name in names if name.parts[0] not in _EXPORTS and name.parts[0][0] != ".")

    @contextmanager
    def _errors_as_bad_input(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # the libraries' errors share no base
            reason = str(error).partition("\n")[0] or type(error).__name__
            raise InputError(f"--text-encoder cannot run {self.source}: {reason}") from None


def _is_model(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("*.safetensors"))


def _downloaded(name: str) -> Path:
    from huggingface_hub import snapshot_download

    failure = None
    # The copy that a study began with stays its model, and needs no network.
    for cached_only in (True, False):
        try:
            wanted = {"allow_patterns": list(_KINDS), "ignore_patterns": [f"{each}/*" for each in _EXPORTS]}
            folder = Path(snapshot_download(name, local_files_only=cached_only, **wanted))  # type: ignore[call-overload]
        except Exception as error:  # its errors differ between releases
            failure = type(error).__name__
        else:
            if not cached_only or (_is_model(folder) and (folder / "modules.json").is_file()):
                return folder
    raise InputError(
        f"--text-encoder {name} is no folder, and could not be fetched from the Hugging Face Hub ({failure})."
    )
