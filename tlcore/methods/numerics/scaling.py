"""Bring counts, embeddings and tables to rows of about unit length."""

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.sparsefuncs import mean_variance_axis

from tlcore.methods.numerics.domains import Matrix

KINDS = ("auto", "counts", "rows", "columns", "none")
#: With fewer columns than this, the input is taken for a table.
WIDE = 32
_VOCABULARY = 1000


def dense(X: Matrix) -> np.ndarray:
    return X.toarray() if sp.issparse(X) else X


def mostly_zero(X: Matrix) -> bool:
    """Whether sparse storage is the smaller. The values decide, so both containers give one result."""
    filled = np.count_nonzero(X.data if sp.issparse(X) else X)
    return bool(3 * filled < X.shape[0] * X.shape[1])


def unit_rows(X: Matrix) -> Matrix:
    return normalize(X) if X.shape[0] else X


def column_range(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    return dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()


def _deviations(X: Matrix) -> np.ndarray:
    return np.sqrt(mean_variance_axis(X, axis=0)[1] if sp.issparse(X) else X.var(axis=0))


def detect_kind(X: Matrix) -> str:
    """``counts`` for sparse whole numbers, ``rows`` for many columns on one scale, else ``columns``."""
    if X.shape[1] < WIDE:
        return "columns"
    if mostly_zero(X):
        values = X.data if sp.issparse(X) else X[X != 0]
        # Among a few hundred columns, one that is never zero is a measurement beside one-hot ones.
        measured = X.shape[1] < _VOCABULARY and column_range(X)[0].max() > 0
        if not measured and np.all((values >= 0) & (values == np.round(values))):
            return "counts"
    spread = _deviations(X)
    spread = spread[spread > 0]
    return "rows" if spread.size and spread.max() <= 20 * np.median(spread) else "columns"


class Scaler:
    """A fixed map from raw rows to scaled ones, learnt from the rows of all domains.

    ``counts`` become sublinear tf-idf with unit rows; ``rows`` are centred, then given unit length;
    ``columns`` are standardised, then divided by √d. Constant columns are dropped, and mostly-zero
    data stays sparse. With `positive`, dense columns start at zero and end below one.
    """

    def __init__(self, X: Matrix, kind: str = "auto", *, positive: bool = False) -> None:
        self.kind = detect_kind(X) if kind == "auto" else kind
        self.sparse = mostly_zero(X) or self.kind == "counts"
        low, high = column_range(X)
        varies = high > low
        self.columns = np.flatnonzero(varies) if varies.any() and not varies.all() and kind != "none" else None
        X = self._select(X)
        if self.columns is not None:
            low, high = low[self.columns], high[self.columns]
        self.offset = None
        self.weight = np.ones(X.shape[1])
        if self.kind == "counts":
            posts = np.bincount(X.indices, X.data != 0, X.shape[1])
            self.weight = 1 + np.log((1 + X.shape[0]) / (1 + posts))
        elif self.kind != "none" and not self.sparse:
            self.offset = low if positive else X.mean(axis=0, dtype=float)
        elif self.kind == "columns":  # a column that is never zero can be shifted at no cost in storage
            self.offset = np.where((low > 0) | (high < 0), low if positive else X.mean(axis=0), 0)
        if self.kind == "columns":
            spread = high - low if positive else _deviations(X)
            self.weight = 1 / (np.where(spread > 0, spread, 1) * np.sqrt(X.shape[1]))

    def _select(self, X: Matrix) -> Matrix:
        if self.sparse or sp.issparse(X):
            X = sp.csr_array(X)
        X = X if self.columns is None else X[:, self.columns]
        return X if self.sparse else dense(X)

    def __call__(self, X: Matrix) -> Matrix:
        X = self._select(X)
        if self.sparse:
            X = X.copy()
            if self.offset is not None:
                X -= sp.csr_array(np.ones((X.shape[0], 1), X.dtype)) @ sp.csr_array(self.offset[None], dtype=X.dtype)
            X.sum_duplicates()
            X.indices, X.indptr = sp.safely_cast_index_arrays(X)  # liblinear takes 32-bit indices only
            if self.kind == "counts":
                X.data = np.where(X.data > 1, 1 + np.log(np.maximum(X.data, 1)), X.data)
            X.data *= self.weight[X.indices]
        else:
            X = np.subtract(X, 0 if self.offset is None else self.offset.astype(X.dtype), order="C")
            X *= self.weight.astype(X.dtype)
        return normalize(X, copy=False) if self.kind in {"counts", "rows"} else X
