"""`faircf choose`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from studies.api.study import load_study
from studies.choosing.choice import CHOICE, NoChoiceError
from studies.choosing.explanation import as_json, as_text
from studies.choosing.findings import warnings
from studies.choosing.request import Request
from studies.commands.common import Json, Out, command_app, command_line, flags, print_json, print_lines
from studies.domains.flags import flat

app = command_app()


@app.default
def choose(
    name: str | None = None,
    *,
    out: Out = Path(),
    json: Json = False,
    request: Annotated[Request, flags("What to ask"), Parameter(negative=())] = Request(),  # noqa: B008
) -> None:
    """Pick an operating point, and record the choice for report, register, recommend and train --from.

    With bounds it takes the most accurate trial within them. With a budget on accuracy and no bound on auc,
    it takes the lowest auc. With neither, it takes the knee. Among trials that tie within noise, it takes the
    one whose lists leak least. It passes over trials that leak more than their base, and exits with 1 if no
    trial qualifies.

    Args:
        name: The study. By default, the folder's latest.
    """
    study = load_study(name, out=out)
    try:
        choice = study.choose(**flat(request))
    except NoChoiceError as none:
        if json:
            found = {"name": study.name, "trial": None, "bounds": none.bounds, "nearest": none.nearest}
            print_json({"warnings": warnings(study, study.searched), **found})
        raise
    if json:
        return print_json(as_json(choice))
    print_lines(*as_text(choice).splitlines())
    print(f"\nRecorded in {study.folder / CHOICE}\nNext: {command_line(out, 'report', study.name)}")
