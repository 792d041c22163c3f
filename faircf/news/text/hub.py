"""The files of a Hugging Face model, from a folder or from the Hub."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faircf.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"


@dataclass(frozen=True)
class HubModel:
    source: str
    flag: str  # the flag that named the model, for messages

    def __post_init__(self) -> None:
        try:
            import tokenizers  # noqa: F401
        except ImportError:
            raise InputError(f"{self.flag} needs an extra: pip install 'faircf[huggingface]'.") from None

    def path(self, name: str) -> Path:
        if (folder := Path(self.source).expanduser()).is_dir():
            if not (folder / name).is_file():
                raise InputError(f"{folder} has no {name}, which {self.flag} needs.")
            return folder / name
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            # The copy that a study began with stays its model, and needs no network.
            kept = try_to_load_from_cache(self.source, name)
            return Path(kept if isinstance(kept, str) else hf_hub_download(self.source, name))
        except Exception as error:  # its errors differ between releases, and share no base
            raise InputError(
                f"{self.flag} {self.source} is no file or folder, and its {name} could not be fetched from "
                f"the Hugging Face Hub ({type(error).__name__})."
            ) from None

    def tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        path = self.path(TOKENIZER)
        try:
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # the library raises nothing more specific
            raise InputError(f"Cannot read {path}: {error}.") from None
        tokenizer.no_padding()
        return tokenizer

    def weights(self) -> "dict[str, Tensor]":
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        path = self.path(WEIGHTS)
        try:
            return load_file(path)
        except SafetensorError as error:
            raise InputError(f"Cannot read {path}: {error}.") from None
