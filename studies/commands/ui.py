"""`faircf ui`."""

import sys
from contextlib import AbstractContextManager, suppress

from studies.api.browsing import Ui, open_ui
from studies.commands.common import command_for, print_result
from studies.core.errors import StudyError

_ON_ANOTHER_SERVER = (
    'On this server, Back or a reload drops the columns until you press "Override saved view" above the '
    "table, once in each browser. The link always brings them back. If the table is cut off, close the "
    "Assistant. With the filter cleared, the + beside the study opens its trials."
)


def show(opened: AbstractContextManager[Ui], json: bool) -> None:
    with suppress(KeyboardInterrupt), opened as ui:
        report = {"report_url": ui.report_url} if ui.report_url else {}
        notes = [] if ui.server else [_ON_ANOTHER_SERVER]
        result = {"name": ui.studies[0].name, "url": ui.url, **report, "notes": notes}
        print_result("ui", json, result, studies=ui.studies)
        if ui.server:
            print("Press Ctrl-C to stop.", file=sys.stderr)
            if ui.server.wait():
                raise StudyError("The MLflow UI has stopped.")


app = command_for("ui", open_ui, show)
