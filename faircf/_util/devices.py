"""Checking that the torch device that a user named exists."""

import torch

from faircf.errors import InputError


def check_device(name: str) -> torch.device:
    kind, _, index = name.partition(":")
    is_cpu = name in ("cpu", "cpu:0")
    is_cuda = name == "cuda" or (kind == "cuda" and index.isdecimal())
    if not (is_cpu or is_cuda):
        raise InputError(f"Unknown device {name!r}. Use cpu or cuda.")
    if is_cuda and int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"The device {name} is not there: torch sees {torch.cuda.device_count()} GPUs. Use cpu."
        )
    return torch.device(name)
