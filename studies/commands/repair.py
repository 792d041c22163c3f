"""`faircf repair`."""

from pathlib import Path
from typing import Any

from faircf.data import DataOptions
from faircf.errors import InputError
from faircf.files import replacing
from faircf.options import GivenModel, MethodOptions
from studies.commands.common import command_for, print_result
from studies.domains.flags import flat, grouped

_GROUPS = {GivenModel: "Your model", MethodOptions: "Method", DataOptions: "Data"}


def repair(*, output: Path, out: Path = Path(), **flags: Any) -> dict[str, Any]:
    """Make a model from elsewhere fair, and audit it before and after. Its item vectors stay as they are.

    Args:
        output: The .npz file to write the repaired model to.
    """
    files, how, data = grouped(flags, *_GROUPS)
    if output.suffix.lower() != ".npz" or output.is_dir():
        raise InputError(f"--output takes a file that ends in .npz, not {output}.")
    inputs = [Path(value).expanduser() for value in flat(files).values() if isinstance(value, str | Path)]
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is your model's own file. Give --output another name.")

    from faircf.repairing import Given

    given = Given.read(files, files.split, data)
    settings = how.numbers([attribute.name for attribute in given.split.protected])
    model = given.repaired(how.methods[0], settings, files.rank, how.rounds, how.seed, how.device)
    result = given.compared(model, how.methods[0], how.seed, how.device)
    with replacing(output) as draft:
        model.save(draft)
    return result | {"output": output}


def show(result: dict[str, Any], json: bool) -> None:
    print_result("repair", json, result, after=result)


app = command_for("repair", repair, show, _GROUPS)
