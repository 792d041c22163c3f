"""Small news data for tests."""

import numpy as np
import pandas as pd
import pytest

from faircf.news import Sizes

QUICK = Sizes(dim=8, word_dim=8, epochs=1)


def own_tables(items=60, users=40, each=12):
    """Items of four publishers, and timed clicks in which each user keeps to one of two subjects."""
    rng = np.random.default_rng(0)
    catalogue = pd.DataFrame(
        {
            "item": [f"a{row}" for row in range(items)],
            "title": [f"{('goal match', 'vote poll')[row % 2]} story{row % 7}" for row in range(items)],
            "publisher": [("Äbendblatt", "Bugle", "Bugle", "Crier", "Dawn")[row % 5] for row in range(items)],
        }
    )
    pairs = [(u, 2 * i + u % 2) for u in range(users) for i in rng.permutation(items // 2)[:each]]
    clicks = pd.DataFrame([(f"u{user}", f"a{item}") for user, item in pairs], columns=["user", "item"])
    return catalogue, clicks.assign(timestamp=1_700_000_000 + 60 * rng.permutation(len(clicks)))


def write_own(folder):
    """The flags that read `own_tables` from files."""
    items, clicks = own_tables()
    items.to_csv(folder / "items.csv", index=False)
    clicks.to_csv(folder / "clicks.csv", index=False)
    return ["--items", str(folder / "items.csv"), "--clicks", str(folder / "clicks.csv")]


def rows(ragged, names):
    """Each row's items by name."""
    return [names[ragged.values[a:b]].tolist() for a, b in zip(ragged.start, ragged.stop, strict=True)]


def write_text_encoder(folder, titles, width=12):
    """The folder of a sentence-transformers model: one layer of BERT with random weights."""
    library = pytest.importorskip("sentence_transformers")
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words += sorted({word for title in titles for word in title.lower().split()})
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=width,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=width,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        BertModel(config).save_pretrained(folder)
    BertTokenizer({word: row for row, word in enumerate(words)}).save_pretrained(folder)
    library.SentenceTransformer(str(folder), device="cpu", local_files_only=True).save(
        str(folder), create_model_card=False
    )
    return str(folder)
