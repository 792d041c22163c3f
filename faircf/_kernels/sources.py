"""Finding the source files that can be compiled into a kernel: its callees, intrinsics and constants."""

import ast
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

_COMPILER = Path(__file__).with_name("compiler.py")  # its options reach the kernels, and its imports do not


class _Names(NamedTuple):
    """What each name in a module depends on."""

    uses: dict[str, set[str]]  # the names that its top-level statements mention
    imports: dict[str, set[str]]  # the dotted names that it is imported from


@cache
def sources_of(kernel: Callable[..., Any]) -> list[Path]:
    """List the kernel's file, the package's modules that it takes a name from, and all that those import.

    What the kernel's file imports for its other code does not count. Imports must be absolute.
    """
    own_file = Path(inspect.getfile(kernel))
    depth = kernel.__module__.count(".") + (own_file.stem == "__init__")
    root, package = own_file.parents[depth], kernel.__module__.partition(".")[0]

    def files_of(dotted_names: Iterable[str]) -> list[Path]:
        ours = [dotted for dotted in dotted_names if dotted.partition(".")[0] == package]
        return [file for dotted in ours for file in _module_files(root, dotted)]

    def imported_by(file: Path) -> list[Path]:
        if file == _COMPILER:
            return []
        return files_of(set().union(*_names_in(file.read_bytes()).imports.values()))

    names = _names_in(own_file.read_bytes())
    used = _reachable([kernel.__qualname__.partition(".")[0]], lambda name: names.uses.get(name, ()))
    direct = files_of({dotted for name in used for dotted in names.imports.get(name, ())})
    return sorted({own_file} | _reachable(direct, imported_by))


@cache
def _module_files(root: Path, dotted: str) -> list[Path]:
    path = root.joinpath(*dotted.split("."))
    return [file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()]


def _reachable(starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    found, waiting = set(), list(starts)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting.extend(neighbours(node))
    return found


@cache
def _names_in(source: bytes) -> _Names:
    names = _Names(defaultdict(set), defaultdict(set))
    for statement in ast.parse(source).body:
        mentioned = set()
        for node in ast.walk(statement):
            if isinstance(node, ast.Name):
                mentioned.add(node.id)
            elif isinstance(node, ast.Import):
                for alias in node.names:
                    names.imports[alias.asname or alias.name.partition(".")[0]].add(alias.name)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:  # each is a name in the module, or else a module in the package
                    homes = {f"{node.module}", f"{node.module}.{alias.name}"}
                    names.imports[alias.asname or alias.name] |= homes
        # Any other statement may set or change whichever name it mentions, as `TABLE[0] = LIMIT` does.
        defined = [statement.name] if isinstance(statement, ast.FunctionDef | ast.ClassDef) else mentioned
        for name in defined:
            names.uses[name] |= mentioned
    return names
