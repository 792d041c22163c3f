"""Where a study's shared work runs."""

import re

from faircf.errors import InputError
from faircf.training.graph import check_device


def base_device(device: str, cluster: bool) -> str:
    """The coordinator trains the base. On a cluster, only the workers need to have a GPU."""
    try:
        check_device(device)
    except InputError:
        if cluster and re.fullmatch(r"cuda(:\d+)?", device):
            return "cpu"
        raise
    return device
