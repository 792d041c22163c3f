"""MLflow's own app, with keep_view.js in its page.

`mlflow server --app-name faircf` finds it through the entry point in this folder, which is on that server's
path alone. So it needs no installing, and no other server is changed.
"""

from pathlib import Path
from typing import Any


def create_app() -> Any:
    from mlflow.server import app as pages
    from mlflow.server.fastapi_app import app

    index = Path(str(pages.static_folder), "index.html").read_text("utf-8")
    script = Path(__file__).with_name("keep_view.js").read_text("utf-8")
    page = index.replace("</head>", f"<script>{script}</script></head>", 1)
    pages.view_functions["serve"] = lambda: page
    return app
