"""Changing the tags of a study's trials. In SQLite this spares the seconds that importing MLflow takes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from tracking.experiment import runs_of_trials
from tracking.sqlite import transaction
from tracking.store import Store
from tracking.tags import PARENT_TAG, TRIAL_TAG
from tracking.urls import sqlite_path

Tags = Mapping[str, Mapping[str, str]]  # by run id

_TAGS_OF_TRIALS = f"""
    SELECT run_uuid, key, value FROM tags WHERE run_uuid IN (
        SELECT run_uuid FROM tags WHERE key = '{PARENT_TAG}' AND value = ?
        INTERSECT SELECT run_uuid FROM tags WHERE key = '{TRIAL_TAG}')"""
_WAIT_SECONDS = 10  # for a running study's lock


def retag(store: Store, parent_run_id: str, names: Collection[str], wanted: Tags) -> None:
    """Of the tags with these names, give each trial under this parent those that are wanted and no other."""
    with store.errors():
        if database := sqlite_path(store.uri):
            _in_sqlite(database, parent_run_id, names, wanted)
        else:
            _through_mlflow(store, parent_run_id, names, wanted)


def _in_sqlite(database: Path, parent_run_id: str, names: Collection[str], wanted: Tags) -> None:
    with transaction(database, _WAIT_SECONDS) as connection:
        logged: dict[str, dict[str, str]] = defaultdict(dict)
        for run_id, name, value in connection.execute(_TAGS_OF_TRIALS, [parent_run_id]).fetchall():
            logged[run_id][name] = value
        for run_id, name, value in _changes(logged, names, wanted):
            connection.execute("DELETE FROM tags WHERE run_uuid = ? AND key = ?", [run_id, name])
            if value is not None:
                connection.execute(
                    "INSERT INTO tags (run_uuid, key, value) VALUES (?, ?, ?)", [run_id, name, value]
                )


def _through_mlflow(store: Store, parent_run_id: str, names: Collection[str], wanted: Tags) -> None:
    client = store.client()
    logged = {run.info.run_id: run.data.tags for run in runs_of_trials(client, parent_run_id)}
    for run_id, name, value in _changes(logged, names, wanted):
        if value is None:
            client.delete_tag(run_id, name)
        else:
            client.set_tag(run_id, name, value)


def _changes(logged: Tags, names: Collection[str], wanted: Tags) -> Iterator[tuple[str, str, str | None]]:
    """The run, the tag and its new value, which is None where the tag has to go."""
    for run_id, tags in logged.items():
        for name in names:
            if (value := wanted.get(run_id, {}).get(name)) != tags.get(name):
                yield run_id, name, value
