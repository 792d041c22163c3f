"""The served model of a news trial."""

from pathlib import Path

from faircf.errors import InputError
from faircf.metrics import Figures
from faircf.news.serving import LIMITS, NEW_READERS, bundle
from faircf.recommender import Recommender
from studies.core.domain import Served, Shipping
from studies.core.records import EMBEDDINGS, Record, trial_folder

CLICKS = "clicks.npz"


def _serve(folder: Path, record: Record, trained: Figures, for_new_users: bool) -> Served:
    embeddings = trial_folder(folder, record.trial) / EMBEDDINGS
    if not embeddings.is_file():
        raise InputError(
            f"Trial {record.trial} of {folder.name} has no {EMBEDDINGS} to serve. Re-rankers store none, nor "
            "do npa, dkn and hifiark, whose scores are not dot products. Take another with --trial."
        )
    if not (folder / CLICKS).is_file():
        raise InputError(
            f"{folder} has no {CLICKS}. Run the study's command with one more trial to write it."
        )
    return Served(bundle(Recommender.load(embeddings), folder / CLICKS), {}, NEW_READERS)


SHIPPING = Shipping(_serve, LIMITS, folds_in=False)
