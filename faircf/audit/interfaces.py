"""Metrics and attackers of the user's own: what they are written against, and how they are called."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from faircf._util.arrays import Bools, Floats, Ints
from faircf.errors import InputError
from faircf.metrics.spec import MetricSpec

if TYPE_CHECKING:
    from faircf.data.types import Attribute, Ratings
    from faircf.recommender import Recommender


@dataclass(frozen=True, eq=False)
class Served:
    """What a metric is measured on. Users and items are row numbers, and the arrays are read-only."""

    model: "Recommender"
    lists: Ints
    """(users, list_length) unseen items, best first. A list that runs out of items ends in -1."""
    train: "Ratings"
    held_out: "Ratings"
    """The validation or the test ratings. Empty unless the metric sets `held_out`."""
    protected: tuple["Attribute", ...]
    """Each has a `name`, its `groups`, and each user's position among them as `codes`, or -1."""


class Metric(ABC):
    """A figure that every audit measures once it is named as `--metric module:Class`."""

    spec: ClassVar[MetricSpec]
    """Its name, its label, and which way is better."""
    held_out: ClassVar[bool] = False
    """If set, it is measured on the validation ratings, and as `test_<name>` on the test ratings."""
    list_length: ClassVar[int] = 10

    @abstractmethod
    def measure(self, served: Served) -> float | Floats:
        """Measure the figure.

        Args:
            served: The model, its lists and the data.

        Returns:
            One number, or one for each user, whose mean is logged with its standard error. NaN leaves a user
                out, or the whole figure.
        """


class Attacker(ABC):
    """A classifier that joins the built-in ones once it is named as `--attacker module:Class`."""

    name: ClassVar[str] = ""
    """Its own figure is logged as `auc_by_<name>`. By default the class's name, in lower case."""
    reads_lists: ClassVar[bool] = False
    """If set, it also attacks the top-50 lists, which come as a sparse matrix of users by items."""

    @abstractmethod
    def scores(self, known: Any, members: Bools, everyone: Any, seed: int) -> Floats:
        """Learn to tell one group from the rest, and score every user. It is called for each fold and group.

        Args:
            known: The standardised vectors of the users to learn from, a row each.
            members: Which of them are in the group.
            everyone: The vectors to score. Only the scores of users outside `known` count.
            seed: For whatever is random.

        Returns:
            A number for each row of `everyone`, which is higher for likelier members.
        """


def name_of(attacker: type[Attacker]) -> str:
    return attacker.name or attacker.__name__.lower()


def over_folds(attacker: type[Attacker], features: Any, targets: Bools, train: Bools, seed: int) -> Floats:
    """The attacker as a member of a panel. It gets copies, and never the label of a user it is scored on."""
    scores = np.zeros((len(train), *targets.shape))
    for fold, rows in enumerate(train):
        for group, members in enumerate(targets[rows].T):
            found = _numbers(attacker().scores(features[rows], members.copy(), features.copy(), seed))
            if found is None or found.shape != (len(targets),) or not np.isfinite(found).all():
                raise InputError(
                    f"{attacker.__name__}.scores must return one finite number for each of the "
                    f"{len(targets):,} rows of `everyone`."
                )
            scores[fold, :, group] = found
    return scores


def measured(metric: type[Metric], served: Served) -> Floats:
    """The metric's one number, or its number for each user."""
    found = _numbers(metric().measure(served))
    if found is None or found.shape not in ((), (len(served.lists),)):
        raise InputError(
            f"{metric.__name__}.measure must return a number, or one for each of the "
            f"{len(served.lists):,} users."
        )
    return found


def _numbers(value: object) -> Floats | None:
    array = np.asarray(value)
    return array.astype(np.float64) if array.dtype.kind in "biuf" else None
