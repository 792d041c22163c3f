"""What an attacker sees: ROC curves, and where each group's users lie."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from scipy.ndimage import gaussian_filter

from faircf._util.arrays import Floats, Ints
from faircf.data import Split
from faircf.plots.blitting import DRAWING, BlittedFigure
from faircf.plots.style import COLOURS, line_style, plain
from faircf.recommender import Recommender

_MOST_USERS = 20_000
_FEWEST_DRAWN = 15  # the outline of a smaller group would all but place its members
_GRID, _REACH = 48, 4.0  # cells, and standard deviations from the mean
_MASSES = (0.85, 0.5)
_TITLES = ("Before: the unfair base", "After")

# Each attribute, with the names of its attackers or of its groups.
_Names = tuple[tuple[str, tuple[str, ...]], ...]


def attackers_png(details: Mapping[str, Any], caveat: str) -> bytes:
    """Each attacker's ROC curve, a panel an attribute."""
    attacks = {attribute: attack["attackers"] for attribute, attack in details["attacks"]["auc"].items()}
    names = tuple((attribute, tuple(attackers)) for attribute, attackers in attacks.items())
    with DRAWING:
        template = _attackers_template(names, caveat)
        for axes, attackers in zip(template.panels, attacks.values(), strict=True):
            drawn = zip(axes.lines[1:], axes.get_legend().get_texts(), attackers.values(), strict=True)
            for line, label, found in drawn:
                line.set_data(details["roc_false_positive_rates"], found["roc"])
                prefix = label.get_text().rpartition(" ")[0]
                label.set(text=f"{prefix} {found['auc']:.3f}", alpha=1)
        return template.png()


@lru_cache(maxsize=4)
def _attackers_template(names: _Names, caveat: str) -> BlittedFigure:
    template = BlittedFigure(1, len(names), (4.8, 4.4), caveat)
    changing: list[Artist] = []
    for axes, (attribute, attackers) in zip(template.panels, names, strict=True):
        axes.plot([0, 1], [0, 1], color="#999999", linewidth=0.8)
        for index, name in enumerate(attackers):
            changing += axes.plot([], [], label=f"{name}: AUC 0.000", **line_style(index))
        axes.set(
            xlabel="False positive rate", ylabel="True positive rate", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1]
        )
        axes.set_title(plain(f"Attacks on {attribute}; the diagonal is chance"), y=1, fontsize=10)
        # A legend draws even those of its labels that change, so they hold their places unseen.
        for label in axes.legend(loc="lower right", fontsize=9, frameon=False).get_texts():
            label.set_alpha(0)
            changing.append(label)
    template.draw_background(changing)
    return template


def users_png(before: Recommender, after: Recommender, split: Split) -> bytes:
    """Where each group's users lie, in the unfair base and in the served model.

    Groups are drawn as smoothed outlines, since a dot a user would publish each user's label.
    """
    names, panels = [], []
    for attribute in split.protected:
        known = attribute.without(split.hidden)
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(known.labelled))[:_MOST_USERS]
        for model in (before, after):
            features = np.column_stack([model.user_factors[chosen], model.user_bias[chosen]])
            places, codes = plane(features, known.codes[chosen])
            drawn = _largest_groups(codes)
            panels.append([path for code in drawn for path in _outlines(places[codes == code])])
        names.append((attribute.name, tuple(attribute.groups[code][:20] for code in drawn)))
    with DRAWING:
        template = _users_template(tuple(names), split.caveat)
        for axes, paths in zip(template.panels, panels, strict=True):
            for patch, path in zip(axes.patches, paths, strict=True):
                patch.set_path(path)
        return template.png()


