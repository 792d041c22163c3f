"""A catalogue's titles as frozen sentence embeddings."""

from dataclasses import replace

import numpy as np

from faircf._util.arrays import Floats
from faircf.news.data.split import Catalogue, NewsSplit, Sentences
from faircf.news.text.encoder import TextEncoder


def with_sentences(split: NewsSplit, encoder: TextEncoder) -> NewsSplit:
    from faircf.news.text.cache import embeddings  # which a server does without

    vectors = embeddings(encoder, split.catalogue.titles)
    return replace(split, catalogue=with_vectors(split.catalogue, vectors, vectors.mean(axis=0), encoder))


def with_vectors(catalogue: Catalogue, vectors: Floats, centre: Floats, encoder: TextEncoder) -> Catalogue:
    centred = vectors - centre
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)
    sentences = Sentences(centred, centre, encoder.source, encoder.digest)
    return replace(catalogue, content=replace(catalogue.content, sentences=sentences))
