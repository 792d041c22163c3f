"""Which providers are protected, and which the adversary tells apart."""

import numpy as np

from faircf._util.arrays import Bools, Ints
from faircf.data.providers import least_popular
from faircf.news.data.split import Catalogue, NewsSplit

SHARES = (0.1, 0.3, 0.5)
_ARTICLES_FOR_A_CLASS = 100
_FEWEST_CLASSES = 10


def protected_items(split: NewsSplit, share: float) -> Bools:
    """Mark the items of the least popular `share` of the providers, which the paper calls D⁺."""
    catalogue = split.catalogue
    chosen = least_popular(catalogue.by_provider(split.behaviour.train_clicks), catalogue.articles, share)
    return np.isin(catalogue.provider, np.flatnonzero(chosen))


def provider_classes(catalogue: Catalogue) -> Ints:
    """The class that the adversary predicts for each item, which stands for its provider.

    Providers with over 100 articles are the classes 1, 2..., largest first, and all the rest are class 0.
    In a small catalogue that would leave the adversary nothing to learn, so the ten largest always count.
    """
    articles = catalogue.articles
    count = max(int((articles > _ARTICLES_FOR_A_CLASS).sum()), _FEWEST_CLASSES)
    largest = np.argsort(-articles, kind="stable")[:count]
    classes = np.zeros(len(articles) + 1, np.int64)  # the last serves the items without a provider
    classes[largest] = np.arange(1, len(largest) + 1)
    return classes[catalogue.provider]
