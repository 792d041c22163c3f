"""`faircf news`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from faircf.news.data import summary
from faircf.news.data.options import NewsDataOptions
from studies.api.running import run_news_study
from studies.commands.common import (
    Json,
    Switch,
    command_app,
    flags,
    from_settings,
    on_stderr,
    print_json,
    print_lines,
)
from studies.commands.summary import print_study
from studies.core.text import with_caveat
from studies.domains.flags import flat
from studies.domains.news.options import FLAGS, MethodOptions, TrainingOptions
from studies.domains.options import SearchOptions
from studies.engine.options import RunOptions

app = command_app(config=from_settings(FLAGS.read))


@app.default
def news(
    *,
    settings: Annotated[Path | None, Parameter(alias="--config")] = None,
    describe: Switch = False,
    json: Json = False,
    data: Annotated[NewsDataOptions, flags("Data")] = NewsDataOptions(),  # noqa: B008
    methods: Annotated[MethodOptions, flags("Model")] = MethodOptions(),  # noqa: B008
    training: Annotated[TrainingOptions, flags("Training and audit")] = TrainingOptions(),  # noqa: B008
    search: Annotated[SearchOptions, flags("Search")] = SearchOptions(),  # noqa: B008
    run: Annotated[RunOptions, flags("Running")] = RunOptions(),  # noqa: B008
) -> None:
    """Run or resume a study of fairness to providers, and print its front of click AUC against exposure.

    Args:
        settings: A TOML file of these flags, such as the settings.toml that each study writes. Flags override
            it.
        describe: Only say what was read: counts, protected groups, and what was left out.
    """
    if describe:
        about = summary.describe(data.load(), training.protected_share)
        return print_json(about) if json else _print_data(about)
    print_study(on_stderr(run_news_study, **flat(data, methods, training, search, run)), json)


def _print_data(about: Mapping[str, Any]) -> None:
    parts, protected = about["impressions"], about["protected_items"]
    print_lines(
        with_caveat(about["dataset"], about["caveat"]),
        f"{about['users']:,} users, and {about['items']:,} items from {about['providers']:,} providers",
        f"{parts['train']:,} impressions for training, with {about['train_clicks']:,} clicks; "
        f"{parts['valid']:,} for validation; {parts['test']:,} for test",
        f"Split by: {about['split_by']}",
        "Protected items: " + ", ".join(f"{count:,} at r = {share}" for share, count in protected.items()),
        *about["notes"],
    )
