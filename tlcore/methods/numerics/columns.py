"""What is usual in each column, measured so that a few wild cells change nothing."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from tlcore.methods.numerics.domains import Matrix

# Columns are profiled on a sample of about this many cells, but of at least this many rows. Sparse ones are made
# dense this many at a time.
_SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS, _BLOCK_COLUMNS = 2**19, 500, 512
# A cell is wild if it is this many times further from its column's median than nine in ten of the cells that differ
# from the median. In a normally distributed column, that is eight standard deviations.
_WILD, _USUAL_SHARE = 5, 0.9
# Fewer cells than this that differ from the median say too little about what is usual.
_FEWEST_CELLS = 3


def dense(X: Matrix) -> np.ndarray:
    return X.toarray() if sp.issparse(X) else X


def column_range(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    return dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()


def clipped(X: Matrix, lower: np.ndarray, upper: np.ndarray) -> Matrix:
    """X with each column's stored cells held between its two bounds. X itself is overwritten."""
    if sp.issparse(X):
        np.clip(X.data, lower[X.indices], upper[X.indices], out=X.data)
        return X
    np.maximum(X, lower.astype(X.dtype), out=X)
    return np.minimum(X, upper.astype(X.dtype), out=X)


class Profile(NamedTuple):
    """Each column's median, the bounds beyond which a cell is wild, and its spread.

    The spread is the root mean square distance from the median, over the cells that differ from it. That is about
    the standard deviation for a measurement, and one for a column of zeros and ones, however rare the ones are.
    """

    median: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    spread: np.ndarray


def _profile_block(columns: np.ndarray) -> np.ndarray:
    """The median, the reach and the spread of each row of `columns`. The last two are NaN where cells are too few."""
    n = columns.shape[1]
    ordered = np.sort(columns, axis=1)
    median = ordered[:, (n - 1) // 2]
    distances = np.sort(abs(ordered - median[:, None]), axis=1).astype(float)
    differing = np.count_nonzero(distances, axis=1)
    place = n - 1 - np.ceil((1 - _USUAL_SHARE) * np.maximum(differing - 1, 0)).astype(int)
    reach = np.where(differing < _FEWEST_CELLS, np.nan, _WILD * distances[np.arange(len(place)), place])
    tamed = np.minimum(distances, reach[:, None], out=distances)
    return np.stack([median, reach, np.sqrt(np.einsum("ij,ij->i", tamed, tamed) / np.maximum(differing, 1))])


def profile_columns(X: Matrix) -> Profile:
    """The columns' `Profile`. A column that is nearly constant has no wild cells, and its range is its spread."""
    n, m = X.shape
    size = max(_FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS // m)
    sample = X if n <= size else X[np.sort(np.random.RandomState(0).permutation(n)[:size])]
    filled = np.flatnonzero((sample != 0).sum(axis=0) >= _FEWEST_CELLS)
    by_columns = sp.csr_array(sample.T) if sp.issparse(sample) else sample.T
    found = np.full((3, m), [[0], [np.nan], [np.nan]])
    for start in range(0, len(filled), _BLOCK_COLUMNS):
        block = filled[start : start + _BLOCK_COLUMNS]
        found[:, block] = _profile_block(dense(by_columns[block]))
    median, reach, spread = found
    low, high = column_range(X)
    unknown = np.isnan(reach)
    reach[unknown], spread[unknown] = np.inf, (high.astype(float) - low)[unknown]
    return Profile(median, median - reach, median + reach, spread)
