"""TLDA's objective (Eq. 14 of the D-TLDA paper) and its exact gradient.

Activations are stored with one column a row of data, as in the paper.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tlcore.methods.autoencoders.interpolation import Grid
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.tensors import Rows

_BLOCK_ENTRIES = 2**19
_MOST_NODES = 400
_SUM_LENGTH = 2**15
_FLOOR = 1e-12
_through_sigmoid = torch.ops.aten.sigmoid_backward


class Weights(NamedTuple):
    """Views of one flat vector. V2 and V1 are the paper's untied W₂ᵀ and W₁ᵀ; V1's last row is its bias."""

    W1: Tensor  # m × k
    b1: Tensor  # k × 1
    W2: Tensor  # C × k
    b2: Tensor  # C × 1
    V2: Tensor  # k × C
    c2: Tensor  # k × 1
    V1: Tensor  # (k + 1) × m


class Autoencoder:
    """Calling it with a flat vector of weights gives the objective and its gradient.

    With two classes the reconstruction is a smooth function of the two label units, so it is
    evaluated on `grid` nodes and interpolated. With `grid` None, it is exact, in blocks of rows.
    """

    def __init__(
        self,
        data: Domains,
        width: int,
        factors: tuple[float, float, float, float],
        device: torch.device,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        (n, m), k, C = data.X.shape, width, data.n_classes
        self.shapes = [(m, k), (k, 1), (C, k), (C, 1), (k, C), (k, 1), (k + 1, m)]
        self.row_factor, self.alpha, self.beta, self.gamma = factors
        self.grid: tuple[int, int] | None = None
        self.X = Rows(data.X, device, dtype)
        self.Xt = Rows(data.X.T, device, dtype)
        self.squared_norm = float(self.X.values.square().sum())
        self.feature_means = np.asarray(data.X.sum(axis=0), dtype=float) / n
        tensor = self.X.values.new_tensor
        self.labels = tensor(np.ascontiguousarray(data.one_hot.T) / data.labelled.sum())
        self.label_weights = self.labels.sum(dim=0)
        sides = np.stack([data.source, data.target])
        self.means = tensor(sides / sides.sum(axis=1, keepdims=True)) if data.target.any() else None

    def unpack(self, flat: Tensor) -> Weights:
        parts = flat.split([rows * columns for rows, columns in self.shapes])
        return Weights(*(part.view(shape) for part, shape in zip(parts, self.shapes, strict=True)))

    def initial(self, rng: np.random.RandomState) -> Tensor:
        """Glorot weights and zero biases, but the output starts at each feature's mean."""
        flat = self.X.values.new_zeros(sum(map(math.prod, self.shapes)))
        w = self.unpack(flat)
        for matrix in (w.W1, w.W2, w.V2, w.V1[:-1]):
            bound = math.sqrt(6 / sum(matrix.shape))
            matrix.copy_(torch.from_numpy(rng.uniform(-bound, bound, matrix.shape)))
        w.V1[-1] = torch.from_numpy(self.feature_means).logit(1e-6)
        return flat

    def __call__(self, flat: Tensor) -> tuple[float, Tensor]:
        gradient = flat * (2 * self.gamma)
        # γ f₃, in pieces: one long single-precision sum is off by 1e-5.
        value = sum(float(a @ b) for a, b in zip(flat.split(_SUM_LENGTH), gradient.split(_SUM_LENGTH), strict=True)) / 2
        w, g = self.unpack(flat), self.unpack(gradient)
        Y, logits = self._encode(w)
        Z = logits.sigmoid()

        error, dZ = self._exact(w, g, Z) if self.grid is None else self._interpolated(w, g, Z, self.grid)
        value += self.row_factor * error  # f₀, Eq. 4
        d_logits = _through_sigmoid(dZ, Z)

        log_p = logits.log_softmax(dim=0)
        value -= self.alpha * float((self.labels * log_p).sum())  # α f₁, Eq. 8
        d_logits.add_(log_p.exp_().mul_(self.label_weights).sub_(self.labels), alpha=self.alpha)
        g.W2.addmm_(d_logits, Y.T)
        g.b2.add_(d_logits.sum(dim=1, keepdim=True))
        dY = w.W2.T @ d_logits

        if self.means is not None:
            divergence, d_means = _divergence((self.means @ Y.T).double().cpu().numpy())
            value += self.beta * divergence  # β f₂, Eq. 10
            dY.addmm_(dY.new_tensor(d_means.T), self.means, alpha=self.beta)

        dY = _through_sigmoid(dY, Y)
        g.W1.add_(self.Xt @ dY.T)
        g.b1.add_(dY.sum(dim=1, keepdim=True))
        return value, gradient

    def _encode(self, w: Weights) -> tuple[Tensor, Tensor]:
        Y = (self.X @ w.W1).T.contiguous().add_(w.b1).sigmoid_()
        return Y, torch.addmm(w.b2, w.W2, Y)

    def _decode(self, w: Weights, Z: Tensor) -> tuple[Tensor, Tensor]:
        """ŷ with a row of ones below it, and x̂."""
        hidden = torch.cat([torch.addmm(w.c2, w.V2, Z).sigmoid_(), torch.ones_like(Z[:1])])
        return hidden, (w.V1.T @ hidden).sigmoid_()

    def _decode_back(self, w: Weights, g: Weights, Z: Tensor, hidden: Tensor, d_logits: Tensor) -> Tensor:
        """Add the decoder's gradients to `g`, from half the error's slope in the output's logits."""
        factor = 2 * self.row_factor
        g.V1.addmm_(hidden, d_logits.T, alpha=factor)
        d_hidden = _through_sigmoid(w.V1[:-1] @ d_logits, hidden[:-1]).mul_(factor)
        g.V2.addmm_(d_hidden, Z.T)
        g.c2.add_(d_hidden.sum(dim=1, keepdim=True))
        return w.V2.T @ d_hidden

    def _exact(self, w: Weights, g: Weights, Z: Tensor) -> tuple[float, Tensor]:
        n, m = self.X.shape
        error, dZ, step = 0.0, torch.empty_like(Z), max(32, _BLOCK_ENTRIES // m)
        for rows in (slice(start, start + step) for start in range(0, n, step)):
            hidden, output = self._decode(w, Z[:, rows])
            residual = output - self.X[rows].T
            error += float(residual.square().sum())
            dZ[:, rows] = self._decode_back(w, g, Z[:, rows], hidden, _through_sigmoid(residual, output))
        return error, dZ

    def _row_errors(self, grid: Grid, output: Tensor) -> tuple[Tensor, Tensor]:
        """‖x̂ − x‖² − ‖x‖² of each row, and its gradient in z."""
        at_nodes = (self.X @ output).T.contiguous().mul_(-2).add_(output.square().sum(dim=0)[:, None])
        return grid.interpolate(at_nodes)

    def _interpolated(self, w: Weights, g: Weights, Z: Tensor, shape: tuple[int, int]) -> tuple[float, Tensor]:
        grid = Grid(Z, shape)
        hidden, output = self._decode(w, grid.nodes)
        errors, dZ = self._row_errors(grid, output)
        L = grid.weights().neg_()
        residual = (self.Xt @ L.T).addcmul_(output, L.sum(dim=1), value=-1)
        self._decode_back(w, g, grid.nodes, hidden, _through_sigmoid(residual, output))
        return self.squared_norm + float(errors.sum()), dZ.mul_(self.row_factor)

    def refine(self, flat: Tensor, tolerance: float) -> bool:
        """Add nodes until one more on either side moves the rows' errors by under `tolerance` in all.

        Falls back to the exact path when that is no dearer. Returns whether anything changed.
        """
        if self.grid is None:
            return False
        before, w = self.grid, self.unpack(flat)
        Z = self._encode(w)[1].sigmoid()

        def errors(shape: tuple[int, int]) -> Tensor:
            grid = Grid(Z, shape)
            return self._row_errors(grid, self._decode(w, grid.nodes)[1])[0]

        n, m = self.X.shape
        while math.prod(self.grid) <= min(_MOST_NODES, n * m / (2 * (n + m))):
            (along, across), current = self.grid, errors(self.grid)
            if self.row_factor * float((errors((along + 1, across + 1)) - current).abs().sum()) <= tolerance:
                return self.grid != before
            finer = [(along + 1, across), (along, across + 1)]
            self.grid = max(finer, key=lambda shape: float((errors(shape) - current).abs().sum()))
        self.grid = None
        return True


def _divergence(means: np.ndarray) -> tuple[float, np.ndarray]:
    """The symmetric relative entropy of the two domains' mean embeddings (2 × k), and its gradient."""
    means = means + _FLOOR
    totals = means.sum(axis=1, keepdims=True)
    P = means / totals  # Eq. 11
    log_ratio = np.log(P / P[::-1])
    dP = log_ratio + 1 - P[::-1] / P
    return float((P * log_ratio).sum()), (dP - (dP * P).sum(axis=1, keepdims=True)) / totals


def pretrain(model: Autoencoder, flat: Tensor, steps: int, rng: np.random.RandomState) -> None:
    """Stacked pre-training, in place: the outer layers as one autoencoder, then the inner ones."""
    free = flat.clone().requires_grad_()
    for outer in (True, False):
        optimiser = torch.optim.Adam([free], lr=0.01)
        for _ in range(steps):
            w, x = model.unpack(free), model.X[rng.randint(model.X.shape[0], size=64)]
            y = (x @ w.W1 + w.b1.T).sigmoid()
            if outer:
                residual = (y @ w.V1[:-1] + w.V1[-1]).sigmoid() - x
            else:
                y = y.detach().T
                residual = (w.V2 @ (w.W2 @ y + w.b2).sigmoid() + w.c2).sigmoid() - y
            optimiser.zero_grad()
            residual.square().sum().backward()
            optimiser.step()
    flat.copy_(free.detach())
