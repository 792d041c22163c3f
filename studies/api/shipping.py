"""Using the chosen model: `register`, `recommend` and `export`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from faircf.errors import InputError
from faircf.serving.caveats import NOT_IN_VECTORS
from faircf.serving.histories import typed_histories
from studies.api.study import StrPath, find_run, load_study
from studies.choosing.choice import Choice, chosen, served_before, unchosen
from studies.core.outputs import output_at
from studies.domains.news.domain import NEWS
from studies.report import refresh
from studies.report.mlflow_view import REGISTERED, or_warning
from studies.shipping.recommendations import Recommendations, Wanted, recommend_from
from studies.shipping.registration import Registration, register_choice
from tracking import registry
from tracking.store import Store


def register(
    name: str | None = None,
    *,
    alias: str = "champion",
    model_name: str | None = None,
    trial: int | None = None,
    guaranteed: bool = False,
    run: str | None = None,
    tracking_uri: str | None = None,
    out: StrPath = ".",
) -> Registration:
    """Put the chosen model in the MLflow registry, with a signature, a model card and an alias.

    Args:
        name: The study, or a refit. By default, the folder's latest study.
        alias: The name by which a server asks for this version.
        model_name: The registered model. By default the study's name, which its refits share.
        trial: Register this trial instead of the chosen one.
        guaranteed: Register only a guaranteed trial: the chosen one if it is, or what `choose --guaranteed`
            gives.
        run: Register this run instead. Only --run or --trial takes a refit that broke its bounds.
        tracking_uri: The study's store, where its address has changed or needs a password.
        out: The folder that holds mlflow.db and results/.

    Returns:
        The entry, with its `version`, `model_uri`, `card`, `serve_command`, `notes` and the `choice`.

    Raises:
        InputError: For a name that cannot be used, or a study or trial that has no model to serve.
        StudyError: If the model leaks or breaks its bounds, and was not named. The alias stays where it is.
    """
    if run is None:
        study = load_study(name, out=out)
    else:
        study, record = find_run(run, out=out)
        if trial is not None or name not in (None, study.name, study.manifest.settings.get("from")):
            raise InputError(f"Run {run} is trial {record.trial} of {study.name}. Give --run alone.")
        trial = record.trial
    store = Store.at(out, tracking_uri or study.runs.tracking_uri)
    model = registry.model_name(store, model_name, study.manifest.settings.get("from") or study.name, alias)
    choice = chosen(study, trial, guaranteed)
    registration = register_choice(choice, store, model, alias)
    with or_warning(REGISTERED):
        refresh(study, store)
    return registration


def recommend(
    name: str | None = None,
    *,
    user: str | Sequence[str] = (),
    all_users: bool = False,
    k: int = 10,
    output: StrPath | None = None,
    overwrite: bool = False,
    rated: str | Sequence[str] = (),
    ratings: StrPath | None = None,
    candidate: str | Sequence[str] = (),
    articles: StrPath | None = None,
    rating_column: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    trial: int | None = None,
    guaranteed: bool = False,
    out: StrPath = ".",
) -> Recommendations:
    """Give the top K from the chosen model, leaving out what each user has rated.

    Args:
        name: The study, or a refit. By default, the folder's latest study.
        user: A user's own id, or several. An unknown one gets the average user's list.
        all_users: Every user that the model knows.
        k: The length of each list.
        output: A .csv or .parquet file to write the lists to instead.
        overwrite: Also replace a file that this command did not write, or that has changed since.
        rated: ITEM=RATING, or ITEM for a click, or several of them, by which one new user is folded in.
            For news, a reader's clicks, oldest first.
        ratings: A table of user, item and rating, by which new users are folded in.
        candidate: For news: an article to rank, or several. All are ranked, instead of the catalogue.
        articles: For news: a table of fresh articles, with item and title, and any of provider, abstract,
            category and subcategory. They join the catalogue.
        rating_column: The column of --ratings that holds the ratings or marks the clicks, where its name does
            not say so.
        encoding: The encoding of --ratings and --articles.
        decimal: The decimal mark of --ratings, where it could be read in two ways.
        trial: Use this trial instead of the chosen one.
        guaranteed: Use only a guaranteed trial: the chosen one if it is, or what `choose --guaranteed` gives.
        out: The folder that holds mlflow.db and results/.

    Returns:
        The lists. Their `recommendations` each have `user`, `rank`, `item`, `score`, `title` and `source`.

    Raises:
        InputError: If no user is named, a rating cannot be read, the study has no model to serve, or
            another file is in the way.
    """
    study = load_study(name, out=out)
    if output and Path(output).suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--output takes a file that ends in .csv or .parquet, not {output}.")
    target = output_at(output, out, overwrite, [ratings, articles]) if output else None
    users = list(dict.fromkeys(str(each).strip() for each in _several(user)))
    feedback = study.manifest.settings.get("feedback", "implicit")  # a study that does not say is of clicks
    histories, notes = typed_histories(_several(rated), users, feedback == "implicit"), list[str]()
    if ratings:
        from faircf.data import DataOptions  # these load pandas
        from faircf.serving.history_files import read_histories

        written: dict[str, Any] = {"rating_column": rating_column, "encoding": encoding, "decimal": decimal}
        reading = DataOptions(feedback=feedback, **written)
        if study.domain.name == NEWS.name:  # which has the times read, since the order of clicks matters
            reading = replace(reading, split_by="leave-one-out")
        histories, notes = read_histories(Path(ratings), reading, histories)
    if not (users or histories or all_users):
        raise InputError("Say for whom: --user ID, --all, or new users' --ratings FILE.")
    before = None if guaranteed or trial is not None else served_before(study)
    choice = before or chosen(study, trial, guaranteed)
    candidates = [str(each).strip() for each in _several(candidate)]
    fresh = Path(articles) if articles else None
    wanted = Wanted(users or list(histories), all_users, k, histories, candidates, fresh, encoding)
    found = recommend_from(choice, wanted, target)
    return replace(found, notes=[*notes, *found.notes])


@dataclass(frozen=True)
class Export:
    choice: Choice
    files: list[Path]
    mu: float
    notes: list[str]
    warnings: list[str]  # that the model leaks, or may


def export(
    name: str | None = None,
    *,
    output: StrPath,
    format: str = "parquet",
    overwrite: bool = False,
    trial: int | None = None,
    guaranteed: bool = False,
    out: StrPath = ".",
) -> Export:
    """Write the chosen model's vectors and biases, with their ids.

    Args:
        name: The study, or a refit. By default, the folder's latest study.
        output: The folder to write to. Only the files of an earlier export are replaced.
        format: parquet, csv or npy.
        overwrite: Also replace a file that this command did not write, or that has changed since.
        trial: Export this trial instead of the chosen one.
        guaranteed: Export only a guaranteed trial.
        out: The folder that holds mlflow.db and results/.

    Returns:
        The `files`, and `mu`, the constant in every score.

    Raises:
        InputError: If the study has no such model, or another file is in the way.
    """
    from faircf.serving.export import MANIFEST, export_vectors

    target = output_at(Path(output, MANIFEST), out, overwrite)
    choice = chosen(load_study(name, out=out), trial, guaranteed)
    model = choice.recommender
    files = export_vectors(model, target, format, choice.about)
    notes = [*unchosen(choice), *filter(None, [choice.guarantee])]
    if model.reranker:
        notes.append(NOT_IN_VECTORS)
    return Export(choice, files, model.mu, notes, choice.warnings)


def _several(given: str | int | Sequence[str]) -> Sequence[str]:
    return [str(given)] if isinstance(given, str | int) else given
