"""Small news data for tests."""

import json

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


def write_text_encoder(folder, titles, width=12, **config):
    """The folder of a sentence-transformers model: one layer of BERT with random weights."""
    tokenizers, stored = pytest.importorskip("tokenizers"), pytest.importorskip("safetensors.numpy")
    words = ["[UNK]", *sorted({word for title in titles for word in title.split()})]
    pieces = {word: row for row, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(pieces, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    (folder / "1_Pooling").mkdir(parents=True)
    tokenizer.save(str(folder / "tokenizer.json"))

    rng, layer = np.random.default_rng(0), "encoder.layer.0"
    tables = {"word": len(words), "position": 16, "token_type": 2}
    weights = {f"embeddings.{name}_embeddings": rng.normal(size=(n, width)) for name, n in tables.items()}
    dense = [f"attention.self.{part}" for part in ("query", "key", "value")]
    dense += ["attention.output.dense", "intermediate.dense", "output.dense"]
    weights |= {f"{layer}.{name}": rng.normal(0, 0.1, (width, width)) for name in dense}
    normed = "embeddings", f"{layer}.attention.output", f"{layer}.output"
    weights |= {f"{name}.LayerNorm": np.ones(width) for name in normed}
    arrays = {f"{name}.weight": array for name, array in weights.items()}
    stored.save_file(
        arrays | {f"{name}.bias": np.zeros(width) for name in weights}, folder / "model.safetensors"
    )

    shape = {"hidden_size": width, "num_hidden_layers": 1, "num_attention_heads": 2}
    usual = {
        "model_type": "bert",
        "hidden_act": "gelu",
        "layer_norm_eps": 1e-12,
        "max_position_embeddings": 16,
    }
    files = {
        "config.json": shape | usual | config,
        "modules.json": [
            {"type": f"sentence_transformers.models.{kind}"} for kind in ("Transformer", "Pooling")
        ],
        "1_Pooling/config.json": {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return str(folder)
