"""The reconstruction error of sparse text, without computing every word's output for every row.

The error is Σx² − 2 Σ x x̂ + Σx̂². The middle sum needs x̂ at the filled cells alone. In the last, nearly all words are
rare, and their outputs barely move from row to row, so a Taylor series around the mean row gives them. The few others
are computed in full.
"""

import copy

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from tlcore.methods.numerics.tensors import Rows

# Full outputs are computed in blocks of about this many cells, which stay in the processor's cache.
_BLOCK_CELLS = 2**18
# The series' error is measured on about this many rows.
_MEASURED_ROWS = 256
# A refinement leaves this share of the error that is allowed, so that the next is not due at once.
_HEADROOM = 0.5


def _series(V: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each word's Σx̂² to second order, and half the gradients of their sum in V and in `hidden`.

    With f = σ², a word's sum is n [f(a) + f″(a) s / 2], where its logit has the mean a and the variance s.
    """
    n, mean = hidden.shape[1], hidden.mean(dim=1)
    centred = hidden - mean[:, None]
    covariance_times_V = (centred @ centred.T / n) @ V
    output, variance = (mean @ V).sigmoid_(), (V * covariance_times_V).sum(dim=0)
    first = 2 * output.square() * (1 - output)  # the derivatives of f
    second = first * (2 - 3 * output)
    third = first * (4 - 15 * output + 12 * output.square())
    by_mean, by_variance = (first + third * variance / 2) / 2, second / 4  # of half the bracket
    d_V = n * (torch.outer(mean, by_mean) + 2 * by_variance * covariance_times_V)
    d_hidden = (V @ by_mean)[:, None] + 2 * ((V * by_variance) @ V.T) @ centred
    return n * (output.square() + second * variance / 2), d_V, d_hidden


def _in_full(V: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """What `_series` gives, exactly."""
    sums, d_V, d_hidden = V.new_zeros(V.shape[1]), torch.zeros_like(V), []
    for block in hidden.split(max(1, _BLOCK_CELLS // max(1, V.shape[1])), dim=1):
        output = (block.T @ V).sigmoid_()
        squares = output.square()
        sums += squares.sum(dim=0)
        d_logits = squares.addcmul_(squares, output, value=-1)
        d_V.addmm_(block, d_logits)
        d_hidden.append(V @ d_logits.T)
    return sums, d_V, torch.cat(d_hidden, dim=1)


class RareWords:
    """Calling it gives Σx̂² − 2 Σ x x̂, and half its gradients in the output layer's weights and in its input.

    The weights V are (k + 1) × m, and the input `hidden` is (k + 1) × n. `full` marks the words computed in full.
    """

    def __init__(self, X: Rows) -> None:
        assert X.sparse is not None
        self.X, self.full = X, X.values.new_zeros(X.shape[1], dtype=torch.bool)
        self.cell_rows = torch.as_tensor(np.repeat(np.arange(X.shape[0]), np.diff(X.sparse.indptr)), device=X.device)
        # The transposed matrix holds the same cells in another order, found by transposing their numbers.
        numbers = sp.csr_array((np.arange(X.sparse.nnz), X.sparse.indices, X.sparse.indptr), X.shape).T.tocsr()
        self.Xt = Rows(numbers, X.device, torch.int64)

    def __call__(self, V: Tensor, hidden: Tensor) -> tuple[float, Tensor, Tensor]:
        by_word, by_row = V.T.contiguous(), hidden.T.contiguous()
        pairs = by_word.index_select(0, self.X.indices).mul_(by_row.index_select(0, self.cell_rows))
        output = (pairs @ pairs.new_ones(len(V))).sigmoid_()
        products = self.X.values * output
        slopes, transposed_slopes = copy.copy(self.X), copy.copy(self.Xt)
        slopes.values = products * (output - 1)
        transposed_slopes.values = slopes.values.index_select(0, self.Xt.values)
        error, d_V, d_hidden = -2 * float(products.sum()), (transposed_slopes @ by_row).T, (slopes @ by_word).T

        for words, squares in ((self.full, _in_full), (~self.full, _series)):
            columns = words.nonzero()[:, 0]
            sums, by_V, by_hidden = squares(by_word.index_select(0, columns).T, hidden)
            error += float(sums.sum())
            d_V.T.index_add_(0, columns, by_V.T.contiguous())
            d_hidden += by_hidden
        return error, d_V, d_hidden

    def errors(self, V: Tensor, hidden: Tensor) -> Tensor:
        """How far the series is off for each word that it is used for, judged from a sample of the rows."""
        sample = hidden[:, :: max(1, hidden.shape[1] // _MEASURED_ROWS)]
        exact = sum((block.T @ V).sigmoid_().square_().sum(dim=0) for block in sample.split(16, dim=1))
        return (exact - _series(V, sample)[0]).abs() * ~self.full * (hidden.shape[1] / sample.shape[1])

    def refine(self, V: Tensor, hidden: Tensor, tolerance: float) -> None:
        """Compute the words with the largest errors in full, until the rest are within `tolerance` together."""
        rising, words = self.errors(V, hidden).sort()
        self.full[words[rising.cumsum(dim=0) > _HEADROOM * tolerance]] = True
