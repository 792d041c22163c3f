import pytest

from faircf.news.data.demo import generate
from faircf.news.data.title_embeddings import with_sentences
from faircf.news.text.encoder import TextEncoder
from tests.news_cases import write_text_encoder


@pytest.fixture(scope="session")
def small():
    return generate(items=200, users=150, impressions=600)


@pytest.fixture(scope="session")
def small_with_text(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        return with_sentences(
            small, TextEncoder(write_text_encoder(folder / "model", small.catalogue.titles))
        )
