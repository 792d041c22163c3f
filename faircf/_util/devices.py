"""The torch device that a user named."""

import torch

from faircf.errors import InputError


def check_device(name: str) -> torch.device:
    kind, _, index = name.partition(":")
    if name not in ("cpu", "cpu:0") and not (kind == "cuda" and (name == kind or index.isdecimal())):
        raise InputError(f"Unknown device {name!r}. Use cpu or cuda.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"The device {name} is not there: torch sees {torch.cuda.device_count()} GPUs. Use cpu."
        )
    return torch.device(name)
