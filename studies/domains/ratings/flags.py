"""The flags of a rating study, which are also its TOML keys."""

from dataclasses import dataclass
from pathlib import Path

from faircf.data import DataOptions
from faircf.data.settings import Source
from faircf.pipeline.model_options import FLAGGED_HYPERPARAMETERS, GivenModel, ModelOptions
from studies.domains.flags import Flags
from studies.domains.search_flags import STUDY_GROUPS

PATHS = ("data_dir", "ratings", "users", "items", "valid_ratings", "test_ratings")  # among DataOptions


@dataclass(frozen=True, kw_only=True)
class SavedSplit:
    saved_split: Path | None = None
    """Take the data and its split from another study's folder under results/."""


@dataclass(frozen=True, kw_only=True)
class Candidates:
    lists: Source | None = None
    """Each user's candidates from any recommender, as the base. The search is then over the re-ranker."""
    k: int | None = None
    """With --lists, the length of the fair lists. Default: 10."""


FLAGS = Flags(
    "pareto",
    {
        DataOptions: "Data",
        SavedSplit: "Data",
        ModelOptions: "Model",
        GivenModel: "Your own model",
        Candidates: "Your own model",
        **STUDY_GROUPS,
    },
    FLAGGED_HYPERPARAMETERS,
    (*PATHS, "saved_split", "embeddings", "item_embeddings", "split", "lists"),
    ("user_ids", "item_ids", "user_bias", "item_bias"),
    sources=("dataset", "ratings", "saved_split", "split", "embeddings", "lists"),
    several=("base", "seed"),
    usual=("dataset", "ratings", "users", "attribute", "method", "base", "seed", "trials", "name", "out"),
)
