"""Turn a table with categories and missing cells into numbers."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.preprocessing import OneHotEncoder

# A column's commonest categories get a column each, up to this many. A rarer or a new one marks none of them.
_MOST_CATEGORIES = 100


def needs_encoding(X: Any) -> bool:
    """Whether X is a DataFrame that holds more than plain numbers: categories, dates or missing cells."""
    if not isinstance(X, pd.DataFrame):
        return False
    return not all(map(types.is_numeric_dtype, X.dtypes)) or bool(X.isna().to_numpy().any())


def is_quantity(column: pd.Series) -> bool:
    column = column.infer_objects()
    return types.is_numeric_dtype(column) or column.dtype.kind in "mM"


def quantities(table: pd.DataFrame) -> np.ndarray:
    """Numbers as floats, and dates and durations as seconds. A missing cell is NaN."""
    table = table.infer_objects()
    for position, kind in enumerate(dtype.kind for dtype in table.dtypes):
        if kind in "mM":
            column = table.iloc[:, position]
            elapsed = column if kind == "m" else pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
            table.isetitem(position, elapsed.dt.total_seconds())
    return table.to_numpy(dtype=float, na_value=np.nan)


def _spelt(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's position in a list of the column's values as text. A missing cell is the empty text."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return codes, ["" if pd.isna(value) else str(value) for value in values]


def _commonest(column: pd.Series) -> pd.Index:
    codes, values = _spelt(column)
    counts = pd.Series(np.bincount(codes), values).groupby(level=0).sum()
    return counts.nlargest(_MOST_CATEGORIES).index.sort_values()


def _one_hot(column: pd.Series, categories: pd.Index) -> np.ndarray:
    codes, values = _spelt(column)
    encoder = OneHotEncoder(categories=[list(categories)], handle_unknown="ignore", sparse_output=False, dtype=bool)
    # Each distinct value is encoded once. The added one gives an empty column something to encode.
    return encoder.fit_transform(np.array([*values, ""], dtype=object)[:, None])[codes]


class TableEncoder:
    """A fixed map from a DataFrame to a matrix, learnt without labels.

    The columns of numbers come first, with the median in missing cells. Each of them that had gaps then gets a column
    that marks these, since a gap may itself say something. Last comes a column of zeros and ones for each category.
    The columns at the positions `left_out` are never read.
    """

    left_out: tuple[int, ...] = ()

    def __init__(self, table: pd.DataFrame, left_out: tuple[int, ...] = ()) -> None:
        self.left_out = left_out
        table = self._kept(table)
        self.is_quantity = np.array([is_quantity(column) for _, column in table.items()], dtype=bool)
        numbers = pd.DataFrame(quantities(table.loc[:, self.is_quantity]))
        self.medians = numbers.median().fillna(0).to_numpy()
        self.had_gaps = numbers.isna().any().to_numpy(dtype=bool)
        self.categories = [_commonest(column) for _, column in table.loc[:, ~self.is_quantity].items()]

    @property
    def widens(self) -> bool:
        """Whether the matrix has other columns than the table."""
        return bool(self.categories or self.had_gaps.any() or self.left_out)

    def _kept(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.iloc[:, np.delete(np.arange(table.shape[1]), self.left_out)] if self.left_out else table

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        table = self._kept(table)
        numbers = quantities(table.loc[:, self.is_quantity])
        gaps = np.isnan(numbers)
        words = (column for _, column in table.loc[:, ~self.is_quantity].items())
        marks = map(_one_hot, words, self.categories)
        return np.hstack([np.where(gaps, self.medians, numbers), gaps[:, self.had_gaps], *marks], dtype=float)