@lru_cache(maxsize=4)
def _users_template(names: _Names, caveat: str) -> BlittedFigure:
    template = BlittedFigure(len(names), len(_TITLES), (4.4, 4.2), caveat)
    panels = [(attribute, groups, title) for attribute, groups in names for title in _TITLES]
    nothing = Path(np.empty((0, 2)))
    for axes, (attribute, groups, title) in zip(template.panels, panels, strict=True):
        axes.set(xticks=[], yticks=[], xlim=(-_REACH, _REACH), ylim=(-_REACH, _REACH))
        axes.set_xlabel(plain(f"The direction that best separates {attribute}"))
        axes.set_ylabel("The largest spread across it")
        axes.set_title(title, y=1, fontsize=10)
        styles = [line_style(index) for index in range(len(groups))]
        for style in styles:
            axes.add_patch(PathPatch(nothing, color=style["color"], alpha=0.2, linewidth=0, zorder=1))
            axes.add_patch(PathPatch(nothing, fill=False, linewidth=1.5, zorder=2, **style))
        if groups:
            lines = [Line2D([], [], **style) for style in styles]
            axes.legend(lines, map(plain, groups), loc="upper right", fontsize=9, frameon=False)
        else:
            axes.text(0.5, 0.5, "The groups are too small to draw", ha="center", transform=axes.transAxes)
    patches = [patch for axes in template.panels for patch in axes.patches]
    template.draw_background(sorted(patches, key=Artist.get_zorder))
    return template


def plane(features: Floats, codes: Ints) -> tuple[Floats, Ints]:
    """Project half of the users on a plane, and return their standardised places, (n, 2), and groups.

    The other half chooses the axes, so that a direction fitted to noise separates nobody.
    """
    spread = features.std(axis=0, dtype=np.float64)
    scaled = (features - features.mean(axis=0, dtype=np.float64)) / np.where(spread > 0, spread, 1)
    fitted, shown = scaled[::2], scaled[1::2]
    members = (codes[::2, None] == np.unique(codes[::2])).astype(np.float64)
    members = (members - members.mean(axis=0)) / np.sqrt(members.mean(axis=0))
    covariance = fitted.T @ fitted / len(fitted)
    # Across is the direction that best separates the groups, by ridge regression on their membership.
    weights = np.linalg.solve(covariance + 0.1 * np.eye(len(covariance)), fitted.T @ members)
    across = weights @ np.linalg.svd(fitted @ weights, full_matrices=False)[2][0]
    # The sign is arbitrary, so fix it: the first group lies to the left in both panels.
    across *= -1 if members[:, 0] @ (fitted @ across) > 0 else 1
    # Up is the strongest principal axis of what is left once `across` is regressed out.
    shared = covariance @ across
    across_variance = max(across @ shared, 1e-12)
    residual_covariance = covariance - np.outer(shared, shared) / across_variance
    up = np.linalg.eigh(residual_covariance)[1][:, -1]
    places = shown @ np.column_stack([across, up])
    places[:, 1] -= places[:, 0] * (up @ shared) / across_variance
    return (places - places.mean(axis=0)) / np.maximum(places.std(axis=0), 1e-12), codes[1::2]


def _largest_groups(codes: Ints) -> list[int]:
    sizes = np.bincount(codes)
    largest = sorted(np.argsort(-sizes, kind="stable")[: len(COLOURS)])
    return [code for code in largest if sizes[code] >= _FEWEST_DRAWN]


def _outlines(places: Floats) -> tuple[Path, Path]:
    """The region that holds 50 % of a group's users, and the edges of that and of the one with 85 %."""
    inside = np.clip(places, -_REACH, _REACH)
    counts = np.histogram2d(inside[:, 1], inside[:, 0], _GRID, [(-_REACH, _REACH)] * 2)[0]
    cells_per_unit = _GRID / (2 * _REACH)
    bandwidth = len(places) ** (-1 / 6)  # Scott's rule
    density = gaussian_filter(counts, bandwidth * cells_per_unit)
    densest_first = np.sort(density, axis=None)[::-1]
    mass_within = densest_first.cumsum() / densest_first.sum()
    levels = np.unique(densest_first[np.searchsorted(mass_within, _MASSES)])
    centres = np.linspace(-_REACH, _REACH, _GRID)
    contours = contour_generator(centres, centres, density, line_type="SeparateCode", fill_type="OuterCode")
    return _joined(contours.filled(levels[-1], np.inf)), _joined(*map(contours.lines, levels))


def _joined(*contours: Any) -> Path:
    """Each contour is the points of its pieces, and their codes."""
    return Path.make_compound_path(*(piece for each in contours for piece in map(Path, *each)))
