"""Devices, and the matrix products that dominate the torch methods' time."""

import copy

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn import functional

from tlcore.methods.numerics.domains import Matrix

_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
# With fewer filled cells than this, a sparse product with a batch beats a dense one.
_SPARSE_BATCH_SHARE = 0.03


def check_device(name: str) -> torch.device:
    """The torch device `name`, or a ValueError if this machine lacks it."""
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"The device {name!r} is not available here; use device='cpu'. ({error})") from None


def times_transposed(A: Tensor, B: Tensor) -> Tensor:
    """A Bᵀ, without gradients. On AMD processors, oneDNN's kernel is twice as fast as torch's BLAS."""
    if _ONEDNN and A.is_cpu and A.dtype == torch.float32:
        return torch.ops.mkldnn._linear_pointwise(A.contiguous(), B, None, "none", [], "")
    return A @ B.T


class Rows:
    """A dense or sparse matrix on a device. Sparse data is only ever made dense a block at a time."""

    def __init__(self, X: Matrix, device: torch.device, dtype: torch.dtype | None) -> None:
        self.shape = X.shape
        self.device, self.dtype = device, dtype
        self.sparse = sp.csr_array(X) if sp.issparse(X) else None
        if self.sparse is None:
            self.values = torch.as_tensor(np.require(X, requirements="W"), dtype=dtype, device=device)
        else:
            self.values = torch.tensor(self.sparse.data, dtype=dtype, device=device)
            self.indices = torch.tensor(self.sparse.indices, device=device)
            self.starts = torch.tensor(self.sparse.indptr[:-1], device=device)

    def __matmul__(self, W: Tensor) -> Tensor:
        if self.sparse is None:
            return self.transposed_product(W).T
        # A weighted sum of rows of W is a CSR product, and torch's fastest one for narrow W.
        return functional.embedding_bag(
            self.indices, W.contiguous(), self.starts, mode="sum", per_sample_weights=self.values
        )

    def transposed_product(self, W: Tensor) -> Tensor:
        """(X W)ᵀ, laid out by rows."""
        # With a narrow W, BLAS is several times faster at this product than at X W itself.
        return W.T @ self.values.T if self.sparse is None else (self @ W).T.contiguous()

    def transposed_rows(self, start: int, stop: int) -> Tensor:
        """A dense block with one column for each of these rows."""
        if self.sparse is None:
            return self.values[start:stop].T
        return torch.as_tensor(self.sparse[start:stop].toarray(order="F").T, dtype=self.dtype, device=self.device)

    def squared(self) -> "Rows":
        """The matrix of squared cells, for use in products."""
        result = copy.copy(self)
        result.values = self.values.square()
        return result

    def batch(self, rows: np.ndarray) -> "Tensor | Rows":
        """These rows as a network's input: still sparse if very few cells are filled, and otherwise dense."""
        if self.sparse is not None and self.sparse.nnz < _SPARSE_BATCH_SHARE * self.shape[0] * self.shape[1]:
            return Rows(self.sparse[rows], self.device, self.dtype)
        return self[rows]

    def __getitem__(self, rows: slice | np.ndarray) -> Tensor:
        if self.sparse is None:
            if isinstance(rows, slice):
                return self.values[rows]
            return self.values.index_select(0, torch.as_tensor(rows, device=self.device))
        return torch.as_tensor(self.sparse[rows].toarray(), dtype=self.dtype, device=self.device)
