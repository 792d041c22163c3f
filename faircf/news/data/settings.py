"""The settings that the news readers follow."""

from dataclasses import dataclass
from pathlib import Path

from faircf.data.settings import Source


@dataclass(frozen=True)
class NewsDataSettings:
    """Which articles and clicks to read, and who provides each article."""

    dataset: str | None = None
    """demo (synthetic, needs no download), mind or bookcrossing."""
    data_dir: Path | None = None
    """The data set's folder, or the folder above it. Default: FAIRCF_DATA."""
    items: Source | None = None
    """Your own items: id, title and provider, and if you have them abstract, category and subcategory."""
    clicks: Source | None = None
    """Your own clicks: user and item, and if you have them time, impression and clicked."""
    providers: Source | None = None
    """Each item's provider: a JSON object from id to provider, or a table."""
    provider_column: str | None = None
    """The providers' column in --providers or the items. On MIND, category or subcategory as a stand-in."""
    word_vectors: str | None = None
    """A GloVe text file, or a Hugging Face model's name or folder. Without it, word vectors are learned."""
    split_seed: int = 0
    """The seed of the held-out clicks and their negatives, where the data has no times or impressions."""
    user_column: str | None = None
    """The column of user ids, where its name does not say so."""
    item_column: str | None = None
    """The column of item ids, where its name does not say so; A,B if the files differ."""
    title_column: str | None = None
    """The column of titles, where its name does not say so."""
    time_column: str | None = None
    """The column of times, where its name does not say so."""
    time_format: str | None = None
    """How times are written, as in '%d/%m/%Y'. Not needed for numbers and ISO 8601."""
    encoding: str = "utf-8"
    """The encoding of your text files, such as cp1252 or utf-16."""
    click_column: str | None = None
    """The column that is 0 for an item shown and not clicked, where its name does not say so; '' for none."""
    text_encoder: str | None = None
    """A sentence-transformers model's name or folder, such as sentence-transformers/all-MiniLM-L6-v2. Every
    backbone then also reads its frozen embeddings of the titles."""
    text_prompt: str | None = None
    """What --text-encoder reads before each title, such as 'query: ' for an e5 model."""
