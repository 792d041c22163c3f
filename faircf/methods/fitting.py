"""From a trained base and a method's settings to a fair recommender."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch

from faircf.bases import TrainedBase
from faircf.bases.biases import biases_only
from faircf.bases.registry import base_class
from faircf.data.types import TrainingData
from faircf.errors import InputError
from faircf.methods.faircf_lists import ListTerm
from faircf.methods.interface import Context, Method
from faircf.methods.registry import instances
from faircf.methods.user_coordinates import Frame
from faircf.recommender import Recommender
from faircf.training import mini_batch
from faircf.training.axes import truncated
from faircf.training.curves import Curves
from faircf.training.embeddings import Embeddings
from faircf.training.filters import Filter
from faircf.training.fine_tuning import FineTuning, fine_tune
from faircf.training.graph import Graph
from faircf.training.model import Model, check_recipe, seeded
from faircf.training.penalty import Penalty, Term

_PLAIN_FILTER_WIDTH = 128


@dataclass(frozen=True, eq=False)
class Fit:
    recommender: Recommender
    curves: Curves


def fit(
    data: TrainingData,
    base: TrainedBase,
    method: str,
    params: Mapping[str, float],
    *,
    seed: int = 0,
    device: str = "cpu",
    recipe: str = "tuned",
    rounds: int | None = None,
    list_weight: float = 0.0,
) -> Fit:
    """`rounds` is the number of full-batch steps, or of epochs under the paper's recipe.

    A `list_weight` adds the list term of `faircf-lists` to any method.
    """
    check_recipe(recipe, data.feedback)
    if rounds is not None and rounds < 1:
        raise InputError(f"rounds must be at least 1, not {rounds}.")
    names = [attribute.name for attribute in data.protected]
    methods, graph = instances(method, names, params), Graph(data, device)
    if method == "none":
        return Fit(base.recommender, dict(base.curves))
    if method == "biases":
        return Fit(biases_only(graph, base.regularisation.bias), {})

    if methods[0].reads_ratings and not graph.n_ratings:
        raise InputError(f"{method} needs the item vectors and the ratings too.")
    frame = Frame.of(base.recommender, data, device).narrowed(base.rank) if base.is_given else None
    graph, unfair = (frame.graph, frame.start) if frame else (graph, base.recommender)
    width = unfair.user_factors.shape[1] if frame else max(1, base.rank)

    with seeded(seed, graph) as generator:
        contexts = [
            Context(
                graph,
                attribute,
                unfair,
                width,
                recipe,
                generator,
                recipe == "paper",
                base.is_given,
                base.memo,
            )
            for attribute in graph.data.protected
        ]
        penalties = [
            _named(penalty, context.attribute.name) if len(names) > 1 else penalty
            for one, context in zip(methods, contexts, strict=True)
            if (penalty := one.penalty(context)) is not None
        ]
        if list_weight:
            penalties += [_named(ListTerm(c, list_weight), f"held_{c.attribute.name}") for c in contexts]
        if not penalties:
            fitted = Fit(unfair if frame else truncated(unfair, base.rank), {})
        elif frame:
            fitted = Fit(*frame.trained(penalties, rounds))
        else:
            train = _by_the_paper if recipe == "paper" else _tuned
            fitted = train(graph, base, methods[0], penalties, generator, rounds)
        result = fitted.recommender
        for one, context in zip(methods, contexts, strict=True):
            result = one.afterwards(result, context)
    return Fit(frame.restored(result) if frame else result, fitted.curves)


def _tuned(
    graph: Graph,
    base: TrainedBase,
    method: Method,
    penalties: Sequence[Penalty],
    generator: torch.Generator,
    rounds: int | None,
) -> Fit:
    model = base.model(graph)
    plan = FineTuning(
        base.rank, method.filtered, method.trains_base, method.filter_width, rounds or method.rounds
    )
    curves = fine_tune(model, base.regularisation, plan, generator, penalties)
    return Fit(model.recommender(), curves)


def _by_the_paper(
    graph: Graph,
    base: TrainedBase,
    method: Method,
    penalties: Sequence[Penalty],
    generator: torch.Generator,
    rounds: int | None,
) -> Fit:
    model = Model.untrained(graph, base_class(base.name, base.layer_attention)(graph), generator)
    if method.filtered == "neither":
        # With no filter there is no game: it is a base with one more term, and stops as a base does.
        curves = mini_batch.train_base(model, generator, penalties, rounds)
    else:
        model.filter = Filter(base.rank, _PLAIN_FILTER_WIDTH, len(penalties), generator, residual=False)
        model.filters_items = method.filtered == "both"
        curves = mini_batch.play(model, penalties, generator, rounds)
    return Fit(model.recommender(), curves)


def _named(penalty: Penalty, attribute: str) -> Penalty:
    def terms(served: Embeddings, progress: float) -> list[Term]:
        return [term._replace(name=f"{term.name}_{attribute}") for term in penalty(served, progress)]

    return terms
