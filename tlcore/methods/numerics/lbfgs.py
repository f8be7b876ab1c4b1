"""Full-batch minimisers that take one step at a time.

SciPy's and torch's L-BFGS spend longer on a step than the autoencoder spends on a gradient, and neither takes a
preconditioner. This one keeps its history in a single matrix, and reads it twice a step.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy.linalg.blas import dtrsv
from torch import Tensor

#: Maps a point to the value and the gradient there. The gradient must be a new tensor.
Objective = Callable[[Tensor], tuple[float, Tensor]]

# The usual constants of the Wolfe conditions (Nocedal and Wright, Numerical Optimization, section 3.1).
_SUFFICIENT_DECREASE = 1e-4
_SUFFICIENT_FLATTENING = 0.9
# A line search gives up after this many trials, when its step has shrunk to the size of rounding errors.
_MOST_TRIALS = 15
# A longer history saves steps, and costs little while it fits in the processor's cache.
_HISTORY_CELLS = 2**18
_FEWEST_PAIRS, _MOST_PAIRS = 6, 20


class Descent:
    """Plain gradient descent with a fixed step size."""

    def __init__(self, objective: Objective, point: Tensor, rate: float = 1.0) -> None:
        self.objective, self.point, self.rate = objective, point, rate
        self.refresh()

    def refresh(self) -> None:
        """Evaluate the objective at the current point."""
        self.value, self.gradient = self.objective(self.point)

    def restart(self, point: Tensor) -> None:
        """Go to `point`, and forget the steps so far."""
        self.point = point
        self.refresh()

    def step(self) -> bool:
        """Move once. False if no progress is possible."""
        self.point = self.point - self.rate * self.gradient
        self.refresh()
        return True


class LBFGS(Descent):
    """Limited-memory BFGS with a weak Wolfe line search and a diagonal preconditioner.

    It searches over φ, where the point is θ = `scale` · φ. `gradient` and the history are in φ's units.
    """

    def __init__(self, objective: Objective, point: Tensor) -> None:
        memory = int(np.clip(_HISTORY_CELLS // (2 * len(point)), _FEWEST_PAIRS, _MOST_PAIRS))
        # Rows 2i and 2i + 1 hold a step and the change of gradient that it caused.
        self.pairs = point.new_zeros(2 * memory, len(point))
        self.gram = np.zeros((2 * memory, 2 * memory))
        self.order: list[int] = []  # the steps' rows, oldest first
        self.scale = torch.ones_like(point)
        super().__init__(objective, point)

    def refresh(self) -> None:
        super().refresh()
        self.gradient *= self.scale
        self.projected = self._products_with(self.gradient)

    def restart(self, point: Tensor) -> None:
        self.order = []
        super().restart(point)

    def precondition(self, curvature: Tensor) -> None:
        """Change units, so that each coordinate's estimated `curvature` becomes one. The history is kept."""
        scale = curvature.rsqrt()
        ratio, self.scale = scale / self.scale, scale
        self.gradient *= ratio
        if self.order:
            self.pairs[0::2] /= ratio
            self.pairs[1::2] *= ratio
            self.gram = self._products_with(self.pairs.T)
            self.projected = self._products_with(self.gradient)

    def _products_with(self, vectors: Tensor) -> np.ndarray:
        return (self.pairs @ vectors).cpu().numpy().astype(float)

    def _direction(self) -> Tensor:
        """Minus the inverse Hessian's estimate times the gradient, in the compact form of Byrd et al. (1994).

        It equals the usual two-loop recursion, but works on the small matrix of the pairs' products.
        """
        if not self.order:
            return -self.gradient / max(1.0, float(self.gradient.norm()))
        steps = np.array(self.order)
        changes = steps + 1
        by_changes = self.gram[:, changes]
        steps_by_changes, changes_by_changes = by_changes[steps], by_changes[changes]
        size = steps_by_changes[-1, -1] / changes_by_changes[-1, -1]  # of the first estimate, a multiple of I
        # dtrsv solves with the upper triangle alone, which pairs each step with its own and later changes.
        first = dtrsv(steps_by_changes, self.projected[steps])
        remainder = steps_by_changes.diagonal() * first + size * (changes_by_changes @ first - self.projected[changes])
        weights = np.zeros(len(self.gram))
        weights[steps], weights[changes] = dtrsv(steps_by_changes, remainder, trans=1), -size * first
        weights_on_device = self.point.new_tensor(weights)
        return torch.addmv(self.gradient, self.pairs.T, weights_on_device, beta=-size, alpha=-1)

    def step(self) -> bool:
        direction = self._direction()
        slope = float(direction @ self.gradient)
        too_short, too_long, length = 0.0, math.inf, 1.0
        for _ in range(_MOST_TRIALS if slope < 0 else 0):
            point = torch.addcmul(self.point, self.scale, direction, value=length)
            value, gradient = self.objective(point)
            gradient *= self.scale
            if not value <= self.value + _SUFFICIENT_DECREASE * length * slope:
                too_long = length
            elif (new_slope := float(direction @ gradient)) < _SUFFICIENT_FLATTENING * slope:
                too_short = length
            else:
                self._remember(direction, length, gradient, length * (new_slope - slope))
                self.point, self.value, self.gradient = point, value, gradient
                return True
            length = 4 * length if too_long == math.inf else too_short + (too_long - too_short) / 3
        # A failed search may be the history's fault: forget it and try once more.
        had_history, self.order = bool(self.order), []
        return had_history and self.step()

    def _remember(self, direction: Tensor, length: float, gradient: Tensor, curvature: float) -> None:
        s = self.order.pop(0) if 2 * len(self.order) == len(self.pairs) else 2 * len(self.order)
        self.order.append(s)
        torch.mul(direction, length, out=self.pairs[s])
        change = torch.sub(gradient, self.gradient, out=self.pairs[s + 1])
        projected = self._products_with(gradient)
        # The direction never needs a new step's products with older rows, only the new change's.
        self.gram[s, :] = self.gram[:, s] = 0
        self.gram[s + 1, :] = self.gram[:, s + 1] = projected - self.projected
        self.gram[s, s + 1] = self.gram[s + 1, s] = curvature
        self.gram[s + 1, s + 1] = float(change @ change)
        self.projected = projected
