"""Deal rows into folds, so that a row is never scored by a classifier that has learnt from a copy of it."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tlcore.methods.numerics.columns import dense
from tlcore.methods.numerics.domains import Matrix

# Equal rows are no copies if the columns, one by one, suggest that a row has at least this many twins by chance.
_TWINS_BY_CHANCE = 0.1
# In more columns than this, rows do not agree by chance.
_WIDEST_FOR_CHANCE = 100


def _agree_by_chance(X: Matrix) -> bool:
    """Whether the columns take so few values that different things must often have the same row."""
    if X.shape[1] > _WIDEST_FOR_CHANCE:
        return False
    shares = (np.unique(column, return_counts=True)[1] / len(column) for column in dense(X).T)
    return bool(X.shape[0] * np.prod([share @ share for share in shares]) >= _TWINS_BY_CHANCE)


def originals(X: Matrix) -> np.ndarray:
    """A number for each row, which its copies share.

    In a table of a few categories, equal rows are different things, as the target's rows will be. Each then has a
    number of its own.

    >>> originals(np.random.RandomState(0).rand(50, 4)[[*range(50), 7]])[-3:].tolist()
    [48, 49, 7]
    """
    if sp.issparse(X):
        X = X.sorted_indices()
        X.eliminate_zeros()
        bounds = zip(X.indptr, X.indptr[1:], strict=False)
        contents = [hash(X.indices[start:stop].tobytes() + X.data[start:stop].tobytes()) for start, stop in bounds]
    else:
        contents = [hash((row + 0).tobytes()) for row in X]  # adding zero turns −0 into 0
    numbers, distinct = pd.factorize(np.array(contents))
    return np.arange(X.shape[0]) if len(distinct) < X.shape[0] and _agree_by_chance(X) else numbers


def folds(y: np.ndarray, original: np.ndarray, count: int, rng: np.random.RandomState) -> list[np.ndarray]:
    """Positions in `y`, dealt into up to `count` folds that each hold their share of every class.

    Rows with the same number in `original` go into one fold.
    """
    _, first_rows, group_of_row = np.unique(original, return_index=True, return_inverse=True)
    shuffled = rng.permutation(len(first_rows))
    by_class = shuffled[np.argsort(y[first_rows][shuffled], kind="stable")]
    fold_of_row = (np.argsort(by_class) % count)[group_of_row]
    return [np.flatnonzero(fold_of_row == fold) for fold in range(min(count, len(first_rows)))]


def sample_of_every_class(y: np.ndarray, size: int, rng: np.random.RandomState) -> np.ndarray:
    """The positions, in order, of up to `size` random rows, and of each class's first."""
    return np.union1d(rng.permutation(len(y))[:size], np.unique(y, return_index=True)[1])
