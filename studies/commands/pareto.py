"""`faircf pareto`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from faircf.data import DataOptions
from studies.commands.common import Json, command_app, flags, from_settings
from studies.commands.summary import print_study
from studies.domains.ratings import run as ratings
from studies.domains.ratings.options import ModelOptions, SearchOptions
from studies.engine.options import RunOptions

app = command_app(config=from_settings(ratings.settings_in))


@app.default
def pareto(
    *,
    settings: Annotated[Path | None, Parameter(alias="--config")] = None,
    saved_split: Path | None = None,
    json: Json = False,
    search: Annotated[SearchOptions, flags("Search")] = SearchOptions(),  # noqa: B008
    run: Annotated[RunOptions, flags("Running")] = RunOptions(),  # noqa: B008
    model: Annotated[ModelOptions, flags("Model")] = ModelOptions(),  # noqa: B008
    data: Annotated[DataOptions, flags("Data")] = DataOptions(),  # noqa: B008
) -> None:
    """Run or resume a study, and print its front.

    Parameters
    ----------
    settings
        A TOML file of these flags, such as the settings.toml that each study writes. Flags override it.
    saved_split
        Take the data and its split from another study's folder under results/.
    """
    with redirect_stdout(sys.stderr):
        study = ratings.pareto(ratings.Settings(data, model, search, run, saved_split))
    print_study(study, json)
