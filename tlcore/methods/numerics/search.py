"""Nearest neighbours: exactly, or among many rows in less than quadratic time."""

import warnings

import numpy as np
import scipy.sparse as sp
from sklearn import config_context
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd, row_norms

from tlcore.methods.numerics.domains import Matrix
from tlcore.methods.numerics.products import multiplier

#: Up to this many pairs of rows, all are compared. That covers every task of the book.
MOST_EXACT_PAIRS = 8000**2
# Up to this many columns, scikit-learn's exact search uses a tree, which is fast already.
_NARROW = 15
# The rows are clustered into about √n cells, and a query looks into the nearest few. The cells need not be good,
# so k-means takes few rounds, on a sample of this many rows for each.
_CELLS_SEARCHED, _ROUNDS, _ROWS_A_CELL = 12, 5, 39
# Wider rows are searched in so many of their leading directions, for several times the neighbours that are wanted.
# Their true distances then decide.
_DIRECTIONS, _CANDIDATES, _QUERIES_AT_A_TIME = 64, 3, 16
#: Distances between rows are held this many megabytes at a time.
BLOCK_MEGABYTES = 32
_PAIRS_AT_A_TIME = 2**21


def neighbours(queries: Matrix, points: Matrix, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The distances to the `k` nearest `points` of each query, and their positions. There may be fewer points."""
    with config_context(working_memory=BLOCK_MEGABYTES):
        return NearestNeighbors(n_neighbors=min(k, points.shape[0])).fit(points).kneighbors(queries)


def graph_neighbours(X: Matrix, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The `neighbours` of the rows among themselves, in no order. Among very many dense rows, they are approximate."""
    if sp.issparse(X):
        return _by_products(X, X, k)
    return (approximate_neighbours if worth_approximating(X, X) else neighbours)(X, X, k)


def worth_approximating(queries: np.ndarray, points: np.ndarray) -> bool:
    return len(queries) * len(points) > MOST_EXACT_PAIRS and points.shape[1] > _NARROW


def _by_products(queries: Matrix, points: Matrix, k: int) -> tuple[np.ndarray, np.ndarray]:
    """What `neighbours` gives, in no order. On sparse rows and on few points, it is several times as fast."""
    (n, _), k = queries.shape, min(k, points.shape[0])
    times_points, squares = multiplier(-2 * points), row_norms(points, squared=True)
    distances, positions = np.empty((n, k), points.dtype), np.empty((n, k), int)
    for block in gen_batches(n, max(1, _PAIRS_AT_A_TIME // points.shape[0])):
        farness = times_points(queries[block])  # the squared distance, less the query's own square
        farness += squares
        positions[block] = farness.argpartition(k - 1, axis=1)[:, :k]
        distances[block] = np.take_along_axis(farness, positions[block], 1)
    return np.sqrt(np.maximum(distances + row_norms(queries, squared=True)[:, None], 0)), positions


def approximate_neighbours(queries: np.ndarray, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """What `neighbours` gives, for most queries. Each looks only into the clusters of `points` that lie nearest."""
    k, queries, points = min(k, len(points)), queries.astype(np.float32), points.astype(np.float32)
    if points.shape[1] <= 2 * _DIRECTIONS:
        candidates = _search_cells(queries, points, k)
    else:
        sample = points[:: max(1, len(points) // (_ROWS_A_CELL * _DIRECTIONS))]
        basis = randomized_svd(sample, _DIRECTIONS, n_iter=2, random_state=0)[2].T
        candidates = _search_cells(queries @ basis, points @ basis, min(_CANDIDATES * k, len(points)))
    # Products in single precision rank the rows well, but give short distances badly.
    distances = np.empty(candidates.shape)
    for block in gen_batches(len(queries), _QUERIES_AT_A_TIME):
        distances[block] = np.linalg.norm(points[candidates[block]] - queries[block, None], axis=2)
    return _nearest_of(distances, candidates, k)


def _nearest_of(distances: np.ndarray, positions: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(positions, order, 1)


def _search_cells(queries: np.ndarray, points: np.ndarray, k: int) -> np.ndarray:
    """The positions of about the `k` nearest points."""
    cells = max(1, min(int(np.sqrt(len(points))), len(points) // _ROWS_A_CELL))
    sample = points[:: max(1, len(points) // (_ROWS_A_CELL * cells))]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # copies of rows leave cells empty
        clusters = KMeans(cells, init="random", n_init=1, max_iter=_ROUNDS, random_state=0).fit(sample)
    cell_of_point = clusters.predict(points)
    searched = _by_products(queries, clusters.cluster_centers_, _CELLS_SEARCHED)[1]
    # Each query gets up to k candidates from each cell that it searches.
    distances, positions = np.full((*searched.shape, k), np.inf, np.float32), np.zeros((*searched.shape, k), np.int32)
    for cell in np.unique(cell_of_point):
        members, (asking, place) = np.flatnonzero(cell_of_point == cell), np.nonzero(searched == cell)
        if len(asking):
            near, found = _by_products(queries[asking], points[members], k)
            distances[asking, place, : len(members)], positions[asking, place, : len(members)] = near, members[found]
    distances, positions = _nearest_of(distances.reshape(len(queries), -1), positions.reshape(len(queries), -1), k)
    if (short := np.isinf(distances[:, -1])).any():  # their cells hold too few rows
        positions[short] = neighbours(queries[short], points, k)[1]
    return positions
