"""Fitting the eraser: the least change of scores after which the groups' vectors are distributed alike.

It is fitted against out-of-fold estimates of the groups, so nobody's own label moves their own vector.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from faircf._util.arrays import Floats, Ints
from faircf._util.parallel import serial_blas
from faircf._util.threads import limit_threads
from faircf.data.types import Attribute, TrainingData
from faircf.errors import InputError
from faircf.methods.group_estimates import fit_estimator, probabilities
from faircf.methods.kernel import squared_mmd
from faircf.methods.user_coordinates import UserCoordinates, is_scale_free
from faircf.recommender import Recommender, part_of_model
from faircf.repairs.eraser import Eraser
from faircf.training.standardise import standardise

_ROUNDS = 300
_HIDDEN, _RATE, _BANDWIDTH, _BATCH = 64, 0.01, 0.55, 4096
_WEIGHT = 700.0  # of the kernel discrepancy, where giving everyone the mean vector costs 1
_FAINTEST_AXIS = 1e-4  # as a share of the strongest one's spread; fainter ones hold only rounding
_LEAST_EVIDENCE = 2.0  # standard errors by which an estimate must correlate with the labels
_LEAST_SPREAD = 1e-4
_FAINTEST_CONTRAST = 0.05  # fainter ones only say that the groups add up to 1


@serial_blas()
def fit_eraser(
    model: Recommender,
    data: TrainingData,
    rank: int,
    *,
    beta: float = 1.0,
    rounds: int | None = None,
    seed: int = 0,
) -> Eraser:
    """Fit it to the model's users, whose rows `data` shares. They will differ in `rank` directions."""
    coordinates = UserCoordinates.of(model, data, "cpu")
    cost, data, histories = coordinates.cost, coordinates.graph.data, coordinates.graph.edges
    rows = np.flatnonzero(coordinates.moved)
    profiles, spread = model.profiles[rows].astype(np.float64), cost.points.std(axis=0)
    if not spread.any():
        raise InputError("Every user has the same scores, so there is nothing to repair.")
    axes = np.flatnonzero(spread > _FAINTEST_AXIS * spread.max())[:rank]
    spread, points = spread[axes], cost.points[:, axes] / spread[axes]

    as_points = replace(coordinates.start, user_factors=points[:, :-1], user_bias=points[:, -1])
    estimator = fit_estimator(histories, as_points, data.protected)
    estimates = probabilities(estimator, histories, as_points)
    attributes = _estimable(estimates, data.protected)
    hidden, output = _fit_network(
        points, estimates, attributes, spread**2, _WEIGHT * beta, rounds or _ROUNDS, seed
    )

    output = output * spread @ cost.to_profiles[axes]
    constant = len(hidden) - 1  # the row that meets the input 1
    output[constant] += cost.origin
    # A column that is the same for everyone stays exactly so, such as the 1 that meets an item's bias.
    same = np.ptp(profiles, axis=0) == 0
    output[:, same] = 0
    output[constant, same] = profiles[0, same]
    is_scaled = data.feedback == "implicit" and is_scale_free(part_of_model(model, rows))
    return Eraser(
        _gauge(model, profiles) if is_scaled else np.zeros((profiles.shape[1], 0)),
        cost.origin,
        np.linalg.pinv(cost.to_profiles)[:, axes] / spread,
        estimator,
        hidden,
        output,
    )


def _gauge(model: Recommender, profiles: Floats) -> Floats:
    """The matrix that gives a profile the norm of its scores, as a share of the mean norm."""
    root = np.transpose(np.linalg.qr(model.item_factors.astype(np.float64), mode="r"))
    gauge = np.pad(root, [(0, 1), (0, 0)])  # the bias changes no list
    return gauge / np.linalg.norm(profiles @ gauge, axis=1).mean()


