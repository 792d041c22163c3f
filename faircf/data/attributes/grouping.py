"""Turning one column of the user table into groups, and refusing groups that cannot be audited."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from faircf._util.arrays import Bools, Floats
from faircf.data.column_names import attribute_name, is_age
from faircf.data.io.cells import CellError, parse_numbers
from faircf.data.raw_dataset import Locator
from faircf.data.types import UNLABELLED, Attribute
from faircf.errors import InputError

AGE_BINS = (18, 25, 35, 45, 50, 56)  # MovieLens-1M's seven groups
MIN_GROUP = 5  # the audit has five folds, and each needs a member of every group
SMALL_GROUP = 30
MAX_GROUPS = 50
# A numeric column with no more distinct values than this holds codes of groups, not measurements.
MAX_CODES = 25
MAX_AGE_CODES = 10
POSSIBLE_AGES = (1, 110)  # MovieLens-1M writes 1 for "under 18"
POOLED = "other"
_BETWEEN_VALUES = r"""\s*[|;,\[\]{}'"]+\s*"""  # in a cell that has several, such as de|en or ['de', 'en']
_MONTH = r"(?:[0-9]{1,2}|[^\W\d]{3,9}\.?)"
_DAY_AND_MONTH = rf"(?:[0-9]{{1,2}}\.?[-/. ]{_MONTH}|{_MONTH}[-/. ][0-9]{{1,2}},?)"
_YEAR = "((?:18|19|20)[0-9]{2})"
_DATE = re.compile(rf"^(?:{_YEAR}[-/.]{_DAY_AND_MONTH}|{_DAY_AND_MONTH}[-/. ]{_YEAR})(?:[T ].*)?$")
_DATE_WITHOUT_CENTURY = re.compile(rf"{_DAY_AND_MONTH}[-/. ][0-9]{{2}}")


def parse_bins(text: str | None) -> dict[str, tuple[float, ...]]:
    bins = {}
    for entry in filter(str.strip, (text or "").split(";")):
        name, _, numbers = entry.partition("=")
        try:
            edges = tuple(float(number) for number in numbers.split(","))
        except ValueError:
            edges = ()
        if not edges or not np.isfinite(edges).all() or any(a >= b for a, b in pairwise(edges)):
            raise InputError(f"--bins takes a name and rising numbers, as in 'age=25,35,50', not {entry!r}.")
        bins[attribute_name(name)] = edges
    return bins


def parse_contains(text: str | None) -> dict[str, str]:
    entries = [entry.partition("=") for entry in (text or "").split(";") if entry.strip()]
    if not all(value.strip() for _, _, value in entries):
        raise InputError(f"--contains takes a name and a value, as in 'languages=German', not {text!r}.")
    return {attribute_name(name): value.strip() for name, _, value in entries}


@dataclass(frozen=True)
class Grouping:
    """The rules that turn cells into groups."""

    bins: Mapping[str, Sequence[float]]
    missing: frozenset[str]  # casefolded
    hidden: Bools
    decimal: str | None
    where: Locator
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)  # outside these is no label
    pool_below: int = 0  # groups with fewer users become one
    unpooled: Mapping[str, Sequence[str]] = field(default_factory=dict)  # instead: the groups that stay
    contains: Mapping[str, str] = field(default_factory=dict)  # the value to look for among a cell's several

    def attribute(self, name: str, cells: pd.Series) -> tuple[Attribute, dict[str, Any]]:
        """Group a column that has a cell for each user.

        The result is the attribute, and a record of what was merged, cut into bins or taken as no label.
        """
        record: dict[str, Any] = {}
        if name in self.contains:
            cells, record["contains"] = self._by_one_value(cells, self.contains[name]), self.contains[name]
        index, spellings = pd.factorize(cells)
        values = pd.DataFrame({"text": spellings, "users": np.bincount(index)})
        values["key"] = values.text.str.casefold()
        given = values[~values.key.isin(self.missing | {""})]
        edges = self._edges(name, given.text)
        numbers = self._numbers(name, given.text, needed=bool(edges) or name in self.ranges)
        if name in self.ranges:
            allowed = numbers.between(*self.ranges[name])
            given, numbers = given[allowed], numbers[allowed]
            record["allowed_range"] = list(self.ranges[name])
        if len(marked := values.drop(given.index).query("key != ''")):
            record["read_as_no_label"] = _users_by_text(marked)
        if edges:
            used, codes = np.unique(np.digitize(numbers, edges), return_inverse=True)
            groups = [_bin_names(edges, numbers.to_numpy())[position] for position in used]
            record["bins"] = list(edges)
            if name not in self.ranges and len(odd := given[_is_unlikely(name, numbers, given.users)]):
                record["unlikely_values"] = _users_by_text(odd)
        else:
            codes = pd.factorize(numbers if numbers.notna().all() else given.key, sort=True)[0]
            # A group goes by its commonest spelling.
            ranked = given.assign(code=codes).sort_values(["users", "text"], ascending=[False, True])
            groups = ranked.drop_duplicates("code").sort_values("code").text.tolist()
            rarer = ranked[ranked.duplicated("code")].groupby("code").text.agg(list)
            if len(rarer):
                record["merged_spellings"] = {groups[code]: rarer[code] for code in rarer.index}
        lookup = np.full(len(values), UNLABELLED, dtype=np.int32)
        lookup[given.index] = codes
        attribute = Attribute(name, tuple(groups), lookup[index])
        if not edges:
            if rare := self._rare_groups(attribute):
                attribute, record["pooled_values"] = _pooled(attribute, rare), len(rare)
            _check_count(attribute, numeric=numbers.notna().all())
        return attribute, {"unlabelled_users": int((~attribute.labelled).sum()), **record}

    def _by_one_value(self, cells: pd.Series, value: str) -> pd.Series:
        """Replace each label by `value` or `not value`, as it is among the cell's values or not."""

        def group(cell: str) -> str:
            values = set(re.split(_BETWEEN_VALUES, cell.casefold())) - {"", *self.missing}
            return "" if not values else value if value.casefold() in values else f"not {value}"

        return cells.map({cell: group(cell) for cell in cells.unique()})

    def _rare_groups(self, attribute: Attribute) -> set[str]:
        if attribute.name in self.unpooled:
            staying = {group.casefold() for group in self.unpooled[attribute.name]}
            return {group for group in attribute.groups if group.casefold() not in staying}
        return {group for group, size in group_sizes(attribute).items() if size < self.pool_below}

    def _edges(self, name: str, texts: pd.Series) -> Sequence[float]:
        if name in self.bins:
            return self.bins[name]
        years = name == "age" and texts.str.fullmatch("[0-9.,]+").sum() > MAX_AGE_CODES
        return AGE_BINS if years else ()

    def _numbers(self, name: str, texts: pd.Series, needed: bool) -> pd.Series:
        """The texts as numbers. Unless they are needed, NaN stands for a column of words."""
        if needed and (dates := texts.str.extract(_DATE)).notna().any(axis=None):
            texts = dates[0].fillna(dates[1]).fillna(texts)
        try:
            numbers = parse_numbers(pd.Index(texts), self.decimal)
            if np.isnan(numbers).any():
                raise CellError(np.isnan(numbers), "is not a number")
        except CellError as error:
            if needed:
                text = texts[error.wrong].iloc[0]
                if _DATE_WITHOUT_CENTURY.fullmatch(text):
                    raise InputError(
                        f"{name} holds dates such as {text!r}, with no century. Write the year in full."
                    ) from None
                raise InputError(
                    f"{name} cannot be read as numbers. {self.where(name, text)}{text[:60]!r} {error}. "
                    'If it means "no label", add it to --missing-labels.'
                ) from None
            numbers = np.full(len(texts), np.nan)
        return pd.Series(numbers, index=texts.index)

    def check(self, attribute: Attribute, protected: bool) -> None:
        """Refuse an attribute on which the audit's metrics would mean nothing."""
        name = attribute.name
        if len(attribute.groups) < 2:
            found = f"only one group, {attribute.groups[0]!r}" if attribute.groups else "no labelled user"
            raise InputError(f"{name} has {found}. An audit compares two groups or more.")
        sizes = group_sizes(attribute)
        group = min(sizes, key=sizes.__getitem__)
        if sizes[group] < MIN_GROUP:
            raise InputError(
                f"{name}'s group {group!r} has {sizes[group]} user(s) with ratings, and an audit needs "
                f"{MIN_GROUP} in each. Merge small groups with --pool-rare {MIN_GROUP} (for numbers, with "
                "--bins), or leave their users unlabelled with --missing-labels."
                + _several_values_hint(attribute)
            )
        known = group_sizes(attribute.without(self.hidden))
        group = min(known, key=known.__getitem__)
        if protected and known[group] < MIN_GROUP:
            raise InputError(
                f"--hide-labels leaves {known[group]} labelled user(s) in {name}'s group {group!r}, and an "
                f"audit needs {MIN_GROUP}. Hide a smaller share."
            )


