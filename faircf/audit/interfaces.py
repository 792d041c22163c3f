"""The interfaces of metrics and attackers. The built-in ones and the user's own are written against them."""

from abc import ABC, abstractmethod
from collections.abc import Set
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from faircf._util.arrays import Bools, Floats, Ints
from faircf.audit.recorder import Estimate, Recorder
from faircf.errors import InputError
from faircf.metrics.needs import Need
from faircf.metrics.spec import MetricSpec

if TYPE_CHECKING:
    from faircf.data.types import Attribute, Ratings
    from faircf.metrics.outputs import AuditInputs, ListView
    from faircf.recommender import Recommender


@dataclass(frozen=True, eq=False)
class Part:
    """The held-out ratings that a metric is measured on, with the view of the lists that goes with them."""

    prefix: str  # of the logged names
    ratings: "Ratings"
    view: "ListView"


@dataclass(frozen=True, eq=False)
class Served:
    """What a metric is measured on. Users and items are row numbers, and the arrays are read-only."""

    model: "Recommender"
    """None only where the audit has no model, and the metric's `needs` do not ask for pair scores."""
    lists: Ints
    """(users, list_length) unseen items, best first. A list that runs out of items ends in -1."""
    train: "Ratings"
    held_out: "Ratings"
    """The validation or the test ratings. Empty unless the metric sets `held_out`."""
    protected: tuple["Attribute", ...]
    """Each has a `name`, its `groups`, and each user's position among them as `codes`, or -1."""


class Metric:
    """A metric that every audit measures once it is named as `--metric module:Class`."""

    spec: ClassVar[MetricSpec]
    """Its name, its label, and which way is better."""
    held_out: ClassVar[bool] = False
    """If set, it is measured on the validation ratings, and as `test_<name>` on the test ratings."""
    list_length: ClassVar[int] = 10
    needs: ClassVar[Set[Need]] = frozenset({Need.LISTS, Need.PAIR_SCORES})
    """It is measured only where the model's outputs and the data meet these."""

    def measure(self, served: Served) -> float | Floats:
        """Measure the metric.

        Args:
            served: The model, its lists and the data.

        Returns:
            One number, or one for each user, whose mean is logged with its standard error. NaN leaves a user
                out, or the whole metric.
        """
        raise NotImplementedError

    def record(self, inputs: "AuditInputs", part: Part, recorder: Recorder) -> None:
        """Log what `measure` returns. A built-in metric overrides this, to log several estimates at once."""
        from faircf.metrics.accuracy import Mean  # it loads numba, which checking a plug-in does not need

        split, name = inputs.split, part.prefix + self.spec.name
        lists: Ints = np.empty((split.n_users, 0), np.int32)
        if Need.LISTS in inputs.needs_met:
            lists = inputs.lists(part.view, self.list_length).items
        model, train, held_out = map(_read_only, (inputs.outputs.scorer, split.train, part.ratings))
        served = Served(model, lists, train, held_out, tuple(map(_read_only, split.protected)))

        values = _numbers(type(self)().measure(_read_only(served)))
        if values is None or values.shape not in ((), (split.n_users,)):
            raise InputError(
                f"{type(self).__name__}.measure must return a number, or one for each of the "
                f"{split.n_users:,} users."
            )
        counted = ~np.isnan(values)
        if not values.ndim:
            recorder.record(name, Estimate(float(values)))
        elif mean := Mean(np.where(counted, values, 0), counted.astype(np.float64)):
            recorder.record(name, Estimate(mean.value, mean.resampled(), bounds=(-np.inf, np.inf)))


class Attacker(ABC):
    """A classifier that joins the built-in ones once it is named as `--attacker module:Class`."""

    name: ClassVar[str] = ""
    """Its AUC is logged as `auc_by_<name>`. By default the class's name, in lower case."""
    reads_lists: ClassVar[bool] = False
    """If set, it also attacks each user's top 50, which come as a sparse matrix of users by items."""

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

    def scores_by_fold(self, features: Any, targets: Bools, train: Bools, seed: int) -> Floats:
        """Call `scores` for each fold and group. Override it where the folds can share their work.

        Args:
            features: (users, width).
            targets: (users, groups), which sets each group against the rest.
            train: (folds, users). In each fold, only these users' targets may be learnt from.
            seed: For whatever is random.

        Returns:
            (folds, users, groups) scores.

        Raises:
            InputError: `scores` did not return a finite number for each user.
        """
        by_fold = np.zeros((len(train), *targets.shape))
        for fold, rows in enumerate(train):
            for group, members in enumerate(targets[rows].T):
                # A fresh attacker gets copies, so nothing that it learnt or changed reaches the next fold.
                scores = _numbers(type(self)().scores(features[rows], members.copy(), features.copy(), seed))
                if scores is None or scores.shape != (len(targets),) or not np.isfinite(scores).all():
                    raise InputError(
                        f"{type(self).__name__}.scores must return one finite number for each of the "
                        f"{len(targets):,} rows of `everyone`."
                    )
                by_fold[fold, :, group] = scores
        return by_fold


def name_of(attacker: type[Attacker]) -> str:
    return attacker.name or attacker.__name__.lower()


def _read_only(value: Any) -> Any:
    """The dataclass with read-only views of its arrays, which other metrics and later trials share."""
    if value is None:
        return None
    arrays = {each.name: getattr(value, each.name) for each in fields(value)}
    views = {name: array.view() for name, array in arrays.items() if isinstance(array, np.ndarray)}
    for view in views.values():
        view.flags.writeable = False
    return replace(value, **views)


def _numbers(value: object) -> Floats | None:
    array = np.asarray(value)
    return array.astype(np.float64) if array.dtype.kind in "biuf" else None
