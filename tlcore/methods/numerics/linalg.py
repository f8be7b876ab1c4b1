"""Linear algebra that the shallow methods share."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.extmath import randomized_svd, row_norms, safe_sparse_dot

from tlcore.methods.numerics.domains import Domains, Matrix, indicator
from tlcore.methods.numerics.scaling import WIDE, dense, unit_rows

#: The largest square matrix that any method allocates: 3.2 GB in double precision.
MAX_SQUARE = 20_000
_BLOCK_ENTRIES = 2**22


def check_square(size: int, what: str, instead: str) -> None:
    """Refuse, before allocating, a `size` × `size` matrix past the limit."""
    if size > MAX_SQUARE:
        raise ValueError(
            f"{what} needs a {size:,} × {size:,} matrix ({8 * size**2 / 2**30:,.0f} GiB); "
            f"the limit is {MAX_SQUARE:,} rows. {instead}"
        )


def products(A: Matrix, B: Matrix) -> np.ndarray:
    """A Bᵀ as a dense array."""
    return safe_sparse_dot(A, B.T, dense_output=True)


def gaussian_kernel(A: Matrix, B: Matrix) -> np.ndarray:
    """exp(−‖a − b‖² / 2), a sound width for rows of about unit length."""
    return rbf_kernel(A, B, gamma=0.5)


def with_constant(X: Matrix) -> Matrix:
    ones = np.ones((X.shape[0], 1), dtype=X.dtype)
    return sp.hstack([X, ones], format="csr") if sp.issparse(X) else np.hstack([X, ones])


def class_means(X: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """One row a class; zero for a class with no rows."""
    members = indicator(labels, n_classes).astype(X.dtype)
    return (members / np.maximum(members.sum(axis=0), 1)).T @ X


def mean_differences(a: np.ndarray, b: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """G, such that GᵀF holds the differences of means of F between the row masks `a` and `b`.

    Column 0 is for all rows, and one follows for each class that both hold. The MMD matrix is GGᵀ.
    """
    groups = with_constant(indicator(labels, n_classes))[:, np.r_[-1, :n_classes]]
    left, right = groups * a[:, None], groups * b[:, None]
    both = left.any(axis=0) & right.any(axis=0)
    return left[:, both] / left[:, both].sum(axis=0) - right[:, both] / right[:, both].sum(axis=0)


def joint_mmd_factor(data: Domains, labels: np.ndarray, marginal_weight: float = 1.0) -> np.ndarray:
    """`mean_differences` of source and target, scaled so that ‖GGᵀ‖ = 1."""
    G = mean_differences(data.source, data.target, labels, data.n_classes)
    G[:, :1] *= np.sqrt(marginal_weight)
    return G / np.sqrt(np.linalg.norm(G.T @ G) or 1)


def _closeness(queries: Matrix, points: Matrix) -> Iterator[np.ndarray]:
    """Blocks of −‖q − p‖² / 2."""
    step, offset = max(64, _BLOCK_ENTRIES // points.shape[0]), row_norms(points, squared=True) / 2
    for start in range(0, queries.shape[0], step):
        block = products(queries[start : start + step], points)
        block -= offset
        block -= row_norms(queries[start : start + step], squared=True)[:, None] / 2
        yield block


def nearest(queries: Matrix, points: Matrix, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The `k` nearest `points` of each query, unordered, and 1 − ‖q − p‖² / 2: the cosine, for unit rows."""
    k = min(k, points.shape[0])
    indices, values = [], []
    for block in _closeness(queries, points):
        indices.append(block.argmax(axis=1)[:, None] if k == 1 else np.argpartition(block, -k)[:, -k:].copy())
        values.append(1 + np.take_along_axis(block, indices[-1], axis=1))
    return np.vstack(indices), np.vstack(values)


def neighbour_graph(X: Matrix, k: int) -> sp.csr_array:
    """D^(−1/2) W D^(−1/2) of the symmetric k-nearest-neighbour graph with cosine weights."""
    index, similarity = nearest(X, X, k + 1)
    rows = np.repeat(np.arange(len(index)), index.shape[1])
    weights = np.maximum(similarity.ravel(), 0) * (rows != index.ravel())
    W = sp.csr_array((weights, (rows, index.ravel())), shape=(len(index),) * 2)
    W = W.maximum(W.T)
    scale = sp.diags_array(1 / np.sqrt(np.maximum(W.sum(axis=1), 1e-12)))
    return sp.csr_array(scale @ W @ scale)


def laplacian(X: Matrix, k: int) -> sp.csr_array:
    return sp.eye_array(X.shape[0], format="csr", dtype=X.dtype) - neighbour_graph(X, k)


def shrink_singular_values(A: np.ndarray, amount: float) -> np.ndarray:
    """Subtract `amount` from each singular value of the tall matrix A, stopping at zero."""
    squares, V = np.linalg.eigh(A.T @ A)
    kept = np.maximum(1 - amount / np.sqrt(np.maximum(squares, 1e-300)), 0)
    return A @ ((V * kept) @ V.T)


def ridge(gram: np.ndarray, moments: np.ndarray, penalty: float) -> np.ndarray:
    """(gram + penalty I)⁻¹ moments."""
    gram = gram + penalty * np.eye(len(gram), dtype=gram.dtype)
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram, overwrite_a=True), moments)


def nearest_label_scores(Z: np.ndarray, points: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Scores whose best class is the nearest point's, and whose margins reflect the other classes' distance."""
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(n_classes))
    return 20 * np.vstack([np.maximum.reduceat(b, starts, axis=1) for b in _closeness(Z, points[order])])


class Projection:
    """Maps scaled rows, sparse or dense, to unit rows in their `width` leading singular directions.

    A narrow table first gains a constant column, so that a row's length survives as its angle.
    """

    def __init__(self, X: Matrix, width: int) -> None:
        self.lifted = X.shape[1] < WIDE
        self.basis = None
        if X.shape[1] > width and not self.lifted:
            width = min(width, X.shape[0])
            self.basis = randomized_svd(X, width, n_iter=3, transpose=False, random_state=0)[2].T.copy()

    def __call__(self, X: Matrix) -> np.ndarray:
        X = with_constant(X) if self.lifted else X
        return unit_rows(np.asarray(dense(X) if self.basis is None else X @ self.basis, dtype=float))
