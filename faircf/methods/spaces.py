"""Where each method's settings are searched for."""

from collections.abc import Mapping, Sequence

from faircf.bases.trained import GIVEN
from faircf.errors import InputError
from faircf.methods.registry import REFERENCES, flat_name, is_guaranteed, knobs
from faircf.methods.starts import starting_points
from faircf.space import Space, check_knobs


def spaces_of(
    methods: Sequence[str], ranges: Mapping[str, str], dataset: str, base: str, attributes: Sequence[str]
) -> dict[str, Space]:
    """Each method's space within the user's ranges, which are by the knobs' flat names."""
    if both := [method for method in methods if method in REFERENCES]:
        raise InputError(f"{both[0]} is a reference, which every study has. Leave it out of --method.")
    spaces = {}
    for method in methods:
        starts = starting_points(method, dataset, base, attributes)
        spaces[method] = Space.within(
            knobs(method, attributes), _idle(base, attributes) | dict(ranges), starts
        )
    check_knobs(spaces, ranges)
    for method, space in spaces.items():
        if is_guaranteed(method) and space.free:
            raise InputError(f"{method} takes no range: the best of several runs would not be guaranteed.")
    return spaces


def at_defaults(method: str, base: str, attributes: Sequence[str]) -> Space:
    """The space that holds only the method's default setting."""
    declared = knobs(method, attributes)
    defaults = {name: str(knob.default) for name, knob in declared.items()}
    return Space.within(declared, defaults | _idle(base, attributes), [{}])


def _idle(base: str, attributes: Sequence[str]) -> dict[str, str]:
    """The items of a model from elsewhere cannot move, and so need no adversary."""
    names = ("gamma", "d2_steps") if base == GIVEN else ()
    return {flat_name(name, attribute, attributes): "0" for name in names for attribute in attributes}
