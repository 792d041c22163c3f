"""A fresh attacker that reads the provider from the served news vectors."""

import numpy as np

from faircf._util.arrays import Floats
from faircf.audit.leakage.attack import Attack, attack
from faircf.audit.leakage.attackers.panels import MANY_GROUPS
from faircf.audit.leakage.folds import TooFewLabelsError, stratified_folds
from faircf.data.types import UNLABELLED, Attribute
from faircf.news.data.providers import provider_classes
from faircf.news.data.split import NO_PROVIDER, Catalogue

_MOST_ITEMS, _MOST_PROVIDERS = 4000, 20


def attack_providers(vectors: Floats, catalogue: Catalogue, seed: int) -> Attack | None:
    """Attack each of the largest providers against the rest, over five folds of items.

    The result is None if there are too few items for the folds.
    """
    classes = provider_classes(catalogue)
    classes[classes > _MOST_PROVIDERS] = 0  # the class of all small providers
    codes = np.where(catalogue.provider == NO_PROVIDER, UNLABELLED, classes)
    with_provider = np.random.default_rng(0).permutation(np.flatnonzero(codes != UNLABELLED))
    codes[with_provider[_MOST_ITEMS:]] = UNLABELLED
    try:
        folds = stratified_folds(Attribute("provider", tuple(map(str, range(codes.max() + 1))), codes), seed)
    except TooFewLabelsError:
        return None
    return attack(vectors, folds, MANY_GROUPS, seed)
