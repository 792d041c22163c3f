"""All that names someone's model: its files, and where in them the vectors, biases and ids are."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from faircf.data import DataOptions, Split
from faircf.data.settings import Source
from faircf.errors import InputError
from faircf.model_io.array_keys import further_layers, read_mu, read_named
from faircf.model_io.flags import VectorFlags
from faircf.model_io.pseudonyms import key_name_in
from faircf.model_io.tables import read_vectors
from faircf.model_io.tensor_files import TensorFile, open_tensors
from faircf.model_io.vectors import ImportedModel, Note, Vectors
from faircf.recommender import Recommender

if TYPE_CHECKING:
    Model: TypeAlias = Source | Recommender
else:
    # The command line is built from these annotations, and there a model is always a file.
    Model = Path

_SAMPLED_RATINGS = 20_000


@dataclass(frozen=True)
class ModelFiles:
    """A model that was trained elsewhere."""

    embeddings: Model | None = None
    """User vectors, or the whole model: npz, npy, safetensors, a torch state dict, or a table by id."""
    item_embeddings: Source | None = None
    """The item vectors, if they are in a file of their own."""
    mu: float | None = None
    """The constant that the model adds to every score, if the embeddings do not hold it."""
    user_key: str | None = None
    """The array or column of user vectors, where its name does not say so."""
    item_key: str | None = None
    """The array or column of item vectors, where its name does not say so."""
    user_bias: str | None = None
    """The array or column of user biases, where its name does not say so, or an npy file of them."""
    item_bias: str | None = None
    """The same for item biases."""
    user_ids: str | None = None
    """The id of each row of user vectors: a text, CSV, JSON or npy file, or an array in the embeddings."""
    item_ids: str | None = None
    """The same for the rows of item vectors."""
    first_id: int | None = None
    """Where rows have no ids but their numbers: the first row's id, usually 0 or 1."""
    missing_values: Literal["zero"] | None = None
    """zero: read NaN and empty cells in the vectors as 0, for users and items that the model never saw."""

    @classmethod
    def among(cls, flags: Mapping[str, Any]) -> tuple["ModelFiles", dict[str, Any]]:
        """The model that these flags name, and the other flags."""
        ours = {field.name for field in fields(cls)}
        others = {name: value for name, value in flags.items() if name not in ours}
        return cls(**{name: value for name, value in flags.items() if name in ours}), others

    @property
    def are_named(self) -> bool:
        return any(getattr(self, field.name) is not None for field in fields(self))

    def read(self, options: DataOptions, note: Note) -> ImportedModel:
        """Read and check the vectors. Nothing is unpickled.

        Args:
            options: The data's settings, whose encoding, decimal mark and column names hold for tables.
            note: Gets a sentence on each thing that was guessed or left unread.

        Raises:
            InputError: A file cannot be read, or it is unclear which array is meant.
        """
        model = self.embeddings
        if model is None:
            raise InputError("Name the model with --embeddings FILE.")
        if self.missing_values not in (None, "zero"):
            raise InputError(f"--missing-values is {self.missing_values!r}; the only choice is 'zero'.")
        common = self.first_id, options, note, self.missing_values == "zero"
        user = VectorFlags("user", self.user_key, self.user_bias, self.user_ids, *common)
        item = VectorFlags("item", self.item_key, self.item_bias, self.item_ids, *common)
        items, mu, reranker, layers = None, None, None, tuple[str, ...]()
        if isinstance(model, Recommender):
            users = Vectors.checked("user", model.user_ids, model.user_factors, model.user_bias)
            if len(model.item_ids):  # a repair of user vectors alone has none
                items = Vectors.checked("item", model.item_ids, model.item_factors, model.item_bias)
            mu, reranker = model.mu, model.reranker
        else:
            stored = open_tensors(model)
            users = _read(model, stored, user)
            if stored is not None:
                mu, reranker, layers = read_mu(stored), stored.reranker, further_layers(stored)
                if self.item_embeddings is None:
                    items = read_named(stored, item, beside=True)
        if key_name_in(users.ids):
            raise InputError(
                "The users in these embeddings have pseudonyms. `studies.load_embeddings(file, out=FOLDER)` "
                "gives their real ids back, with the key in the study's folder."
            )
        if self.item_embeddings is not None:
            items = _read(self.item_embeddings, open_tensors(self.item_embeddings), item)
            reranker = None  # it was fitted for other items
        if items is None and item.named:
            raise InputError("The flags for items need item vectors. Pass --item-embeddings FILE.")
        return ImportedModel(users, items, mu if self.mu is None else self.mu, reranker, layers)


def _read(source: Source, stored: TensorFile | None, side: VectorFlags) -> Vectors:
    vectors = read_vectors(source, side) if stored is None else read_named(stored, side)
    assert vectors is not None
    return vectors


def _missing_constant(users: Vectors, items: Vectors, split: Split) -> float:
    """The mean error on training ratings, if it is over half their standard deviation. Otherwise 0.

    Many libraries keep the mean rating apart from the vectors. No model that has it is off by so much.
    """
    train = split.train
    sample = np.random.default_rng(0).choice(len(train), min(len(train), _SAMPLED_RATINGS), replace=False)
    user = pd.Index(users.ids).get_indexer(pd.Index(split.user_ids[train.user[sample]]))
    item = pd.Index(items.ids).get_indexer(pd.Index(split.item_ids[train.item[sample]]))
    known = (user >= 0) & (item >= 0)
    if not known.any() or users.factors.shape[1] != items.factors.shape[1]:
        return 0.0
    user, item, ratings = user[known], item[known], train.value[sample][known]
    scores = np.vecdot(users.factors[user], items.factors[item]) + users.bias[user] + items.bias[item]
    error = float(np.mean(ratings - scores, dtype=np.float64))
    return round(error, 3) if abs(error) > np.std(ratings) / 2 else 0.0


def as_recommender(read: ImportedModel, split: Split, note: Note) -> Recommender:
    """The whole model, in its own order of rows, on the scale of the split's ratings."""
    users, items, values = read.users, read.items, split.train.value
    if items is None:
        raise InputError("This takes item vectors too. Pass --item-embeddings FILE, or --item-key NAME.")
    if read.mu is None and split.feedback == "explicit" and (mu := _missing_constant(users, items, split)):
        note(f"The scores lack a constant, so {mu:.3f} was added to fit the training ratings. --mu sets it.")
        read = replace(read, mu=mu)
    if read.mu is None and split.feedback == "explicit":
        note("Scores were read as user · item + biases. If the model adds a mean rating, pass --mu.")
    model = Recommender.from_arrays(
        users.factors,
        items.factors,
        user_ids=users.ids,
        item_ids=items.ids,
        user_bias=users.bias,
        item_bias=items.bias,
        mu=read.mu or 0,
        rating_range=(float(np.min(values)), float(np.max(values))) if len(values) else (0.0, 1.0),
    )
    return replace(model, reranker=read.reranker)
