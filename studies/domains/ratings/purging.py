"""Removing forgotten users from the files of a study's folder, which stays usable."""

import io
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from faircf._util.files import DRAFT, cached, remove_drafts, replacing, write_file
from faircf.bases import TrainedBase
from faircf.data import fingerprint, load_split, save_split
from faircf.recommender import Recommender, part_of_model
from studies.core import records as stored
from studies.core.files import to_json
from studies.core.records import EMBEDDINGS, MANIFEST, Manifest
from studies.domains.ratings.served import rated_file
from studies.domains.ratings.trial import base_file, base_settings_file
from studies.domains.ratings.weeks import forgotten_among, without_forgotten
from studies.shipping.line import Line


def purge_folder(line: Line, folder: Path) -> None:
    """Rewrite the split and every trial's vectors, and delete the caches that have a row for each user.

    Each step can be repeated, so a purge that was killed is finished by the next.
    """
    remove_drafts(folder)
    _drop_base(folder)
    rated_file(folder).unlink(missing_ok=True)
    for path in folder.glob(f"trials/*/{EMBEDDINGS}"):
        model = Recommender.load(path)
        if (gone := forgotten_among(line, model.user_ids)).any():
            part_of_model(model, np.flatnonzero(~gone)).save(content := io.BytesIO())
            write_file(path, content.getvalue())
    split, draft = without_forgotten(line, load_split(folder)), folder / f"{DRAFT}split"
    save_split(split, draft)
    for name in ("split.parquet", "users.parquet"):  # in this order, the two fit together after each step
        (draft / name).replace(folder / name)
    remove_drafts(folder)
    # With the new fingerprint, the study refuses to go on from files that still have those users.
    manifest = stored.read(Manifest, folder / MANIFEST)
    settings = manifest.settings | {"data_fingerprint": fingerprint(split)}
    write_file(folder / MANIFEST, to_json(asdict(replace(manifest, settings=settings))))


def _drop_base(folder: Path) -> None:
    """Keep only what validation chose for the base, which is what a refit needs of it."""
    if base := cached(base_file(folder), TrainedBase.load):
        without_rows = replace(base, state={}, recommender=part_of_model(base.recommender, slice(0)))
        with replacing(base_settings_file(folder)) as draft:
            without_rows.save(draft)
    base_file(folder).unlink(missing_ok=True)
