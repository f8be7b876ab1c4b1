"""Nearest neighbours among many rows, in less than quadratic time."""

import numpy as np
import scipy.sparse as sp

from tlcore.methods.numerics.domains import Matrix

#: Up to this many pairs of rows, all are compared. That covers every task of the book.
MOST_EXACT_PAIRS = 8000**2
# Up to this many columns, scikit-learn's exact search uses a tree, which is fast already.
_NARROW = 15
# The rows are clustered into about √n cells, and a query looks into the nearest few. The cells need not be good,
# so k-means takes few rounds, on faiss's least number of rows for each.
_CELLS_SEARCHED, _ROUNDS, _ROWS_A_CELL = 12, 5, 39
# Wider rows are searched in so many of their leading directions, for several times the neighbours that are wanted.
# Their true distances then decide.
_DIRECTIONS, _CANDIDATES = 64, 3


def worth_approximating(queries: Matrix, points: Matrix) -> bool:
    many = queries.shape[0] * points.shape[0] > MOST_EXACT_PAIRS
    return many and not sp.issparse(points) and points.shape[1] > _NARROW


def approximate_neighbours(queries: np.ndarray, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The distances to about the `k` nearest `points` of each query, and their positions, by faiss's inverted file."""
    import faiss
    from sklearn.utils.extmath import randomized_svd

    queries, points = (np.ascontiguousarray(rows, np.float32) for rows in (queries, points))
    if points.shape[1] <= 2 * _DIRECTIONS:
        return _search_cells(queries, points, k)
    sample = points[:: max(1, len(points) // (_ROWS_A_CELL * _DIRECTIONS))]
    basis = randomized_svd(sample, _DIRECTIONS, n_iter=2, random_state=0)[2].T
    candidates = np.ascontiguousarray(_search_cells(queries @ basis, points @ basis, _CANDIDATES * k)[1])
    squares = np.empty(candidates.shape, np.float32)
    pointers = map(faiss.swig_ptr, (squares, queries, points, candidates))
    faiss.fvec_L2sqr_by_idx(*pointers, points.shape[1], *candidates.shape)  # type: ignore[attr-defined]
    nearest = np.argsort(squares, axis=1, kind="stable")[:, :k]
    return np.sqrt(np.take_along_axis(squares, nearest, 1)), np.take_along_axis(candidates, nearest, 1)


def _search_cells(queries: np.ndarray, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    import faiss

    k, cells = min(k, len(points)), max(1, min(int(np.sqrt(len(points))), len(points) // _ROWS_A_CELL))
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(points.shape[1]), points.shape[1], cells)
    index.cp.niter, index.cp.max_points_per_centroid, index.cp.min_points_per_centroid = _ROUNDS, _ROWS_A_CELL, 1
    index.nprobe = _CELLS_SEARCHED
    index.train(points)
    index.add(points)
    squares, positions = index.search(queries, k)
    if (short := positions[:, -1] < 0).any():  # their cells hold too few rows
        squares[short], positions[short] = faiss.knn(queries[short], points, k)
    return np.sqrt(np.maximum(squares, 0)), positions
