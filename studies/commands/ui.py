"""`faircf ui`."""

import sys
from contextlib import AbstractContextManager, suppress

from studies.api.browsing import Ui, open_ui
from studies.commands.common import command_for, print_result
from studies.core.errors import StudyError


def show(opened: AbstractContextManager[Ui], json: bool) -> None:
    with suppress(KeyboardInterrupt), opened as ui:
        report = {"report_url": ui.report_url} if ui.report_url else {}
        print_result("ui", json, {"name": ui.studies[0].name, "url": ui.url, **report}, studies=ui.studies)
        if ui.server:
            print("Press Ctrl-C to stop.", file=sys.stderr)
            if ui.server.wait():
                raise StudyError("The MLflow UI has stopped.")


app = command_for("ui", open_ui, show)
