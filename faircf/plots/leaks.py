"""What an attacker sees: ROC curves, and where each group's users lie."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter

from faircf.arrays import Floats, Ints
from faircf.data import Attribute, Split
from faircf.plots.figures import COLOURS, line_style, panels_of, plain, png
from faircf.recommender import Recommender

_MOST_USERS = 20_000
_FEWEST_DRAWN = 15  # the outline of a smaller group would all but place its members
_GRID, _REACH = 48, 4.0  # cells, and standard deviations from the mean
_MASSES = (0.85, 0.5)


def attackers_png(details: Mapping[str, Any], caveat: str) -> bytes:
    """Each attacker's ROC curve, a panel an attribute."""
    attacks = details["attacks"]["auc"]
    figure, panels = panels_of(1, len(attacks), (4.8, 4.4), caveat)
    for axes, (attribute, attack) in zip(panels, attacks.items(), strict=True):
        axes.plot([0, 1], [0, 1], color="#999999", linewidth=0.8)
        for index, (name, found) in enumerate(attack["attackers"].items()):
            label = f"{name}: AUC {found['auc']:.3f}"
            axes.plot(details["roc_false_positive_rates"], found["roc"], label=label, **line_style(index))
        axes.set(
            xlabel="False positive rate", ylabel="True positive rate", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1]
        )
        axes.set_title(plain(f"Attacks on {attribute}; the diagonal is chance"), y=1, fontsize=10)
        axes.legend(loc="lower right", fontsize=9, frameon=False)
    return png(figure)


def users_png(before: Recommender, after: Recommender, split: Split) -> bytes:
    """Where each group's users lie, in the unfair base and in the served model.

    Groups are drawn as smoothed outlines, since a dot a user would publish each user's label.
    """
    figure, panels = panels_of(len(split.protected), 2, (4.4, 4.2), split.caveat)
    for row, attribute in enumerate(split.protected):
        known = attribute.without(split.hidden)
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(known.labelled))[:_MOST_USERS]
        for column, (title, model) in enumerate((("Before: the unfair base", before), ("After", after))):
            axes = panels[2 * row + column]
            features = np.column_stack([model.user_factors[chosen], model.user_bias[chosen]])
            _outlines(axes, *plane(features, known.codes[chosen]), known)
            axes.set(xticks=[], yticks=[], ylabel="The largest spread across it")
            axes.set_xlabel(plain(f"The direction that best separates {attribute.name}"))
            axes.set_title(title, y=1, fontsize=10)
    return png(figure)


def plane(features: Floats, codes: Ints) -> tuple[Floats, Ints]:
    """Half of the users as standardised (n, 2) places, and their groups.

    The other half chooses the axes, so that a direction fitted to noise separates nobody.
    """
    spread = features.std(axis=0, dtype=np.float64)
    scaled = (features - features.mean(axis=0, dtype=np.float64)) / np.where(spread > 0, spread, 1)
    fitted, shown = scaled[::2], scaled[1::2]
    members = (codes[::2, None] == np.unique(codes[::2])).astype(np.float64)
    members = (members - members.mean(axis=0)) / np.sqrt(members.mean(axis=0))
    covariance = fitted.T @ fitted / len(fitted)
    weights = np.linalg.solve(covariance + 0.1 * np.eye(len(covariance)), fitted.T @ members)
    across = weights @ np.linalg.svd(fitted @ weights, full_matrices=False)[2][0]
    # The sign is arbitrary, so fix it: the first group lies to the left in both panels.
    across *= -1 if members[:, 0] @ (fitted @ across) > 0 else 1
    shared = covariance @ across
    up = np.linalg.eigh(covariance - np.outer(shared, shared) / max(across @ shared, 1e-12))[1][:, -1]
    places = shown @ np.column_stack([across, up])
    places[:, 1] -= places[:, 0] * (up @ shared) / max(across @ shared, 1e-12)
    return (places - places.mean(axis=0)) / np.maximum(places.std(axis=0), 1e-12), codes[1::2]


def _outlines(axes: Axes, places: Floats, codes: Ints, attribute: Attribute) -> None:
    """For the largest groups, the regions that hold 50 % and 85 % of their users."""
    sizes = np.bincount(codes, minlength=len(attribute.groups))
    largest = sorted(np.argsort(-sizes, kind="stable")[: len(COLOURS)])
    centres = np.linspace(-_REACH, _REACH, _GRID)
    lines, names = [], []
    for index, code in enumerate(code for code in largest if sizes[code] >= _FEWEST_DRAWN):
        inside = np.clip(places[codes == code], -_REACH, _REACH)
        counts = np.histogram2d(inside[:, 1], inside[:, 0], _GRID, [(-_REACH, _REACH)] * 2)[0]
        # Scott's rule for the width of the smoothing, in cells.
        density = gaussian_filter(counts, sizes[code] ** (-1 / 6) * _GRID / (2 * _REACH))
        ordered = np.sort(density, axis=None)[::-1]
        levels = np.unique(ordered[np.searchsorted(ordered.cumsum() / ordered.sum(), _MASSES)])
        style = line_style(index)
        axes.contourf(centres, centres, density, [levels[-1], np.inf], colors=style["color"], alpha=0.2)
        axes.contour(centres, centres, density, levels, colors=style["color"], linestyles=style["linestyle"])
        lines += axes.plot([], [], **style)
        names.append(plain(attribute.groups[code][:20]))
    if lines:
        axes.legend(lines, names, loc="upper right", fontsize=9, frameon=False)
    else:
        axes.text(0.5, 0.5, "The groups are too small to draw", ha="center", transform=axes.transAxes)
