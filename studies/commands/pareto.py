"""`faircf pareto`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from faircf.data import DataOptions
from studies.api.running import run_study
from studies.commands.common import Json, command_app, flags, from_settings, on_stderr
from studies.commands.summary import print_study
from studies.domains.flags import flat
from studies.domains.options import SearchOptions
from studies.domains.ratings.options import FLAGS, ModelOptions, SavedSplit
from studies.engine.options import RunOptions

app = command_app(config=from_settings(FLAGS.read))


@app.default
def pareto(
    *,
    settings: Annotated[Path | None, Parameter(alias="--config")] = None,
    json: Json = False,
    search: Annotated[SearchOptions, flags("Search")] = SearchOptions(),  # noqa: B008
    run: Annotated[RunOptions, flags("Running")] = RunOptions(),  # noqa: B008
    model: Annotated[ModelOptions, flags("Model")] = ModelOptions(),  # noqa: B008
    data: Annotated[DataOptions, flags("Data")] = DataOptions(),  # noqa: B008
    saved: Annotated[SavedSplit, flags("Data")] = SavedSplit(),  # noqa: B008
) -> None:
    """Run or resume a study, and print its front.

    Args:
        settings: A TOML file of these flags, such as the settings.toml that each study writes. Flags override
            it.
    """
    print_study(on_stderr(run_study, **flat(data, saved, model, search, run)), json)
