"""From an item's content to its vector. Each encoder maps (items,) row numbers to `News`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from faircf.news.data.articles import MAX_MENTIONS
from faircf.news.models.features import Features
from faircf.news.models.layers import (
    AdditiveAttention,
    CategoryEmbedding,
    Convolution,
    SelfAttention,
    UserEmbedding,
    attend,
    embedding_table,
    masked_mean,
)
from faircf.news.models.scoring import News
from faircf.news.sizes import Sizes


class NewsEncoder(nn.Module):
    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__()
        self.features = features
        self.words = embedding_table(features.words, sizes.word_dim, features.content.word_vectors)
        self.dropout = nn.Dropout(sizes.dropout)

    def read(self, texts: Tensor) -> tuple[Tensor, Tensor]:
        """(items, tokens, word_dim) and the mask, no wider than the longest of these texts."""
        texts = texts[:, : int((texts > 0).sum(1).max())]
        return self.dropout(self.words(texts)), texts > 0

    def query(self, users: Tensor) -> Tensor | None:
        """What each user looks for among an item's words, if that depends on the user."""
        return None


def _category_embedding(codes: Tensor, dim: int) -> CategoryEmbedding:
    return CategoryEmbedding(int(codes.max()) + 1, dim)


class SelfAttentive(NewsEncoder):
    """NRMS: the title's words attend to each other, and additive attention pools them."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.context, self.pool = (
            SelfAttention(sizes.word_dim, sizes.dim, sizes.heads),
            AdditiveAttention(sizes.dim),
        )

    def forward(self, items: Tensor) -> News:
        words, mask = self.read(self.features.title[items])
        return News(self.pool(self.context(words, mask), mask))


class MeanOfWords(NewsEncoder):
    """For the GRU model: a bag of words through one dense layer."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.dense = nn.Linear(sizes.word_dim, sizes.dim)

    def forward(self, items: Tensor) -> News:
        return News(self.dense(masked_mean(*self.read(self.features.title[items]))).tanh())


class Convolutional(NewsEncoder):
    """A CNN over the title, pooled by additive attention."""

    def __init__(self, features: Features, sizes: Sizes, reserved: int = 0) -> None:
        super().__init__(features, sizes)
        self.context, self.pool = (
            Convolution(sizes.word_dim, sizes.dim - reserved),
            AdditiveAttention(sizes.dim - reserved),
        )

    def title(self, items: Tensor) -> Tensor:
        words, mask = self.read(self.features.title[items])
        return self.pool(self.context(words), mask)

    def forward(self, items: Tensor) -> News:
        return News(self.title(items))


class WithTopics(Convolutional):
    """LSTUR: the title's vector beside the category's and the subcategory's."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        width = sizes.dim // 8
        super().__init__(features, sizes, reserved=2 * width)
        self.category = _category_embedding(features.category, width)
        self.subcategory = _category_embedding(features.subcategory, width)

    def forward(self, items: Tensor) -> News:
        category = self.category(self.features.category[items])
        subcategory = self.subcategory(self.features.subcategory[items])
        return News(torch.cat([self.title(items), category, subcategory], dim=1))


class MultiView(Convolutional):
    """NAML: title, abstract, category and subcategory are views, and attention weighs those an item has."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.body, self.pool_body = Convolution(sizes.word_dim, sizes.dim), AdditiveAttention(sizes.dim)
        self.category, self.subcategory = (
            nn.Sequential(_category_embedding(codes, sizes.dim), nn.Linear(sizes.dim, sizes.dim), nn.ReLU())
            for codes in (features.category, features.subcategory)
        )
        self.pool_views = AdditiveAttention(sizes.dim)

    def forward(self, items: Tensor) -> News:
        features, title = self.features, self.title(items)
        category, subcategory = features.category[items], features.subcategory[items]
        has_abstract, abstract = features.abstract[items, 0] > 0, torch.zeros_like(title)
        if has_abstract.any():
            words, mask = self.read(features.abstract[items[has_abstract]])
            abstract[has_abstract] = self.pool_body(self.body(words), mask)
        views = torch.stack([title, abstract, self.category(category), self.subcategory(subcategory)], dim=1)
        present = torch.stack([items >= 0, has_abstract, category > 0, subcategory > 0], dim=1)
        return News(self.pool_views(views, present))


