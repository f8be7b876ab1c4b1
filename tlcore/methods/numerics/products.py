"""Products of rows with rows, dense or sparse."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import safe_sparse_dot

from tlcore.methods.numerics.domains import Matrix

# A sparse column with more than this share of its cells filled is quicker to multiply as a dense one.
_OFTEN_FILLED = 0.08


def multiplier(B: Matrix) -> Callable[[Matrix], np.ndarray]:
    """Maps A to A Bᵀ as a dense array. In sparse text, a few frequent words are most of the work, and go to BLAS."""
    if not sp.issparse(B):
        return lambda A: A @ B.T
    B = sp.csr_array(B)
    frequent = np.bincount(B.indices, minlength=B.shape[1]) > _OFTEN_FILLED * B.shape[0]
    filled, scarce = B[:, frequent].toarray().T, sp.csr_array(B[:, ~frequent].T)

    def multiply(A: Matrix) -> np.ndarray:
        A = sp.csr_array(A)
        product = A[:, frequent].toarray() @ filled
        product += safe_sparse_dot(A[:, ~frequent], scarce, dense_output=True)
        return product

    return multiply


def products(A: Matrix, B: Matrix) -> np.ndarray:
    """A Bᵀ as a dense array."""
    return multiplier(B)(A) if sp.issparse(A) else A @ B.T