def group_sizes(attribute: Attribute) -> dict[str, int]:
    sizes = np.bincount(attribute.codes[attribute.labelled], minlength=len(attribute.groups))
    return dict(zip(attribute.groups, sizes.tolist(), strict=True))


def _users_by_text(values: pd.DataFrame) -> dict[str, int]:
    return dict(sorted(zip(values.text, values.users.tolist(), strict=True)))


def _is_unlikely(name: str, numbers: pd.Series, users: pd.Series) -> pd.Series:
    """The numbers that look like codes for "not given", or like slips: an age of 244, an income of -1."""
    possible = numbers.between(*POSSIBLE_AGES)
    # An account_age may be in days.
    if name == "age" or numbers.empty or (is_age(name) and users[possible].sum() > users.sum() / 2):
        return ~possible
    low, high = np.quantile(numbers, [0.1, 0.9], weights=users, method="inverted_cdf")
    reach = 10 * (high - low) or np.inf
    return ~numbers.between(low - reach, high + reach) | ((numbers < 0) & (low > 0))


def _pooled(attribute: Attribute, rare: set[str]) -> Attribute:
    """Merge the rare groups into one called `other`. An existing group of that name joins it."""
    staying = [group for group in attribute.groups if group not in rare and group.casefold() != POOLED]
    position = {group: code for code, group in enumerate(staying)}
    # UNLABELLED is -1, and so reads the last entry.
    lookup = np.array([*(position.get(group, len(staying)) for group in attribute.groups), UNLABELLED])
    return Attribute(attribute.name, (*staying, POOLED), lookup[attribute.codes].astype(np.int32))


