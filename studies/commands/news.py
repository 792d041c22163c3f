"""`faircf news`."""

from pathlib import Path
from typing import Any

from faircf.news.data import summary
from studies.api.running import run_news_study
from studies.commands.common import command_for, print_result
from studies.commands.summary import Studies, print_study
from studies.domains.news.flags import FLAGS


def news(*, settings: Path | None = None, describe: bool = False, **flags: Any) -> Studies | dict[str, Any]:
    """Run the study, or describe its data.

    Args:
        settings: A TOML file of these flags, such as the settings.toml that each study writes. Flags override
            it.
        describe: Only say what was read: counts, protected groups, and what was left out.
    """
    if not describe:
        return run_news_study(**flags)
    data, _, training, *_ = FLAGS.parse(flags)
    return summary.describe(data.load(), training.protected_share)


def show(result: Studies | dict[str, Any], json: bool) -> None:
    if not isinstance(result, dict):
        return print_study(result, json)
    print_result("news", json, result)


app = command_for("news", news, show, FLAGS.groups, FLAGS.read, of_study=FLAGS)
