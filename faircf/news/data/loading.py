"""From settings to a `NewsSplit`: they are checked, and handed to the reader that serves their source."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from faircf.data.providers import as_stand_in, is_stand_in
from faircf.errors import InputError
from faircf.news.data import bookcrossing, demo, mind, own_data
from faircf.news.data.articles import catalogue_of
from faircf.news.data.click_logs import behaviour_of
from faircf.news.data.settings import NewsDataSettings
from faircf.news.data.split import NewsSplit

DATASETS = ("demo", "mind", "bookcrossing")


@dataclass(frozen=True)
class NewsDataOptions(NewsDataSettings):
    """Which articles and clicks to read, and who provides each article."""

    def load(self) -> NewsSplit:
        """Read, check and divide the data, as `load_news` does."""
        self._check()
        if self.text_encoder is None:
            if self.text_prompt:
                raise InputError("--text-prompt goes with --text-encoder.")
            return self._read()

        from faircf.news.data.title_embeddings import with_sentences
        from faircf.news.text.encoder import TextEncoder

        encoder = TextEncoder(str(self.text_encoder), self.text_prompt or "")
        return with_sentences(self._read(), encoder)

    def _read(self) -> NewsSplit:
        if self.dataset == "demo":
            return demo.generate(pretrained=self.word_vectors)
        if self.dataset == "mind":
            split = mind.read_mind(self._folder(), self)
        elif self.dataset == "bookcrossing":
            books, ratings = bookcrossing.tables(self._folder())
            split, rows = self._from_tables("bookcrossing", books, ratings)
            # A tenth of the release's ratings are of books that it does not list.
            is_sample = rows < 0.8 * bookcrossing.RATINGS_IN_RELEASE
            split = replace(split, caveat="sample" if is_sample else "")
        else:
            name = Path(self.clicks).name.partition(".")[0] if isinstance(self.clicks, str | Path) else "own"
            split, _ = self._from_tables(name, self.items, self.clicks)
        if not is_stand_in(self.provider_column):
            return split
        caveat, note = as_stand_in(str(self.provider_column), split.caveat)
        return replace(split, caveat=caveat, notes=(note, *split.notes))

    def _check(self) -> None:
        own = [self.items is not None, self.clicks is not None]
        if self.dataset is not None and self.dataset not in DATASETS:
            raise InputError(f"Unknown news data set {self.dataset!r}. Use one of {', '.join(DATASETS)}.")
        if self.dataset and any(own):
            raise InputError("--items and --clicks take the place of --dataset. Give one or the other.")
        if not self.dataset and not all(own):
            raise InputError(f"Give --dataset ({', '.join(DATASETS)}), or both --items and --clicks.")
        if self.dataset == "demo" and (self.providers is not None or self.provider_column):
            raise InputError("The demo has its own providers. Leave out --providers and --provider-column.")
        if self.split_seed < 0:
            raise InputError(f"--split-seed must be 0 or more, not {self.split_seed}.")

    def _folder(self) -> Path:
        if not (named := self.data_dir or os.environ.get("FAIRCF_DATA")):
            raise InputError(f"{self.dataset} is not downloaded for you. Give its folder as --data-dir.")
        return Path(named).expanduser()

    def _from_tables(self, name: str, items: Any, clicks: Any) -> tuple[NewsSplit, int]:
        articles, notes = own_data.read_items(items, self)
        log, more = own_data.read_clicks(clicks, self, articles.ids)
        behaviour = behaviour_of(log, len(articles.ids), self.split_seed)
        catalogue = catalogue_of(articles, self.word_vectors)
        return NewsSplit(name, catalogue, behaviour, notes=(*notes, *more)), len(log.user)


def load_news(dataset: str | None = None, **options: Any) -> NewsSplit:
    """Read, check and divide a news data set, or your own items and clicks.

    Args:
        dataset: `demo` (synthetic), `mind` or `bookcrossing`. Leave it out to read `items` and `clicks`.
        **options: The fields of `NewsDataOptions`, named as the data flags of `faircf news` are. The
            tables (`items`, `clicks`, `providers`) may be paths or DataFrames.

    Returns:
        The catalogue with its providers, and the training, validation and test impressions.

    Raises:
        InputError: A file cannot be read or is ambiguous, the options contradict each other, there are
            fewer than two providers, or a part would be empty. The message names the cause.
        TypeError: An option is not a field of `NewsDataOptions`.
    """
    return NewsDataOptions(dataset, **options).load()
