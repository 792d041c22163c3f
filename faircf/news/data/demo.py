"""Synthetic news. Readers click on their topics, and somewhat more on large providers.

Each title ends in a word of its provider's house style, which says nothing of the topic. So a model that
reads titles can learn the providers' appeal, and will rank by it among the articles of a topic.
"""

import numpy as np

from faircf._util.arrays import Floats, Ints
from faircf._util.ragged import Ragged
from faircf.news.data.articles import Articles, Mention, catalogue_of
from faircf.news.data.split import Impressions, NewsSplit, parts_by_time, split_impressions

_TOPICS, _PROVIDERS = 8, 12
_TOPIC_WORDS, _STYLE_WORDS, _COMMON_WORDS, _TOPIC_ENTITIES = 12, 2, 30, 6
_INTEREST = 3.0  # what one of the reader's two topics adds to an article's log odds
_APPEAL = 1.0  # the same, from the smallest provider to the largest
_HISTORY, _SHOWN, _CLICKS = 12, 20, 3


def generate(
    items: int = 1200,
    users: int = 2000,
    impressions: int = 8000,
    seed: int = 0,
    pretrained: str | None = None,
) -> NewsSplit:
    rng = np.random.default_rng(seed)
    sizes = np.arange(1, _PROVIDERS + 1) ** -0.5
    provider, topic = rng.choice(_PROVIDERS, items, p=sizes / sizes.sum()), rng.integers(_TOPICS, size=items)
    appeal = np.linspace(_APPEAL, 0, _PROVIDERS)[provider]
    likes = _INTEREST * (rng.permuted(np.tile(np.arange(_TOPICS), (users, 1)), axis=1) < 2)

    def offer(readers: Ints, count: int) -> tuple[Ints, Floats]:
        """Distinct articles for each reader, and the order in which the reader would click them."""
        steps = rng.integers(1, max(2, items // count), (len(readers), count))
        offered = (rng.integers(items, size=(len(readers), 1)) + steps.cumsum(axis=1)) % items
        utility = likes[readers[:, None], topic[offered]] + appeal[offered] + rng.gumbel(size=offered.shape)
        return offered.astype(np.int32), (-utility).argsort(axis=1).argsort(axis=1)

    offered, order = offer(np.arange(users), min(items, 8 * _HISTORY))
    lengths = rng.integers(_HISTORY // 2, _HISTORY + 1, users)
    histories = Ragged.of_lengths(offered[order < lengths[:, None]], lengths)
    reader = rng.integers(users, size=impressions)
    shown, order = offer(reader, _SHOWN)
    clicked = order < rng.integers(1, _CLICKS + 1, (impressions, 1))
    seen = Impressions(
        reader,
        histories[reader],
        Ragged.of_lengths(shown.ravel(), np.full(impressions, _SHOWN)),
        clicked.ravel(),
    )
    times, user_ids = np.arange(impressions), np.array([f"U{user + 1}" for user in range(users)])
    behaviour = split_impressions(seen, times, parts_by_time(times), user_ids, items)
    return NewsSplit(
        "demo", catalogue_of(_articles(provider, topic, rng), pretrained), behaviour, "synthetic"
    )


def _articles(provider: Ints, topic: Ints, rng: np.random.Generator) -> Articles:
    titles, mentions = [], {}
    for row, (source, subject) in enumerate(zip(provider, topic, strict=True)):
        name = f"name{subject}x{rng.integers(_TOPIC_ENTITIES)}"
        words = [name, *(f"topic{subject}x{word}" for word in rng.choice(_TOPIC_WORDS, 2, replace=False))]
        words += [f"word{word}" for word in rng.integers(_COMMON_WORDS, size=rng.integers(1, 3))]
        titles.append(" ".join([*rng.permutation(words), f"style{source}x{rng.integers(_STYLE_WORDS)}"]))
        other = f"name{subject}x{rng.integers(_TOPIC_ENTITIES)}"
        mentions[row] = [Mention(name, "P", True, 1, (name,)), Mention(other, "P", False, 1, (other,))]
    return Articles(
        [f"N{row + 1}" for row in range(len(topic))],
        titles,
        [f"Provider {source + 1:02d}" for source in provider],
        categories=[f"section {subject // 2}" for subject in topic],
        mentions=mentions,
    )
