"""A sentence-transformers model that is built on BERT, as MiniLM, E5 and BGE are.

That library needs transformers, which needs an older tokenizers than faircf does. So the model is read with
tokenizers and safetensors, and run by torch.
"""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from faircf.arrays import Floats
from faircf.errors import InputError
from faircf.news.text.bert import Bert
from faircf.news.text.hub import TOKENIZER, WEIGHTS, HubModel

_CONFIG, _MODULES, _POOLING = "config.json", "modules.json", "1_Pooling/config.json"
_FILES = (_CONFIG, _MODULES, _POOLING, TOKENIZER, WEIGHTS)
_MOST_TOKENS = 128
_TOKENS_TOGETHER = 1024


class TextEncoder:
    def __init__(self, source: str) -> None:
        """`source` is a model's name on the Hugging Face Hub, or its folder."""
        folder = Path(source).expanduser()
        self.source = str(folder.resolve()) if source and folder.is_dir() else source
        self._files = HubModel(self.source, "--text-encoder")
        try:
            self._config = self._files.json(_CONFIG)
            self._check_architecture()
            self._pooling = self._pooling_mode()
        except (AttributeError, KeyError, TypeError) as error:
            raise self._refusal(f"its settings cannot be read ({error!r})") from None

    @cached_property
    def digest(self) -> str:
        """Tells this model from any other, wherever it is kept."""
        whole = hashlib.sha256()
        for name in _FILES:
            with self._files.path(name).open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()[:16]

    def copy_to(self, folder: Path) -> None:
        for name in _FILES:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._files.path(name), folder / name)

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Floats:
        """(texts, width), each of length 1."""
        by_length = defaultdict(list)
        try:
            tokens = self._tokens(texts)
            for row, each in enumerate(tokens):
                by_length[len(each)].append(row)
            vectors = torch.zeros(len(texts), self._config["hidden_size"])
            for length, rows in by_length.items():
                for some in torch.tensor(rows).split(_TOKENS_TOGETHER // length) if length else ():
                    states = self._bert(torch.tensor([tokens[row] for row in some]))
                    vectors[some] = states.mean(1) if self._pooling == "mean" else states[:, 0]
        except (KeyError, IndexError) as error:
            raise self._refusal(f"its files do not fit each other ({error!r})") from None
        return np.asarray(functional.normalize(vectors))

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        most = min(_MOST_TOKENS, self._config["max_position_embeddings"])
        encoded = self._tokenizer.encode_batch(list(texts), padding=None, truncation=None)
        # A text that is too long keeps its closing token.
        return [ids[:-1][: most - 1] + ids[-1:] for ids in (list(each.ids) for each in encoded)]

    @cached_property
    def _tokenizer(self) -> Any:
        return self._files.tokenizer()

    @cached_property
    def _bert(self) -> Bert:
        weights = {name.removeprefix("bert."): part.float() for name, part in self._files.weights().items()}
        shape = (
            self._config[name] for name in ("num_hidden_layers", "num_attention_heads", "layer_norm_eps")
        )
        return Bert(weights, *shape)

    def _check_architecture(self) -> None:
        config = self._config
        if config["model_type"] != "bert":
            raise self._refusal(f"it is built on {config['model_type']}")
        if config["hidden_act"] != "gelu" or config.get("position_embedding_type", "absolute") != "absolute":
            raise self._refusal("its activation or its positions are not BERT's")
        kinds = {module["type"].rpartition(".")[2] for module in self._files.json(_MODULES)}
        if others := sorted(kinds - {"Transformer", "Pooling", "Normalize"}):
            raise self._refusal(f"it has a {others[0]} module")

    def _pooling_mode(self) -> str:
        settings = self._files.json(_POOLING)
        # Older releases of the library wrote a switch for each mode.
        switches = [name for name, on in settings.items() if name.startswith("pooling_mode_") and on]
        mode = settings.get("pooling_mode") or "+".join(switches).removeprefix("pooling_mode_")
        if mode not in ("mean", "mean_tokens", "cls", "cls_token"):
            raise self._refusal(f"it pools by {mode}")
        return str(mode).partition("_")[0]

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"--text-encoder cannot run {self.source}: {reason}. It takes sentence-transformers models "
            "that are built on BERT, such as sentence-transformers/all-MiniLM-L6-v2."
        )
