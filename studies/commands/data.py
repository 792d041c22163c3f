"""`faircf data`."""

from pathlib import Path
from typing import Annotated

from faircf.data import DataOptions, describe
from studies.commands.common import Json, Out, command_app, flags, print_json, print_lines
from studies.core.text import with_caveat

app = command_app()


@app.default
def data(
    *,
    json: Json = False,
    out: Out = Path(),
    options: Annotated[DataOptions, flags("Data")] = DataOptions(),  # noqa: B008
) -> None:
    """Say what was read: counts, group sizes, what was dropped and why. It writes nothing."""
    about = describe(options.load())
    if json:
        return print_json(about)
    low, high = about["rating_range"]
    kind = "clicks" if about["feedback"] == "implicit" else "ratings"
    lines = [
        with_caveat(about["dataset"], about["caveat"]),
        f"{about['users']:,} users, {about['items']:,} items, {about['ratings']:,} {kind}"
        + (f" from {low:g} to {high:g}, mean {about['mean_rating']:.3f}" if kind == "ratings" else ""),
        "Split: " + ", ".join(f"{count:,} {part}" for part, count in about["parts"].items()),
    ]
    for attribute, groups in about["groups"].items():
        role = "protected" if attribute in about["protected"] else "audited only"
        lines.append(f"{attribute} ({role}): " + ", ".join(f"{g}: {count:,}" for g, count in groups.items()))
    if about["hidden_users"]:
        lines.append(f"{about['hidden_users']:,} users' labels are hidden from training.")
    print_lines(*lines, *about.get("notes", []), f"A trial needs about {about['memory_gib']} GiB.")
