"""Finding a base, method, metric or attacker by name: one of ours, or the user's own `module:Class`."""

import ast
import hashlib
import inspect
import pkgutil
import textwrap
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TypeVar

from faircf.errors import InputError

T = TypeVar("T")


def find(name: str, table: Mapping[str, type[T]], parent: type[T]) -> type[T]:
    kind = parent.__name__.lower()
    if name in table:
        return table[name]
    if ":" not in name:
        ours = f"Use one of {', '.join(table)}, or" if table else "Write"
        raise InputError(f"Unknown {kind} {name!r}. {ours} module:Class for your own.")
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot load the {kind} {name!r}: {error}. Its module must be on PYTHONPATH."
        ) from error
    if not (isinstance(found, type) and issubclass(found, parent)):
        raise InputError(f"{name} is not a subclass of faircf.extend.{parent.__name__}.")
    if inspect.isabstract(found):
        raise InputError(f"{name} must define {', '.join(sorted(vars(found)['__abstractmethods__']))}.")
    return found


def as_typed(value: object) -> str:
    """A flag's value as text. Python may give a plug-in's class for its name."""
    return f"{value.__module__}:{value.__qualname__}" if isinstance(value, type) else str(value)


def code_digest(plugins: Iterable[type]) -> str:
    """A hash of the classes' code, and of their parents' outside faircf. Comments and layout do not count."""
    digest = hashlib.sha256()
    for kind in (kind for plugin in plugins for kind in plugin.__mro__):
        if kind.__module__.partition(".")[0] not in ("faircf", "abc"):
            with suppress(OSError, TypeError, SyntaxError):  # it has no file, as in a notebook
                digest.update(ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(kind)))).encode())
    return digest.hexdigest()[:8]
