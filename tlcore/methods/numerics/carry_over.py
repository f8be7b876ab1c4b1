"""Find the columns of a table that mean something else in the target, so that learning from them would mislead.

A column that merely shifts is not among them: older patients are still patients.
"""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from tlcore.methods.numerics.domains import Domains, indicator
from tlcore.methods.numerics.linalg import ridge
from tlcore.methods.numerics.tables import TableEncoder, is_quantity, quantities

OTHER_DATES = "the target's dates lie outside the sources'"
RUNNING_NUMBER = "it is a running number"
NEW_NAMES = "hardly any of the target's values is in a source"
LEAK = "it gives the class away in the sources, but is {} in the target"

# With fewer rows than this on either side, a column can look like anything by chance.
_FEWEST_ROWS = 10
_NEARLY_ALL = 0.95
# A column is the same throughout if this share of its cells are.
_CONSTANT_SHARE = 0.99
# Dates do not carry over if more than this share of the target's lie outside the sources' range.
_OUTSIDE_SHARE = 0.5
# Whole numbers in either range may be dates: years, or days written like 20240131.
_CALENDAR_RANGES = ((1900, 2100), (1900_01_01, 2100_12_31))
# Running numbers are evenly spread: no share of them is further than this from its place in an even spread.
_UNEVENNESS = 0.15
# A column gives a class away if it explains this share of the variance of belonging to it.
_GIVES_AWAY = 0.3
# The other columns confirm the target's one value if they put it this much of the way from all source rows to those
# that have the value.
_CONFIRMED = 0.75
_BINS, _MOST_CATEGORIES = 10, 20


def binned(column: pd.Series) -> np.ndarray:
    """Each cell's category, or its tenth of the column's numbers, as a number. Missing cells have the number 0."""
    if not is_quantity(column):
        return pd.factorize(column)[0] + 1
    values = quantities(column.to_frame())[:, 0]
    filled = values[~np.isnan(values)]
    edges = np.unique(np.quantile(filled, np.linspace(0, 1, _BINS + 1), method="lower")) if len(filled) else filled
    # A value on an edge has a bin of its own, so that the many zeros of a column are not mixed with small numbers.
    return np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values) + np.searchsorted(edges, values, "right"))


def _is_even(values: np.ndarray) -> bool:
    """Whether nearly all values differ, and are spread evenly over their range."""
    distinct = np.unique(values)
    if len(distinct) < _NEARLY_ALL * len(values):
        return False
    return bool(abs((distinct - distinct[0]) / np.ptp(distinct) - np.linspace(0, 1, len(distinct))).max() < _UNEVENNESS)


def _runs_on(values: np.ndarray, domain: np.ndarray, *, is_date: bool) -> str | None:
    """Why a column of numbers is only a clock or a counter, if it is."""
    values, domain = values[np.isfinite(values)], domain[np.isfinite(values)]
    source, target = values[domain >= 0], values[domain < 0]
    if min(len(source), len(target)) < _FEWEST_ROWS or not (is_date or np.all(values == np.round(values))):
        return None
    outside = np.mean((target < source.min()) | (target > source.max()))
    beyond = outside > _NEARLY_ALL
    if is_date:
        return OTHER_DATES if outside > _OUTSIDE_SHARE else None
    if beyond and any(first <= values.min() and values.max() <= last for first, last in _CALENDAR_RANGES):
        return OTHER_DATES
    parts = [values[domain == own] for own in np.unique(domain)]
    in_order = all(np.all(np.diff(part) >= 0) and part[0] < part[-1] for part in parts)
    if (in_order and beyond) or ((in_order or beyond) and all(map(_is_even, parts))):
        return RUNNING_NUMBER
    return None


def _explained(bins: np.ndarray, y: np.ndarray) -> float:
    """The largest share of a class's variance that the bins explain, beyond what so many bins would by chance."""
    bins = pd.factorize(bins)[0]
    members, sizes = indicator(y, y.max() + 1), np.bincount(bins)
    rates = np.column_stack([np.bincount(bins, member) for member in members.T]) / sizes[:, None]
    within = sizes @ (rates * (1 - rates)) / max(len(y) - len(sizes), 1)
    total = members.var(axis=0, ddof=1)
    return float(np.max(1 - within[total > 0] / total[total > 0], initial=0)) if len(sizes) < len(y) else 0.0


def _confirmed(others: pd.DataFrame, has_value: np.ndarray, data: Domains) -> bool:
    """Whether the target's other columns are like those of the source rows that have the target's one value.

    Then the value is true of the target, as darkness is of an office at night.
    """
    if not others.shape[1] or not has_value[data.source].any():
        return False
    X = TableEncoder(others)(others)
    X = (X - X[data.source].mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    source, wanted = X[data.source], has_value[data.source]
    likeness = X @ ridge(source.T @ source, source.T @ wanted, len(source))
    return bool(likeness[data.target].mean() > _CONFIRMED * likeness[data.source][wanted].mean())


def _leaks(table: pd.DataFrame, position: int, codes: np.ndarray, data: Domains) -> str | None:
    """Why a column was filled in after the outcome, if it was. `codes` number its values, with 0 for a missing one."""
    value = np.bincount(codes[data.target]).argmax()
    has_value = codes == value
    if has_value[data.target].mean() < (_CONSTANT_SHARE if value else _NEARLY_ALL) or has_value[data.source].all():
        return None
    bins = np.where(has_value, -1, binned(table.iloc[:, position]))
    if _explained(bins[data.source], data.y[data.source]) < _GIVES_AWAY:
        return None
    if _confirmed(table.iloc[:, np.arange(table.shape[1]) != position], has_value, data):
        return None
    return LEAK.format("the same throughout" if value else "empty")


def misleading_columns(table: pd.DataFrame, data: Domains, dates: Collection[Hashable] = ()) -> dict[int, str]:
    """The position of each column that does not carry over, and the reason. No label of the target is read.

    `dates` names columns of numbers that count days.
    """
    found: dict[int, str] = {}
    if min(data.source.sum(), data.target.sum()) < _FEWEST_ROWS:
        return found
    numeric = np.array([is_quantity(column) for _, column in table.items()], dtype=bool)
    numbers = dict(zip(np.flatnonzero(numeric), quantities(table.loc[:, numeric]).T, strict=True))
    for position, (name, column) in enumerate(table.items()):
        codes = pd.factorize(numbers.get(position, column))[0] + 1
        if numeric[position]:
            reason = _runs_on(numbers[position], data.domain, is_date=name in dates or column.dtype.kind == "M")
        else:
            is_new = ~np.isin(codes[data.target], codes[data.source]) & (codes[data.target] > 0)
            reason = NEW_NAMES if codes[data.source].max() > _MOST_CATEGORIES and is_new.mean() > _NEARLY_ALL else None
        if reason := reason or _leaks(table, position, codes, data):
            found[position] = reason
    return found
