"""The served model of a news trial."""

from pathlib import Path

from faircf.errors import InputError
from faircf.news.serving import bundle
from faircf.recommender import Recommender
from studies.core.domain import Figures, Served, Shipping
from studies.core.records import EMBEDDINGS, Record, trial_folder

CLICKS = "clicks.npz"
_NEW_READERS = "A news model folds no new reader in: their clicks only leave items out."
_LIMITS = (
    "Each reader's vector is as of their last impression, and the catalogue is the study's own. Later clicks "
    "and articles take a new study.",
    "The model holds which items each reader has clicked, so keep its files as private as the clicks.",
)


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
    return Served(bundle(Recommender.load(embeddings), folder / CLICKS), {}, _NEW_READERS)


SHIPPING = Shipping(_serve, _LIMITS, folds_in=False)
