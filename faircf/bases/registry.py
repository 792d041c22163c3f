"""The bases by name."""

from faircf._util.plugins import find
from faircf.bases.lrgccf import LRGCCF, AttentiveLRGCCF
from faircf.bases.pmf import PMF
from faircf.errors import InputError
from faircf.training.model import Base

BASES: dict[str, type[Base]] = {"pmf": PMF, "lrgccf": LRGCCF}


def base_class(name: str, layer_attention: bool = False) -> type[Base]:
    found = find(name, BASES, Base)
    if layer_attention and found is not LRGCCF:
        raise InputError(f"Layer attention needs the base lrgccf, not {name}.")
    return AttentiveLRGCCF if layer_attention else found


def check_base(name: str, layer_attention: bool = False) -> None:
    base_class(name, layer_attention)
