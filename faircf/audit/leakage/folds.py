"""Who an attacker learns from, and who it is scored on."""

from dataclasses import dataclass, replace

import numpy as np

from faircf._util.arrays import Bools, Ints
from faircf.data.types import Attribute
from faircf.errors import InputError

FOLDS = 5
MAX_USERS = 50_000


class TooFewLabelsError(InputError):
    """An attribute has no two groups large enough to attack."""


@dataclass(frozen=True, eq=False)
class Folds:
    users: Ints  # (n,) row numbers
    codes: Ints  # (n,) their groups
    groups: Ints  # the groups that are set against the rest; of two, the second alone
    train: Bools  # (folds, n)
    test: Bools  # (folds, n)
    available: int  # labelled users before any sampling

    @property
    def targets(self) -> Bools:
        return self.codes[:, None] == self.groups

    @property
    def detectable(self) -> float:
        """About the least AUC that stands out from chance at the 1 % level, given the groups' sizes.

        The variance is Mann and Whitney's, doubled since the folds share their users.
        """
        scored = self.targets[self.test.any(axis=0)]
        members = scored.sum(axis=0)
        variances = 2 * (len(scored) + 1) / (12 * members * (len(scored) - members))
        return min(1.0, 0.5 + 2.576 * float(np.sqrt(variances.sum())) / len(variances))


def stratified_folds(attribute: Attribute, seed: int) -> Folds:
    """Five folds over the labelled users, or over a sample of MAX_USERS of them.

    A group with fewer users than folds cannot be scored in each, so it only counts among the rest.
    """
    rng = np.random.default_rng(seed)
    labelled = np.flatnonzero(attribute.labelled)
    users = np.sort(rng.permutation(labelled)[:MAX_USERS])
    codes = attribute.codes[users]
    sizes = np.bincount(codes, minlength=len(attribute.groups))
    groups = np.flatnonzero(sizes >= FOLDS)
    if len(groups) < 2:
        found = ", ".join(
            f"{name} has {size}" for name, size in zip(attribute.groups[:8], sizes, strict=False)
        )
        raise TooFewLabelsError(
            f"Attacking '{attribute.name}' takes two groups of at least {FOLDS} labelled users, but {found}."
        )
    test = _stratified_parts(codes, FOLDS, rng) == np.arange(FOLDS)[:, None]
    return Folds(users, codes, groups[1:] if (sizes > 0).sum() == 2 else groups, ~test, test, len(labelled))


def few_labels(folds: Folds, parts: int, seed: int) -> Folds:
    """Five attackers who each know one of `parts` equal shares of the labels, and are scored on the rest."""
    part = _stratified_parts(folds.codes, parts, np.random.default_rng(seed))
    train = part == np.arange(FOLDS)[:, None]
    if not (train.astype(int) @ np.column_stack([folds.targets, ~folds.targets])).all():
        raise TooFewLabelsError(f"{1 / parts:.0%} of the labels would not hold a user of every group.")
    return replace(folds, train=train, test=~train)


def halves(attribute: Attribute, hidden: Bools) -> tuple[Attribute, Attribute]:
    """The hidden labels, divided into one half for the search and one for confirmation, whatever the seed."""
    users = np.flatnonzero(hidden)
    # The draw ignores the labels, so the halves are the same users for every attribute.
    search = np.zeros_like(hidden)
    search[np.random.default_rng(0).permutation(users)[::2]] = True
    return attribute.without(~search), attribute.without(~hidden | search)


def with_training_users(folds: Folds, others: Attribute, seed: int) -> Folds:
    """The same folds, where the users whom `others` labels are added to every training set."""
    added = np.random.default_rng(seed).permutation(np.flatnonzero(others.labelled))[:MAX_USERS]
    padding = ((0, 0), (0, len(added)))
    return replace(
        folds,
        users=np.append(folds.users, added),
        codes=np.append(folds.codes, others.codes[added]),
        train=np.pad(folds.train, padding, constant_values=True),
        test=np.pad(folds.test, padding),
    )


def _stratified_parts(codes: Ints, parts: int, rng: np.random.Generator) -> Ints:
    """Each user's part. Each group is permuted, and its users go to the parts in turn."""
    part = np.empty(len(codes), np.int64)
    part[np.lexsort((rng.random(len(codes)), codes))] = np.arange(len(codes)) % parts
    return part