class Personalised(NewsEncoder):
    """NPA: a CNN over the title, pooled by a query that comes from the user's id."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.context = Convolution(sizes.word_dim, sizes.dim)
        self.preference = preference_query(features, sizes)

    def query(self, users: Tensor) -> Tensor:
        return self.preference(users)

    def forward(self, items: Tensor) -> News:
        words, mask = self.read(self.features.title[items])
        words = self.context(words)
        return News(attend(self.query(items.new_zeros(1)), words, mask), words, mask)


def preference_query(features: Features, sizes: Sizes) -> nn.Module:
    width = min(sizes.dim, 50)
    layers = nn.Linear(width, sizes.dim), nn.ReLU(), nn.Linear(sizes.dim, sizes.dim), nn.Tanh()
    return nn.Sequential(UserEmbedding(features.users, width), *layers)


class KnowledgeEnhanced(SelfAttentive):
    """KRED: entities, each informed by its neighbours and its context, refine a document vector."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        dim = sizes.dim
        self.entities = embedding_table(len(features.neighbours), dim, features.content.entity_vectors)
        self.place, self.times = embedding_table(3, dim), embedding_table(MAX_MENTIONS + 1, dim)
        self.kind = _category_embedding(features.mentions[..., 3], dim)
        self.ask_neighbours, self.ask_entities = nn.Linear(dim, dim), nn.Linear(dim, dim)
        self.with_neighbours, self.with_entities = nn.Linear(2 * dim, dim), nn.Linear(2 * dim, dim)

    def forward(self, items: Tensor) -> News:
        document, mentions = super().forward(items).vectors, self.features.mentions[items]
        knowledge, some = torch.zeros_like(document), mentions[:, 0, 0] > 0
        if some.any():
            entity, place, times, kind = mentions[some].unbind(-1)
            distinct, rows = entity.unique(return_inverse=True)
            own, neighbours = self.entities(distinct), self.features.neighbours[distinct]
            around = attend(self.ask_neighbours(own), self.entities(neighbours), neighbours > 0)
            informed = functional.embedding(rows, self.with_neighbours(torch.cat([own, around], -1)).relu())
            in_context = informed + self.place(place) + self.times(times) + self.kind(kind)
            knowledge[some] = attend(self.ask_entities(document[some]), in_context, entity > 0)
        return News(self.with_entities(torch.cat([document, knowledge], dim=1)).tanh())


class KnowledgeAware(NewsEncoder):
    """DKN's KCNN: a word, its entity and that entity's context are channels of one max-pooled CNN."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.entities = embedding_table(len(features.neighbours), sizes.dim, features.content.entity_vectors)
        self.align = nn.Linear(sizes.dim, sizes.word_dim // 2, bias=False)
        self.context = Convolution(sizes.word_dim + 2 * (sizes.word_dim // 2), sizes.dim)

    def forward(self, items: Tensor) -> News:
        words, mask = self.read(self.features.title[items])
        distinct, rows = self.features.title_entities[items, : mask.shape[1]].unique(return_inverse=True)
        neighbours = self.features.neighbours[distinct]
        both = torch.stack(
            [self.entities(distinct), masked_mean(self.entities(neighbours), neighbours > 0)], dim=1
        )
        channels = torch.cat([words, functional.embedding(rows, self.align(both).tanh().flatten(1))], dim=-1)
        return News((self.context(channels) * mask[..., None]).max(1).values)


class OnGraph(Convolutional):
    """GNewsRec: an item gathers from its neighbours on the graph, which are its topic and its readers."""

    def __init__(self, features: Features, sizes: Sizes) -> None:
        super().__init__(features, sizes)
        self.topics, self.readers = (
            _category_embedding(features.category, sizes.dim),
            UserEmbedding(features.users, sizes.dim),
        )
        self.gather = nn.Linear(3 * sizes.dim, sizes.dim)

    def forward(self, items: Tensor) -> News:
        readers = self.features.readers[items]
        around = masked_mean(self.readers(readers), readers > 0)
        nodes = self.title(items), self.topics(self.features.category[items]), around
        return News(self.gather(torch.cat(nodes, dim=1)).tanh())
