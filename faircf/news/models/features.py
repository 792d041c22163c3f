"""What the encoders read, as tensors. Providers are not among it."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from faircf._util.arrays import Ints
from faircf._util.ragged import Ragged
from faircf.news.data.articles import UNKNOWN_WORD
from faircf.news.data.split import Content, Impressions

_READERS_PER_ITEM = 4


class Features:
    """The items' content, with one more item, `blank`, that stands in an empty history."""

    def __init__(self, content: Content, train: Impressions, users: int, device: torch.device) -> None:
        self.content, self.device, self._train = content, device, train
        self.blank = len(content.title)
        self.title, self.abstract = self._with_blank(content.title), self._with_blank(content.abstract)
        self.title[self.blank, 0] = UNKNOWN_WORD
        self.category = self._with_blank(content.category)
        self.subcategory = self._with_blank(content.subcategory)
        self.mentions = self._with_blank(content.mentions)
        self.title_entities = self._with_blank(content.title_entities)
        self.neighbours = self.tensor(content.neighbours)
        self.sentences = self._with_blank(content.sentences.vectors) if content.sentences else None
        self.lengths = (self.title > 0).sum(1)
        self.words = int(max(self.title.max(), self.abstract.max())) + 1
        # Users without a training impression share row 0 of any table of users.
        trained = np.unique(train.user)
        self.user_rows = np.zeros(users + 1, np.int64)  # the last is for UNKNOWN_USER
        self.user_rows[trained] = np.arange(1, len(trained) + 1)
        self.users = len(trained) + 1

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def histories(self, history: Ragged, most: int) -> tuple[Ints, np.ndarray]:
        """Pad each user's last `most` clicks into (users, slots) items and their mask. No row is empty."""
        items, mask = history.last(most).padded(self.blank)
        mask[:, 0] = True
        return items, mask

    @cached_property
    def readers(self) -> Tensor:
        """(items, 4) some users who had read each item before their first training impression.

        Later clicks are what training predicts, so an edge for one would give its label away.
        """
        first = self._train[self._train.first()]
        items, users = first.history.flat(), self.user_rows[first.user][first.history.row_indices()]
        order = np.lexsort((np.random.default_rng(0).random(len(items)), items))
        by_item = Ragged.of_lengths(users[order], np.bincount(items, minlength=self.blank + 1))
        return self.tensor(by_item.last(_READERS_PER_ITEM).padded(0)[0])

    def _with_blank(self, array: np.ndarray) -> Tensor:
        return self.tensor(np.concatenate([array, np.zeros_like(array[:1])]))
