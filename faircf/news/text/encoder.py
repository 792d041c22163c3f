"""A frozen sentence-transformers model. The library takes seconds to load, so only encoding loads it."""

import hashlib
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from faircf._util.arrays import Floats
from faircf.errors import InputError

# Settings, vocabularies and weights. Weights in other formats are copies, and some are pickles.
_KINDS = ("*.json", "*.txt", "*.model", "*.safetensors", "*.jinja")
_EXPORTS = ("onnx", "openvino")
# Those that decide a text's vector. A cache may hold or lack the others, depending on what filled it.
_DECISIVE = re.compile(
    r".*\.(safetensors|jinja)|(modules|tokenizer|(tokenizer_|sentence_\w+_|router_)?config\w*)\.json"
)
_VOCABULARY = re.compile(r".*(vocab|merges|tokens).*|.*\.model")  # which tokenizer.json replaces


class TextEncoder:
    def __init__(self, source: str, prompt: str = "") -> None:
        """`source` is a model's folder, or its name on the Hugging Face Hub, with an optional @REVISION.

        `prompt` is put before every text.
        """
        if not find_spec("sentence_transformers"):
            raise InputError("--text-encoder needs an extra: pip install 'faircf[text]'.")
        folder = Path(source).expanduser()
        is_folder = bool(source) and folder.is_dir()
        self._folder, self.prompt = folder if is_folder else _downloaded(source), prompt
        self._hashes: dict[Path, bytes] = {}
        # The Hub's cache names a snapshot's folder after its commit.
        self.source = (
            str(folder.resolve()) if is_folder else f"{source.partition('@')[0]}@{self._folder.name}"
        )
        if not _is_model(self._folder):
            raise InputError(
                f"{self.source} has no config.json or modules.json with a .safetensors file, which "
                "--text-encoder needs."
            )

    @cached_property
    def digest(self) -> str:
        """A hash of the prompt and the model's files, which tells it from any other wherever it is kept."""

        def is_decisive(name: Path) -> bool:
            has_tokenizer = (self._folder / name.with_name("tokenizer.json")).is_file()
            is_vocabulary = not has_tokenizer and _VOCABULARY.fullmatch(name.name)
            return bool(_DECISIVE.fullmatch(name.name) or is_vocabulary)

        return self._hash(filter(is_decisive, self._files()))

    @cached_property
    def digest_of_all_files(self) -> str:
        """The digest that the studies and models of faircf 0.2.0 hold."""
        return self._hash(name for name in self._files() if name.suffix != ".jinja")

    def _hash(self, names: Iterable[Path]) -> str:
        whole = hashlib.sha256(self.prompt.encode())
        for name in names:
            if name not in self._hashes:
                with (self._folder / name).open("rb") as file:
                    self._hashes[name] = hashlib.file_digest(file, "sha256").digest()
            whole.update(self._hashes[name])
        return whole.hexdigest()[:16]

    def copy_to(self, folder: Path) -> None:
        for name in self._files():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._folder / name, folder / name)

    def encode(self, texts: Sequence[str]) -> Floats:
        """Embed texts as (texts, width) vectors of length 1."""
        with self._errors_as_bad_input():
            vectors = self._model.encode(
                list(texts) or [""],
                prompt=self.prompt or None,
                normalize_embeddings=True,
                show_progress_bar=False,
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
    """A static model has no config.json, and may keep its weights in its module's folder."""
    has_settings = any((folder / name).is_file() for name in ("config.json", "modules.json"))
    return has_settings and any(any(folder.glob(f"{at}*.safetensors")) for at in ("", "0_*/"))


def _downloaded(name: str) -> Path:
    from huggingface_hub import snapshot_download

    failure = None
    repository, _, revision = name.partition("@")
    # The copy that a study began with stays its model, and needs no network.
    for cached_only in (True, False):
        try:
            wanted = {"allow_patterns": list(_KINDS), "ignore_patterns": [f"{each}/*" for each in _EXPORTS]}
            place = {"revision": revision or None, "local_files_only": cached_only}
            folder = Path(snapshot_download(repository, **place, **wanted))  # type: ignore[call-overload]
        except Exception as error:  # its errors differ between releases
            failure = type(error).__name__
        else:
            if not cached_only or (_is_model(folder) and (folder / "modules.json").is_file()):
                return folder
    raise InputError(
        f"--text-encoder {name} is no folder, and could not be fetched from the Hugging Face Hub ({failure})."
    )
