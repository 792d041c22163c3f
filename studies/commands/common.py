"""What the commands share: their usual flags, and how they print."""

import inspect
import json
import math
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from cyclopts import App, ArgumentCollection, Parameter, config

from studies.core.text import printable, table

if TYPE_CHECKING:
    from studies.choosing.decision import Decision

T = TypeVar("T")
Json = Annotated[bool, Parameter(name="--json", negative=(), help="Print one JSON object on stdout.")]
Switch = Annotated[bool, Parameter(negative=())]  # a flag with no --no- twin
Out = Annotated[Path, Parameter(help="The folder that holds mlflow.db and results/.")]


def command_app(**options: Any) -> App:
    """The `app` of a command's module. Ctrl-C is left to `studies.cli`, which gives it an exit status."""
    return App(suppress_keyboard_interrupt=False, **options)


def command_for(name: str, function: Callable[..., T], show: Callable[[T, bool], None], **types: Any) -> App:
    """The command whose flags and help are the function's arguments and docstring.

    `show` gets the result, and whether to print JSON. `types` replace annotations that suit only Python.
    """

    def command(*args: Any, json: bool = False, **kwargs: Any) -> None:
        show(on_stderr(function, *args, **kwargs), json)

    types |= {"out": Out, "guaranteed": Switch}
    own = [
        p.replace(annotation=types.get(p.name, p.annotation))
        for p in inspect.signature(function).parameters.values()
    ]
    own.append(inspect.Parameter("json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Json))
    vars(command)["__signature__"] = inspect.Signature(own)
    command.__doc__, command.__annotations__ = function.__doc__, {p.name: p.annotation for p in own}
    return command_app(name=name, default_command=command)


def on_stderr(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Call it so that whatever a user's own method prints stays out of the result."""
    with redirect_stdout(sys.stderr):
        return function(*args, **kwargs)


def from_settings(read: Callable[[Path], Mapping[str, Any]]) -> Callable[..., None]:
    """An app's `config`, by which the --settings file gives whatever the flags leave out."""

    def fill(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
        for token in arguments["--settings"].tokens[-1:]:
            values = {
                name.replace("_", "-"): list(value) if isinstance(value, tuple) else value
                for name, value in read(Path(token.value)).items()
            }
            config.Dict(values, use_commands_as_keys=False, source=token.value)(app, commands, arguments)

    return fill


def flags(group: str) -> Parameter:
    """Annotates a dataclass whose fields become flags, under this heading in --help."""
    return Parameter(name="*", group=group)


def print_json(values: Mapping[str, Any]) -> None:
    print(json.dumps(_finite(values), indent=2, allow_nan=False, default=str))


def print_with_choice(choice: "Decision", **values: Any) -> None:
    trial = {name: choice.row.get(name) for name in ("trial", "run_id", "guaranteed")}
    print_json(choice.study.about | trial | values)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(table(header, rows))


def print_lines(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print_lines(f"WARNING: {warning}")


def command_line(out: Path, *words: str) -> str:
    """A `faircf` command to paste, with --out where it is not the working folder."""
    where = [] if out.resolve() == Path.cwd() else ["--out", str(out)]
    return shlex.join(["faircf", *words, *where])


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _finite(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
