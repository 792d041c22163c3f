"""Other libraries' fitted models, as the arguments of `Recommender.from_arrays`. None is imported."""

import warnings
from typing import Any

import numpy as np

from faircf._util.arrays import Floats, Texts
from faircf.errors import InputError
from faircf.model_io.vectors import as_array, as_ids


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


def lenskit_arrays(given: Any) -> dict[str, Any]:
    scorer = _component(given, "scorer") or given
    if hasattr(getattr(scorer, "model", None), "u_embed"):
        arrays = _flexmf_arrays(scorer.model) | {"mu": getattr(scorer, "global_bias", 0.0)}
    elif getattr(scorer, "user_embeddings", None) is not None:
        arrays = {"user_factors": scorer.user_embeddings, "item_factors": scorer.item_embeddings}
        if (bias := getattr(scorer, "bias", None)) is not None:
            arrays |= {"user_bias": bias.user_biases, "item_bias": bias.item_biases, "mu": bias.global_bias}
        if _refits_users(scorer):
            arrays |= _refitted_users(scorer, _component(given, "history-lookup"), arrays.get("user_bias"))
    else:
        raise _unfit(scorer, "LensKit's ALS, FunkSVD or FlexMF scorer that keeps its user embeddings")
    return arrays | {"user_ids": scorer.users.ids(), "item_ids": scorer.items.ids()}


def _component(pipeline: Any, name: str) -> Any:
    node = pipeline.node(name, missing="none") if hasattr(pipeline, "node") else None
    return getattr(node, "component", None)


def _refits_users(scorer: Any) -> bool:
    """Whether this is ALS that fits a new vector to any history in a query, ignoring the stored one."""
    return hasattr(scorer, "new_user_embedding") and scorer.config.user_embeddings != "prefer"


def _refitted_users(scorer: Any, history_of: Any, stored_bias: Any) -> dict[str, Any]:
    """The vectors and biases that ALS serves in a pipeline, which gives it each user's history."""
    if history_of is None:
        warnings.warn(
            "This scorer ignores its stored user vectors when a query has a history, as in topn_pipeline. "
            "Pass the pipeline to take the vectors that it serves, or set config.user_embeddings = 'prefer'.",
            stacklevel=4,
        )
        return {}
    vectors = np.array(scorer.user_embeddings)
    biases = np.zeros(len(vectors), vectors.dtype) if stored_bias is None else np.array(stored_bias)
    for row, user in enumerate(scorer.users.ids()):
        query = history_of(user)
        history = query.query_items if hasattr(query, "query_items") else query.user_items
        if history is not None and len(history):
            vector, bias = scorer.new_user_embedding(row, history)
            vectors[row] = vectors[row] if vector is None else as_array(vector)
            biases[row] = biases[row] if bias is None else bias
    return {"user_factors": vectors, "user_bias": biases}


def put_into_lenskit(given: Any, ids: Texts, factors: Floats, bias: Floats, item_factors: Floats) -> None:
    """Make a scorer, or its pipeline, serve these user vectors. Nothing changes if they do not fit it."""
    scorer = _component(given, "scorer") or given
    with warnings.catch_warnings(action="ignore"):
        own = lenskit_arrays(scorer)
    if not np.array_equal(as_ids("user", own["user_ids"]), ids) or not np.array_equal(
        as_array(own["item_factors"]), item_factors
    ):
        raise InputError(
            "This scorer has other users or item vectors. Pass the one that the model came from."
        )
    if own.get("user_bias") is None and bias.any():
        raise InputError("The model has user biases, and this scorer has no place for them.")
    if hasattr(network := getattr(scorer, "model", None), "u_embed"):
        _put_into_flexmf(network, factors, bias)
        return
    scorer.user_embeddings = factors.astype(scorer.user_embeddings.dtype)
    if own.get("user_bias") is not None:
        scorer.bias.user_biases = bias.astype(scorer.bias.user_biases.dtype)
    if _refits_users(scorer):
        scorer.config.user_embeddings = "prefer"


def _put_into_flexmf(network: Any, factors: Floats, bias: Floats) -> None:
    table = network.u_embed.weight.data
    table.copy_(table.new_tensor(factors))
    if network.u_bias is not None:
        network.u_bias.weight.data.copy_(table.new_tensor(bias[:, None]))
    if getattr(network, "u_layers", None) is not None:  # their mean is served
        network.u_layers = table.repeat(len(network.u_layers), 1, 1)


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