def without_tiny_pool(attribute: Attribute) -> Attribute:
    """Where the pooled group is itself too small to audit, its users are left unlabelled."""
    in_pool = attribute.codes == attribute.groups.index(POOLED)
    if in_pool.sum() >= MIN_GROUP:
        return attribute
    return replace(attribute.without(in_pool), groups=attribute.groups[:-1])


def _check_count(attribute: Attribute, numeric: bool) -> None:
    name, sizes = attribute.name, sorted(group_sizes(attribute).values(), reverse=True)
    groups, users, most = len(sizes), sum(sizes), MAX_CODES if numeric else MAX_GROUPS
    if groups <= most and (groups < 10 or groups <= users / 2):
        return
    if sum(bool(_DATE.match(group)) for group in attribute.groups) > groups / 2:
        raise InputError(f"{name} holds dates. Group them by year, as in --bins '{name}=1980,1990'.")
    cause = "looks like an id, not an attribute" if groups > users / 2 else "has too many groups to audit"
    fix = f"The limit is {most}."
    if numeric:
        fix = f"If it is a measurement, cut it with --bins '{name}=A,B,C'."
    enough = max(MIN_GROUP, sizes[most - 1] + 1 if groups >= most else 0)
    if sizes[0] >= enough:
        fix += f" To put the values with fewer than {enough} users into one group, pass --pool-rare {enough}."
    fix += "" if numeric else _several_values_hint(attribute)
    raise InputError(f"{name} {cause}: {groups:,} different values among {users:,} users. {fix}")


def _several_values_hint(attribute: Attribute) -> str:
    for group in attribute.groups:
        if len(values := list(filter(None, re.split(_BETWEEN_VALUES, group)))) > 1:
            return (
                f" If a cell such as {group[:40]!r} holds several values, compare the users who have one of "
                f"them with the others, as in --contains '{attribute.name}={values[0][:40]}'."
            )
    return ""


def _bin_names(edges: Sequence[float], numbers: Floats) -> list[str]:
    whole = not np.any(np.concatenate([edges, numbers]) % 1)
    inner = [
        f"{low:.12g}-{high - 1:.12g}" if whole else f"{low:.12g} to under {high:.12g}"
        for low, high in pairwise(edges)
    ]
    return [f"under {edges[0]:.12g}", *inner, f"{edges[-1]:.12g}+"]
