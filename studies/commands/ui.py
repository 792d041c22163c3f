"""`faircf ui`."""

import sys
from contextlib import AbstractContextManager, suppress

from studies.api.browsing import Ui, open_ui
from studies.commands.common import command_for, print_json
from studies.core.errors import StudyError


def show(opened: AbstractContextManager[Ui], json: bool) -> None:
    with suppress(KeyboardInterrupt), opened as ui:
        if json:
            report = {"report_url": ui.report_url} if ui.report_url else {}
            print_json({"name": ui.studies[0].name, "url": ui.url, **report})
        else:
            print(f"{' and '.join(study.manifest.title for study in ui.studies)}: {ui.url}")
            if ui.report_url:
                print(f"Its report: {ui.report_url}")
        sys.stdout.flush()
        if ui.server:
            print("Press Ctrl-C to stop.", file=sys.stderr)
            if ui.server.wait():
                raise StudyError("The MLflow UI has stopped.")


app = command_for("ui", open_ui, show)
