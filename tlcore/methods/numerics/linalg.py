"""Linear algebra that the shallow methods share."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from sklearn.metrics.pairwise import pairwise_distances_chunked, rbf_kernel
from sklearn.utils.extmath import randomized_svd

from tlcore.methods.numerics.columns import dense
from tlcore.methods.numerics.domains import Domains, Matrix, indicator
from tlcore.methods.numerics.scaling import unit_rows, wideness
from tlcore.methods.numerics.search import BLOCK_MEGABYTES, graph_neighbours

#: The largest square matrix that any method allocates: 3.2 GB in double precision.
MAX_SQUARE = 20_000
#: Scores of about unit size are multiplied by this before the softmax. It makes the probabilities of methods that have
#: none of their own look decided, and changes no label.
NOMINAL_SHARPNESS = 10
#: The floor of a divisor, or of a logarithm's argument, that may be zero.
TINY = 1e-300


def check_square(size: int, what: str, instead: str) -> None:
    """Refuse, before allocating, a `size` × `size` matrix past the limit."""
    if size > MAX_SQUARE:
        raise ValueError(
            f"{what} needs a {size:,} × {size:,} matrix ({8 * size**2 / 2**30:,.0f} GiB); "
            f"the limit is {MAX_SQUARE:,} rows. {instead}"
        )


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
    groups = np.column_stack([np.ones(len(labels)), indicator(labels, n_classes)])
    left, right = groups * a[:, None], groups * b[:, None]
    both = left.any(axis=0) & right.any(axis=0)
    return left[:, both] / left[:, both].sum(axis=0) - right[:, both] / right[:, both].sum(axis=0)


def joint_mmd_factor(data: Domains, labels: np.ndarray, marginal_weight: float = 1.0) -> np.ndarray:
    """`mean_differences` of source and target, scaled so that ‖GGᵀ‖ = 1."""
    G = mean_differences(data.source, data.target, labels, data.n_classes)
    G[:, :1] *= np.sqrt(marginal_weight)
    return G / np.sqrt(np.linalg.norm(G.T @ G) or 1)


def neighbour_graph(X: Matrix, k: int) -> sp.csr_array:
    """D^(−1/2) W D^(−1/2) of the symmetric k-nearest-neighbour graph with cosine weights."""
    distances, index = graph_neighbours(X, k + 1)
    cosines = 1 - distances.ravel().astype(X.dtype) ** 2 / 2  # for rows of unit length
    rows, columns = np.repeat(np.arange(len(index)), index.shape[1]), index.ravel()
    weights = np.maximum(cosines, 0) * (rows != columns)
    W = sp.csr_array((weights, (rows, columns)), shape=(len(index), len(index)))
    W = W.maximum(W.T)
    degrees = np.maximum(W.sum(axis=1), 1e-12)  # a row with no similar neighbour has none
    scale = sp.diags_array(1 / np.sqrt(degrees))
    return sp.csr_array(scale @ W @ scale)


def laplacian(X: Matrix, k: int) -> sp.csr_array:
    return sp.eye_array(X.shape[0], format="csr", dtype=X.dtype) - neighbour_graph(X, k)


def shrink_singular_values(A: np.ndarray, amount: float) -> np.ndarray:
    """Subtract `amount` from each singular value of the tall matrix A, stopping at zero."""
    squares, V = np.linalg.eigh(A.T @ A)
    kept = np.maximum(1 - amount / np.sqrt(np.maximum(squares, TINY)), 0)
    return A @ ((V * kept) @ V.T)


def ridge(gram: np.ndarray, moments: np.ndarray, penalty: float) -> np.ndarray:
    """(gram + penalty I)⁻¹ moments."""
    gram = gram + penalty * np.eye(len(gram), dtype=gram.dtype)
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram, overwrite_a=True), moments)


def nearest_label_scores(Z: np.ndarray, points: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Scores whose best class is the nearest point's, and whose margins reflect the other classes' distance."""
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(n_classes))

    def nearest_of_each_class(block: np.ndarray, start: int) -> np.ndarray:
        return np.minimum.reduceat(block, starts, axis=1)

    blocks = pairwise_distances_chunked(
        Z, points[order], reduce_func=nearest_of_each_class, working_memory=BLOCK_MEGABYTES, squared=True
    )
    return -NOMINAL_SHARPNESS * np.vstack(list(blocks))


class Projection:
    """Maps scaled rows, sparse or dense, to unit rows in their `width` leading singular directions.

    A narrow table also gains a constant column, so that a row's length survives as its angle. The constant fades
    as the table widens, just as the scaling's regard for length does.
    """

    def __init__(self, X: Matrix, width: int) -> None:
        self.constant = 1 - wideness(X.shape[1])
        self.basis = None
        if X.shape[1] > width and self.constant < 1:
            width = min(width, X.shape[0])
            self.basis = randomized_svd(X, width, n_iter=3, transpose=False, random_state=0)[2].T.copy()

    def __call__(self, X: Matrix) -> np.ndarray:
        Z = np.asarray(dense(X) if self.basis is None else X @ self.basis, dtype=float)
        return unit_rows(np.column_stack([Z, np.full(len(Z), self.constant)]) if self.constant else Z)
