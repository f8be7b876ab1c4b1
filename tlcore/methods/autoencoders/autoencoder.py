"""TLDA's objective (Eq. 14 of the D-TLDA paper) and its exact gradient.

Activations are stored with one column a row of data, as in the paper. There are n rows, m features, C classes,
and k units in the embedding.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from tlcore.methods.autoencoders.interpolation import Grid
from tlcore.methods.autoencoders.rare_words import RareWords
from tlcore.methods.numerics.columns import dense
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.tensors import Rows

# The exact reconstruction is computed in blocks of about this many cells, which stay in the processor's cache.
_BLOCK_CELLS = 2**17
_FEWEST_BLOCK_ROWS = 16
# With up to this many features, the exact reconstruction of dense rows costs less than the smallest grid.
_NARROW = 64
# The grid starts with these many nodes along and across the rows' codes, and is given up beyond the most.
_FIRST_GRID = (4, 2)
_MOST_NODES = 1000
# Each refinement multiplies the nodes on one side by this.
_GROWTH = 1.25
# The shortcut for rare words pays with more columns than this, of which a smaller share than this is filled.
_FEWEST_WORDS, _FILLED_BY_TEXT = 1000, 0.05
# One long single-precision sum is off by 1e-5, so squares are summed in pieces of this length.
_SUM_LENGTH = 2**16
# Added to the mean embeddings, or the line search could meet log 0.
_FLOOR = 1e-12
_through_sigmoid = torch.ops.aten.sigmoid_backward.default


class Weights(NamedTuple):
    """Views of one flat vector. V2 and V1 are the paper's untied W₂ᵀ and W₁ᵀ; V1's last row is its bias."""

    W1: Tensor  # m × k
    b1: Tensor  # k × 1
    W2: Tensor  # C × k
    b2: Tensor  # C × 1
    V2: Tensor  # k × C
    c2: Tensor  # k × 1
    V1: Tensor  # (k + 1) × m


class Terms(NamedTuple):
    """The four terms of Eq. 14, each times its factor, so that they add up to the objective."""

    reconstruction: float
    label_loss: float
    divergence: float
    weight_penalty: float


class Autoencoder:
    """Calling it with a flat vector of weights gives the objective and its gradient, and sets `terms`.

    `factors` weigh the four terms: the factor of each row's error, α, β and γ. With two classes the reconstruction
    is a smooth function of the two label units. If `interpolate` allows it, that function is evaluated on `grid`
    nodes and interpolated. With more classes of sparse text, `rare_words` is the shortcut. While both are None, the
    reconstruction is exact.
    """

    def __init__(
        self,
        data: Domains,
        width: int,
        factors: tuple[float, float, float, float],
        device: torch.device,
        dtype: torch.dtype = torch.float32,
        *,
        interpolate: bool = False,
    ) -> None:
        (n, m), k, C = data.X.shape, width, data.n_classes
        self.shapes = [(m, k), (k, 1), (C, k), (C, 1), (k, C), (k, 1), (k + 1, m)]
        self.sizes = [math.prod(shape) for shape in self.shapes]
        self.row_factor, self.alpha, self.beta, self.gamma = factors
        self.grid: tuple[int, int] | None = _FIRST_GRID if interpolate and C == 2 and m > _NARROW else None
        # Dense rows are stored by columns, the layout in which the decoder's output is compared with them.
        X = data.X if sp.issparse(data.X) and m > _NARROW else np.asfortranarray(dense(data.X))
        self.X, self.Xt = Rows(X, device, dtype), Rows(X.T, device, dtype)
        is_text = sp.issparse(data.X) and m > _FEWEST_WORDS and data.X.nnz < _FILLED_BY_TEXT * n * m
        self.rare_words = RareWords(self.X) if interpolate and C > 2 and is_text else None
        self.squared_norm = float(self.X.values.square().sum())
        self.feature_means = np.asarray(X.sum(axis=0), dtype=float) / n
        tensor = self.X.values.new_tensor
        self.labels = tensor(np.ascontiguousarray(data.one_hot.T) / data.labelled.sum())
        self.label_weights = self.labels.sum(dim=0)
        sides = np.stack([data.source, data.target])
        self.means = tensor(sides / sides.sum(axis=1, keepdims=True)) if data.target.any() else None

    def unpack(self, flat: Tensor) -> Weights:
        parts = flat.split_with_sizes(self.sizes)
        return Weights(*(part.view(shape) for part, shape in zip(parts, self.shapes, strict=True)))

    def __call__(self, flat: Tensor) -> tuple[float, Tensor]:
        gradient = flat * (2 * self.gamma)
        w, g = self.unpack(flat), self.unpack(gradient)
        squares = _squared_length(flat)  # f₃
        Y, logits = self.encode(w)
        Z = logits.sigmoid()

        error, dZ = self._reconstruction(w, g, Z)  # f₀, Eq. 4
        d_logits = _through_sigmoid(dZ, Z)

        log_p = logits.log_softmax(dim=0)
        label_loss = -float(self.labels.view(-1) @ log_p.view(-1))  # f₁, Eq. 8
        probabilities = log_p.exp_()
        d_logits.addcmul_(probabilities, self.label_weights, value=self.alpha).sub_(self.labels, alpha=self.alpha)
        g.W2.addmm_(d_logits, Y.T)
        g.b2.add_(d_logits.sum(dim=1, keepdim=True))
        dY = w.W2.T @ d_logits

        divergence = 0.0
        if self.means is not None:
            divergence, d_means = _divergence((self.means @ Y.T).cpu().numpy().astype(float))  # f₂, Eq. 10
            dY.addmm_(dY.new_tensor(d_means.T), self.means, alpha=self.beta)

        dY = _through_sigmoid(dY, Y)
        g.W1.add_(self.Xt @ dY.T)
        g.b1.add_(dY.sum(dim=1, keepdim=True))
        self.terms = Terms(
            self.row_factor * error, self.alpha * label_loss, self.beta * divergence, self.gamma * squares
        )
        return sum(self.terms), gradient

    def encode(self, w: Weights) -> tuple[Tensor, Tensor]:
        """The embedding y, and the logits of the label layer z."""
        Y = self.X.transposed_product(w.W1).add_(w.b1).sigmoid_()
        return Y, torch.addmm(w.b2, w.W2, Y)

    def hidden(self, w: Weights, Z: Tensor) -> Tensor:
        """ŷ, with a row of ones below it."""
        return with_ones(torch.addmm(w.c2, w.V2, Z).sigmoid_())

    def decode(self, w: Weights, Z: Tensor) -> tuple[Tensor, Tensor]:
        """`hidden`, and x̂."""
        hidden = self.hidden(w, Z)
        return hidden, (w.V1.T @ hidden).sigmoid_()

    def _decode_back(self, w: Weights, g: Weights, Z: Tensor, hidden: Tensor, d_logits: Tensor) -> Tensor:
        """Add the decoder's gradients to `g`, from half the error's slope in the output's logits."""
        g.V1.addmm_(hidden, d_logits.T, alpha=2 * self.row_factor)
        return self._hidden_back(w, g, Z, hidden, w.V1[:-1] @ d_logits)

    def _hidden_back(self, w: Weights, g: Weights, Z: Tensor, hidden: Tensor, slope: Tensor) -> Tensor:
        """The same below the output layer, from half the error's slope in ŷ."""
        d_hidden = _through_sigmoid(slope, hidden[:-1]).mul_(2 * self.row_factor)
        g.V2.addmm_(d_hidden, Z.T)
        g.c2.add_(d_hidden.sum(dim=1, keepdim=True))
        return w.V2.T @ d_hidden

    def _reconstruction(self, w: Weights, g: Weights, Z: Tensor) -> tuple[float, Tensor]:
        if self.rare_words is not None:
            hidden = self.hidden(w, Z)
            error, d_weights, d_hidden = self.rare_words(w.V1, hidden)
            g.V1.add_(d_weights, alpha=2 * self.row_factor)
            return self.squared_norm + error, self._hidden_back(w, g, Z, hidden, d_hidden[:-1])
        return self._exact(w, g, Z) if self.grid is None else self._interpolated(w, g, Z, self.grid)

    def _exact(self, w: Weights, g: Weights, Z: Tensor) -> tuple[float, Tensor]:
        """Σ‖x̂ − x‖², and the gradient in z of that sum times the row factor."""
        n, m = self.X.shape
        step = max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // m)
        error, slopes = 0.0, []
        for start in range(0, n, step):
            codes = Z[:, start : start + step]
            hidden, output = self.decode(w, codes)
            residual = output - self.X.transposed_rows(start, start + step)
            error += _squared_length(residual.flatten())
            slopes.append(self._decode_back(w, g, codes, hidden, _through_sigmoid(residual, output)))
        return error, slopes[0] if len(slopes) == 1 else torch.cat(slopes, dim=1)

    def _row_errors(self, grid: Grid, output: Tensor) -> tuple[Tensor, Tensor]:
        """‖x̂ − x‖² − ‖x‖² of each row, and its gradient in z."""
        products = self.X.transposed_product(output)
        squared_outputs = output.square().sum(dim=0)
        return grid.interpolate(torch.add(squared_outputs[:, None], products, alpha=-2))

    def _interpolated(self, w: Weights, g: Weights, Z: Tensor, shape: tuple[int, int]) -> tuple[float, Tensor]:
        """What `_exact` gives, from the decoder's output at the grid's nodes alone."""
        grid = Grid(Z, shape)
        hidden, output = self.decode(w, grid.nodes)
        errors, dZ = self._row_errors(grid, output)
        # A node's residual sums its output less each row, weighted by the node's share in that row.
        negative_shares = grid.weights().neg_()
        residual = (self.Xt @ negative_shares.T).addcmul_(output, negative_shares.sum(dim=1), value=-1)
        self._decode_back(w, g, grid.nodes, hidden, _through_sigmoid(residual, output))
        return self.squared_norm + float(errors.sum()), dZ.mul_(self.row_factor)

    def _errors_on(self, shape: tuple[int, int], w: Weights, Z: Tensor) -> Tensor:
        grid = Grid(Z, shape)
        return self._row_errors(grid, self.decode(w, grid.nodes)[1])[0]

    def _gap(self, first: Tensor, second: Tensor) -> float:
        """How far two sets of the rows' errors differ in all, on the objective's scale."""
        return self.row_factor * float((first - second).abs().sum())

    @property
    def exact(self) -> bool:
        return self.grid is None and self.rare_words is None

    def shortcut_error(self, flat: Tensor) -> float:
        """How far the shortcut moves the objective. For a grid, how far one more node on either side would."""
        w = self.unpack(flat)
        Z = self.encode(w)[1].sigmoid()
        if self.rare_words is not None:
            return self.row_factor * float(self.rare_words.errors(w.V1, self.hidden(w, Z)).sum())
        if self.grid is None:
            return 0.0
        along, across = self.grid
        return self._gap(self._errors_on(self.grid, w, Z), self._errors_on((along + 1, across + 1), w, Z))

    def reinforce(self, flat: Tensor, tolerance: float) -> None:
        """Strengthen the shortcut after it has failed at `flat`, a point that the solver then leaves."""
        if self.grid is None:
            self.refine(flat, tolerance)
        else:
            self.grid = (self.grid[0] + 1, self.grid[1] + 1)

    def refine(self, flat: Tensor, tolerance: float) -> None:
        """Make `shortcut_error` at most `tolerance`. A grid is given up once it saves nothing."""
        w, (n, m) = self.unpack(flat), self.X.shape
        Z = self.encode(w)[1].sigmoid()
        if self.rare_words is not None:
            self.rare_words.refine(w.V1, self.hidden(w, Z), tolerance / self.row_factor)
        break_even = n * m / (2 * (n + m))  # the number of nodes at which the grid costs as much as the exact path
        while self.grid is not None:
            (along, across), current = self.grid, self._errors_on(self.grid, w, Z)
            finer = [(math.ceil(_GROWTH * along), across), (along, math.ceil(_GROWTH * across))]
            self.grid = max(finer, key=lambda shape: self._gap(self._errors_on(shape, w, Z), current))
            if math.prod(self.grid) > min(_MOST_NODES, break_even):
                self.grid = None
            if self.shortcut_error(flat) <= tolerance:
                break


def with_ones(inputs: Tensor) -> Tensor:
    """A layer's inputs with a row of ones below them, which its biases multiply."""
    return torch.cat([inputs, torch.ones_like(inputs[:1])])


def _squared_length(vector: Tensor) -> float:
    pieces = (vector,) if len(vector) <= _SUM_LENGTH else vector.split(_SUM_LENGTH)
    return sum(float(piece @ piece) for piece in pieces)


def _divergence(means: np.ndarray) -> tuple[float, np.ndarray]:
    """The symmetric relative entropy of the two domains' mean embeddings (2 × k), and its gradient."""
    means = means + _FLOOR
    totals = means.sum(axis=1, keepdims=True)
    P = means / totals  # Eq. 11
    ratio = P / P[::-1]  # each domain's shares over the other's
    log_ratio = np.log(ratio)
    dP = log_ratio + 1 - 1 / ratio
    through_normalisation = (dP * P).sum(axis=1, keepdims=True)
    return float((P * log_ratio).sum()), (dP - through_normalisation) / totals
