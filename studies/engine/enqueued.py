"""Settings that the user asks for, with --enqueue or in Optuna's queue."""

from collections.abc import Mapping, Sequence
from typing import Any

from faircf.errors import InputError
from faircf.hyperparameters.search_space import Space
from studies.core.records import Record
from studies.engine.problem import Job

Setting = Mapping[str, Any]  # some hyperparameters, and perhaps a method. The sampler picks the rest.


def spaces_for(enqueued: Setting, spaces: Mapping[str, Space]) -> dict[str, Space]:
    """The methods that can run an enqueued trial, each with the space that is left to the sampler."""
    values = {name: value for name, value in enqueued.items() if name != "method"}
    possible, reasons = {}, []
    for method, space in spaces.items():
        if enqueued.get("method", method) == method:
            try:
                possible[method] = space.fixed_at(values)
            except InputError as error:
                reasons.append(f"For {method}: {error}")
    if not possible:
        raise InputError(reasons[0] if reasons else f"The study's methods are {', '.join(spaces)}.")
    return possible


def parse(text: str, spaces: Mapping[str, Space]) -> Setting:
    """Read a value of --enqueue. If it names no method, it goes to the first method that can run it."""
    setting: dict[str, Any] = {}
    for part in text.split(","):
        name, _, value = (word.strip() for word in part.partition("="))
        name = name.replace("-", "_")
        if name in setting:
            raise InputError(f"--enqueue {text} gives {name} twice.")
        try:
            setting[name] = value if name == "method" else float(value)
        except ValueError:
            raise InputError(f"--enqueue takes NAME=VALUE,NAME=VALUE, with numbers, not {text!r}.") from None
    try:
        return {"method": next(iter(spaces_for(setting, spaces))), **setting}
    except InputError as error:
        raise InputError(
            f"Cannot enqueue {text}. {error} The same command may widen a range or add a --method."
        ) from None


def untried(settings: Sequence[Setting], begun: Sequence[Record | Job]) -> list[Setting]:
    """The settings that no trial has yet, so that repeating a command runs nothing twice."""
    tried = [{"method": run.method, **run.params} for run in begun]
    return [one for one in settings if not any(one.items() <= other.items() for other in tried)]
