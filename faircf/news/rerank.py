"""The re-rankers that a news study can use, by name, and what they are told of a catalogue."""

from collections.abc import Callable

import numpy as np

from faircf._util.arrays import Bools
from faircf.news.data.split import NO_PROVIDER, Catalogue
from faircf.ranking.providers.candidates import ItemFeatures, ProviderReranker
from faircf.ranking.providers.diversity import MMR, OFAiR, XQuAD
from faircf.ranking.providers.fairrec import FairRec
from faircf.ranking.providers.tfrom import TFROM

RERANKERS: dict[str, Callable[..., ProviderReranker]] = {
    "mmr": MMR,
    "xquad": XQuAD,
    "ofair": OFAiR,
    "fairrec": FairRec,
    "tfrom": TFROM,
}


def catalogue_features(catalogue: Catalogue, protected: Bools) -> ItemFeatures:
    """Each article's provider and category, with code 0 for none, and whether the article is protected."""
    provider = catalogue.provider.astype(np.int64) - NO_PROVIDER
    return ItemFeatures(provider, protected, catalogue.content.category)
