"""The flags of a news study, which are also its TOML keys."""

from faircf.news.data.loading import NewsDataOptions
from faircf.news.model_options import WEIGHTS, MethodOptions, TrainingOptions
from studies.domains.flags import Flags
from studies.domains.search_flags import STUDY_GROUPS

FLAGS = Flags(
    "news",
    {NewsDataOptions: "Data", MethodOptions: "Model", TrainingOptions: "Training and audit", **STUDY_GROUPS},
    WEIGHTS,
    ("data_dir", "items", "clicks", "providers"),
    paths_or_names=("word_vectors", "text_encoder"),
    sources=("dataset", "items", "clicks"),
    several=("backbone", "seed"),
    usual=("dataset", "data_dir", "items", "clicks", "method", "backbone", "seed", "trials", "name", "out"),
)
