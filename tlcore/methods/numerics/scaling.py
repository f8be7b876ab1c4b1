"""Bring counts, embeddings and tables to rows of about unit length.

A narrow table and a wide embedding need opposite treatments. The table's columns have their own units, and the length
of a row says much. The embedding's columns share a unit, and a row's length says little. So the automatic scaling
moves gradually from one treatment to the other as the columns grow in number, and never switches.
"""

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from tlcore.methods.numerics.columns import clipped, column_range, dense, profile_columns
from tlcore.methods.numerics.domains import Matrix

KINDS = ("auto", "counts", "rows", "lengths", "columns", "none")

# Up to the first number of columns the input is treated wholly as a table, and from the second as an embedding.
_NARROW, _WIDE = 32, 256
# Within this factor of the median spread, a column is taken to share the others' unit. From its square on, it is
# taken to have a unit of its own.
_SAME_UNIT = 3.0
# "Nearly all" is this share, so that stray cells cannot change what the input is taken for.
_NEARLY_ALL = 0.99
# Beside a measurement, the other cells are taken for one-hot categories if this share of them are ones.
_MOSTLY_ONES = 0.9


def mostly_zero(X: Matrix) -> bool:
    """Whether under a third of the cells are filled. The values decide, so both containers give one result."""
    filled = np.count_nonzero(X.data if sp.issparse(X) else X)
    return bool(3 * filled < X.shape[0] * X.shape[1])


def holds_counts(X: Matrix) -> bool:
    """Whether X is mostly zeros and otherwise positive whole numbers, but not measurements beside one-hot columns."""
    if not mostly_zero(X):
        return False
    X = sp.csr_array(X)
    values, columns = X.data[X.data != 0], X.indices[X.data != 0]
    if not len(values) or values.min() < 0 or np.mean(values == np.round(values)) < _NEARLY_ALL:
        return False
    measured = (np.bincount(columns) >= _NEARLY_ALL * X.shape[0])[columns]
    return not measured.any() or np.sum(values[~measured] == 1) < _MOSTLY_ONES * np.sum(~measured)


def wideness(n_columns: int) -> float:
    """0 for a narrow table and 1 for an embedding. In between, it rises evenly with the columns' logarithm."""
    return float(np.clip(np.log(n_columns / _NARROW) / np.log(_WIDE / _NARROW), 0, 1))


def unit_rows(X: Matrix) -> Matrix:
    return normalize(X) if X.shape[0] else X


def even_rows(X: Matrix, power: float) -> Matrix:
    """Divide each row by this power of its length: 1 gives unit rows, and 0 changes nothing. X is overwritten."""
    if power == 1:
        return normalize(X, copy=False)
    if power > 0:
        lengths = row_norms(X)
        divisors = np.where(lengths > 0, lengths, 1) ** power
        if sp.issparse(X):
            X.data /= np.repeat(divisors, np.diff(X.indptr))
        else:
            X /= divisors[:, None]
    return X


def _common_unit_sizes(spread: np.ndarray) -> np.ndarray:
    """Each column's size beside the median one, where it shares their unit, and 1 where it has a unit of its own."""
    log_size, limit = np.log(spread / np.median(spread)), np.log(_SAME_UNIT)
    kept = np.minimum(abs(log_size), np.maximum(2 * limit - abs(log_size), 0))
    return np.exp(np.sign(log_size) * kept)


class Scaler:
    """A fixed map from raw rows to scaled ones, learnt from the rows of all domains.

    ``counts`` become sublinear tf-idf with unit rows; ``rows`` are centred, then given unit length;
    ``lengths`` only gives them unit length; ``columns`` are standardised, then divided by √d. ``auto`` takes counts
    for counts, and otherwise blends ``rows`` and ``columns`` by the number of columns.
    Wild cells are pulled in, constant columns are dropped, and mostly-zero data stays sparse.

    With `positive`, dense columns start at zero and end below one. If X is a selection of columns, `whole` is the
    matrix that they come from, by which ``auto`` then decides.
    """

    def __init__(self, X: Matrix, kind: str = "auto", *, positive: bool = False, whole: Matrix = None) -> None:
        whole = X if whole is None else whole
        self.kind = "counts" if kind == "auto" and holds_counts(whole) else kind
        #: Each row is divided by this power of its length.
        self.row_power = wideness(whole.shape[1]) if kind == "auto" else float(kind in {"counts", "rows", "lengths"})
        self.sparse = self.kind == "counts" or mostly_zero(X)
        low, high = column_range(X)
        varies = high > low
        self.columns = np.flatnonzero(varies) if varies.any() and not varies.all() and kind != "none" else None
        X = self._select(X)
        self.offset: np.ndarray | None = None
        self.bounds: tuple[np.ndarray, np.ndarray] | None = None  # of a cell less its offset
        self.weight = np.ones(X.shape[1])
        if self.kind == "counts":
            self._fit_counts(X)
        elif self.kind not in {"lengths", "none"}:
            self._fit_measurements(X, positive)

    def _fit_counts(self, X: Matrix) -> None:
        self.weight = TfidfTransformer().fit((X != 0).astype(float)).idf_
        if self.row_power < 1:  # the rows keep some of their length, so make the usual length one
            lengths = row_norms(self._weighted(X))
            self.weight /= np.median(lengths[lengths > 0])

    def _fit_measurements(self, X: Matrix, positive: bool) -> None:
        median, lower, upper, spread = profile_columns(X)
        if positive:
            low, high = np.clip(column_range(X), lower, upper)
            centre, spread = low, high - low
        elif self.sparse:
            centre = median
        else:
            centre = clipped(X.copy(), lower, upper).mean(axis=0, dtype=float)
        # Only a column that is mostly filled can be shifted at little cost in storage.
        offset = np.where(median != 0, centre, 0) if self.sparse else centre
        self.offset, self.bounds = offset, (lower - offset, upper - offset)
        if self.kind != "rows":
            spread = np.where(spread > 0, spread, 1)
            self.weight = _common_unit_sizes(spread) ** self.row_power / (spread * np.sqrt(X.shape[1]))

    def _select(self, X: Matrix) -> Matrix:
        if self.sparse or sp.issparse(X):
            X = sp.csr_array(X)
        X = X if self.columns is None else X[:, self.columns]
        return X if self.sparse else dense(X)

    def _weighted(self, X: Matrix) -> Matrix:
        """A copy of the selected columns: shifted, tamed and weighted."""
        if not self.sparse:
            X = np.subtract(X, 0 if self.offset is None else self.offset.astype(X.dtype), order="C")
            X = X if self.bounds is None else clipped(X, *self.bounds)
            X *= self.weight.astype(X.dtype)
            return X
        X = X.copy()
        if self.offset is not None:
            ones = sp.csr_array(np.ones((X.shape[0], 1), X.dtype))
            X -= ones @ sp.csr_array(self.offset[None], dtype=X.dtype)
        X.sum_duplicates()
        X.indices, X.indptr = sp.safely_cast_index_arrays(X)  # liblinear takes 32-bit indices only
        if self.kind == "counts":
            X.data = np.where(X.data > 1, 1 + np.log(np.maximum(X.data, 1)), X.data)
        X = X if self.bounds is None else clipped(X, *self.bounds)
        X.data *= self.weight[X.indices]
        return X

    def __call__(self, X: Matrix) -> Matrix:
        return even_rows(self._weighted(self._select(X)), self.row_power)