def _estimable(estimates: Floats, attributes: Sequence[Attribute]) -> list[Ints]:
    """The columns of each attribute whose estimates say something. To hide mere noise would only cost."""
    found, end = list[Ints](), 0
    for attribute in attributes:
        groups = np.arange(len(attribute.groups)) if len(attribute.groups) > 2 else np.array([1])
        columns, end = end + np.arange(len(groups)), end + len(groups)
        members = attribute.codes[attribute.labelled, None] == groups
        products = _standardised(estimates[attribute.labelled][:, columns]) * _standardised(members)
        if products.sum(axis=0).max() > _LEAST_EVIDENCE * np.sqrt(len(members)):
            found.append(columns)
    return found


def _standardised(columns: Floats) -> Floats:
    return (columns - columns.mean(axis=0)) / columns.std(axis=0).clip(_LEAST_SPREAD)


def _as_chances(estimates: Floats) -> Floats:
    """(users, groups), with rows that add up to 1."""
    if estimates.shape[1] == 1:
        return np.hstack([1 - estimates, estimates])
    return estimates / estimates.sum(axis=1, keepdims=True)


@limit_threads(1)
def _fit_network(
    points: Floats,
    estimates: Floats,
    attributes: Sequence[Ints],
    costs: Floats,
    weight: float,
    rounds: int,
    seed: int,
) -> tuple[Floats, Floats]:
    """The eraser's two layers, with outputs in the coordinates of the points, (users, rank).

    `attributes` has the columns of `estimates` for each one to hide. `costs` prices a move along each axis.
    """
    generator, rank = torch.Generator().manual_seed(seed), points.shape[1]

    def tensor(array: Floats) -> Tensor:
        return torch.tensor(array, dtype=torch.float32)

    # The network trains on whitened estimates. `whitening` maps the eraser's inputs to its own.
    given = np.hstack([points, estimates, np.ones((len(points), 1))])
    whitening = _whitening(given, rank, np.concatenate([np.zeros(0, int), *attributes]) + rank)
    inputs, prices = tensor(given @ whitening), tensor(costs / costs.sum())
    chances = [tensor(_as_chances(estimates[:, columns])) for columns in attributes]
    width = inputs.shape[1]
    hidden = (torch.randn(width, _HIDDEN, generator=generator) / (3 * rank) ** 0.5).requires_grad_()
    output = torch.eye(width + _HIDDEN, rank, requires_grad=True)

    def moved(rows: Tensor) -> Tensor:
        return torch.cat([rows, (rows @ hidden).tanh()], 1) @ output

    def slopes(rows: Tensor, served: Tensor) -> Tensor:
        """The regression of `served` on the estimates. Without that part, the groups have equal means."""
        return rows[:, rank:-1].T @ served / len(rows)

    optimiser = torch.optim.Adam([hidden, output], _RATE)
    for step in range(rounds if attributes else 0):
        batch = torch.randperm(len(inputs), generator=generator)[:_BATCH]
        rows = inputs[batch]
        served = moved(rows)
        served = served - rows[:, rank:-1] @ slopes(rows, served)
        loss, standardised = ((served - rows[:, :rank]).square() @ prices).mean(), standardise(served)
        for each in chances:
            loss = loss + weight * squared_mmd(standardised, each[batch], _BANDWIDTH, generator)
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / rounds)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.no_grad():
        output[rank : width - 1] -= slopes(inputs, moved(inputs))
    first, second = hidden.detach().double().numpy(), output.detach().double().numpy()
    return whitening @ first, np.vstack([whitening @ second[:width], second[width:]])


def _whitening(inputs: Floats, rank: int, columns: Ints) -> Floats:
    """The map from the inputs to the points, uncorrelated contrasts of `columns`, and the constant."""
    estimates, identity = inputs[:, columns], np.eye(inputs.shape[1])
    standardised = _standardised(estimates)
    variances, axes = np.linalg.eigh(standardised.T @ standardised / len(inputs))
    kept = variances > _FAINTEST_CONTRAST
    centring = identity[:, columns] - np.outer(identity[-1], estimates.mean(axis=0))
    scaling = centring / estimates.std(axis=0).clip(_LEAST_SPREAD)
    return np.hstack(
        [identity[:, :rank], scaling @ axes[:, kept] / np.sqrt(variances[kept]), identity[:, -1:]]
    )
