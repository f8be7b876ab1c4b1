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
    """Limited-memory BFGS with a weak Wolfe line search, and a preconditioner P that estimates the inverse Hessian."""

    def __init__(self, objective: Objective, point: Tensor) -> None:
        memory = int(np.clip(_HISTORY_CELLS // (2 * len(point)), _FEWEST_PAIRS, _MOST_PAIRS))
        # Row i of `changes` is the change of gradient that a step caused. Rows 2i and 2i + 1 of `pairs` hold that step,
        # and P times that change. `gram` holds the products of the pairs with the changes.
        self.changes, self.pairs = point.new_zeros(memory, len(point)), point.new_zeros(2 * memory, len(point))
        self.gram = np.zeros((2 * memory, memory))
        self.order: list[int] = []  # the rows of `changes`, oldest first
        self.preconditioner: Callable[[Tensor], Tensor] = torch.clone
        super().__init__(objective, point)

    def refresh(self) -> None:
        super().refresh()
        self._take_in(self.gradient)

    def restart(self, point: Tensor) -> None:
        self.order = []
        super().restart(point)

    def precondition(self, preconditioner: Callable[[Tensor], Tensor]) -> None:
        """From now on, P is this linear map. The history is kept."""
        self.preconditioner = preconditioner
        for row in self.order:
            self.pairs[2 * row + 1] = preconditioner(self.changes[row])
        self.gram = (self.changes @ self.pairs.T).T.cpu().numpy().astype(float)
        self._take_in(self.gradient)

    def _take_in(self, gradient: Tensor) -> None:
        self.conditioned, self.projected = self.preconditioner(gradient), self._products_with(gradient)

    def _products_with(self, vector: Tensor) -> np.ndarray:
        return (self.pairs @ vector).cpu().numpy().astype(float)

    def _direction(self) -> Tensor:
        """Minus the inverse Hessian's estimate times the gradient, in the compact form of Byrd et al. (1994).

        It equals the usual two-loop recursion, but works on the small matrix of the pairs' products.
        """
        if not self.order:
            return -self.conditioned / max(1.0, float(self.conditioned @ self.gradient)) ** 0.5
        order = np.array(self.order)
        steps, changes, by_changes = 2 * order, 2 * order + 1, self.gram[:, order]
        steps_by_changes, changes_by_changes = by_changes[steps], by_changes[changes]
        size = steps_by_changes[-1, -1] / changes_by_changes[-1, -1]  # of the first estimate, a multiple of P
        # dtrsv solves with the upper triangle alone, which pairs each step with its own and later changes.
        first = dtrsv(steps_by_changes, self.projected[steps])
        remainder = steps_by_changes.diagonal() * first + size * (changes_by_changes @ first - self.projected[changes])
        weights = np.zeros(len(self.gram))
        weights[steps], weights[changes] = dtrsv(steps_by_changes, remainder, trans=1), -size * first
        weights_on_device = self.point.new_tensor(weights)
        return torch.addmv(self.conditioned, self.pairs.T, weights_on_device, beta=-size, alpha=-1)

    def step(self) -> bool:
        direction = self._direction()
        slope = float(direction @ self.gradient)
        too_short, too_long, length = 0.0, math.inf, 1.0
        for _ in range(_MOST_TRIALS if slope < 0 else 0):
            point = torch.add(self.point, direction, alpha=length)
            value, gradient = self.objective(point)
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
        row = self.order.pop(0) if len(self.order) == len(self.changes) else len(self.order)
        self.order.append(row)
        conditioned = self.preconditioner(gradient)
        torch.mul(direction, length, out=self.pairs[2 * row])
        torch.sub(conditioned, self.conditioned, out=self.pairs[2 * row + 1])
        torch.sub(gradient, self.gradient, out=self.changes[row])
        projected = self._products_with(gradient)
        # The direction never needs a new step's products with older changes, only the new change's.
        self.gram[:, row] = projected - self.projected
        self.gram[2 * row, row] = curvature
        self.gram[2 * row + 1, row] = float(self.pairs[2 * row + 1] @ self.changes[row])
        self.gram[2 * row + 1] = self.gram[1::2, row]
        self.conditioned, self.projected = conditioned, projected
