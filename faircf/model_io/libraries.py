"""Other libraries' fitted models, as the arguments of `Recommender.from_arrays`. None is imported."""

from typing import Any

import numpy as np

from faircf.errors import InputError
from faircf.model_io.vectors import as_array


def implicit_arrays(model: Any) -> dict[str, Any]:
    if getattr(model, "user_factors", None) is None or getattr(model, "item_factors", None) is None:
        raise _unfit(model, "implicit's AlternatingLeastSquares, BayesianPersonalizedRanking or LMF")
    model = model.to_cpu() if hasattr(model, "to_cpu") else model
    # BPR and LMF keep their biases as columns of the vectors. There they stay, so that vectors can go back.
    return {"user_factors": model.user_factors, "item_factors": model.item_factors}


def surprise_arrays(algo: Any) -> dict[str, Any]:
    if not all(hasattr(algo, name) for name in ("trainset", "pu", "qi")):
        raise _unfit(algo, "Surprise's SVD, SVDpp or NMF")
    trainset, users = algo.trainset, np.array(algo.pu)
    if hasattr(algo, "yj"):  # SVD++ adds a vector for each item that the user rated
        for user, rated in trainset.ur.items():
            users[user] += algo.yj[[item for item, _ in rated]].sum(axis=0) / np.sqrt(len(rated))
    arrays = {
        "user_factors": users,
        "item_factors": algo.qi,
        "user_ids": [trainset.to_raw_uid(user) for user in trainset.all_users()],
        "item_ids": [trainset.to_raw_iid(item) for item in trainset.all_items()],
        "rating_range": trainset.rating_scale,
    }
    if getattr(algo, "biased", True):
        arrays |= {"user_bias": algo.bu, "item_bias": algo.bi, "mu": trainset.global_mean}
    return arrays


def lenskit_arrays(scorer: Any) -> dict[str, Any]:
    if hasattr(scorer, "node"):  # a pipeline
        scorer = getattr(scorer.node("scorer", missing="none"), "component", scorer)
    if hasattr(getattr(scorer, "model", None), "u_embed"):
        arrays = _flexmf_arrays(scorer.model) | {"mu": getattr(scorer, "global_bias", 0.0)}
    elif getattr(scorer, "user_embeddings", None) is not None:
        arrays = {"user_factors": scorer.user_embeddings, "item_factors": scorer.item_embeddings}
        if (bias := getattr(scorer, "bias", None)) is not None:
            arrays |= {"user_bias": bias.user_biases, "item_bias": bias.item_biases, "mu": bias.global_bias}
    else:
        raise _unfit(scorer, "LensKit's ALS, FunkSVD or FlexMF scorer that keeps its user embeddings")
    return arrays | {"user_ids": scorer.users.ids(), "item_ids": scorer.items.ids()}


def _flexmf_arrays(network: Any) -> dict[str, Any]:
    arrays = {}
    for kind in ("user", "item"):
        table, bias, layers = (
            getattr(network, f"{kind[0]}_{part}", None) for part in ("embed", "bias", "layers")
        )
        assert table is not None
        # With LightGCN's convolutions, what is served is the mean of the layers.
        arrays[f"{kind}_factors"] = table.weight if layers is None else as_array(layers).mean(axis=0)
        arrays[f"{kind}_bias"] = None if bias is None else bias.weight
    return arrays


def _unfit(model: Any, wanted: str) -> InputError:
    return InputError(f"This {type(model).__name__} has no user and item vectors. Pass a fitted {wanted}.")
