"""`faircf news`."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from faircf.news.data import summary
from faircf.news.data.options import NewsDataOptions
from studies.commands.common import Json, command_app, flags, from_settings, print_json, printable
from studies.commands.summary import print_study
from studies.domains.news import run as study
from studies.domains.news.options import MethodOptions, NewsSearchOptions, TrainingOptions
from studies.engine.options import RunOptions

app = command_app(config=from_settings(study.settings_in))


@app.default
def news(
    *,
    settings: Annotated[Path | None, Parameter(alias="--config")] = None,
    describe: Annotated[bool, Parameter(negative=())] = False,
    json: Json = False,
    data: Annotated[NewsDataOptions, flags("Data")] = NewsDataOptions(),  # noqa: B008
    methods: Annotated[MethodOptions, flags("Model")] = MethodOptions(),  # noqa: B008
    training: Annotated[TrainingOptions, flags("Training and audit")] = TrainingOptions(),  # noqa: B008
    search: Annotated[NewsSearchOptions, flags("Search")] = NewsSearchOptions(),  # noqa: B008
    run: Annotated[RunOptions, flags("Running")] = RunOptions(),  # noqa: B008
) -> None:
    """Run or resume a study of fairness to providers, and print its front of click AUC against exposure.

    Parameters
    ----------
    settings
        A TOML file of these flags, such as the settings.toml that each study writes. Flags override it.
    describe
        Only say what was read: counts, protected groups, and what was left out.
    """
    if describe:
        about = summary.describe(data.load(), training.protected_share)
        return print_json(about) if json else _print_data(about)
    with redirect_stdout(sys.stderr):
        done = study.news(study.Settings(data, methods, training, search, run))
    print_study(done, json)


def _print_data(about: Mapping[str, Any]) -> None:
    parts, protected = about["impressions"], about["protected_items"]
    lines = [
        about["dataset"] + (f" ({about['caveat']} data)" if about["caveat"] else ""),
        f"{about['users']:,} users, and {about['items']:,} items from {about['providers']:,} providers",
        f"{parts['train']:,} impressions for training, with {about['train_clicks']:,} clicks; "
        f"{parts['valid']:,} for validation; {parts['test']:,} for test",
        f"Split by: {about['split_by']}",
        "Protected items: " + ", ".join(f"{count:,} at r = {share}" for share, count in protected.items()),
        *about["notes"],
    ]
    print(*map(printable, lines), sep="\n")
