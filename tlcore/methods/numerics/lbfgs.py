"""Full-batch minimisers that take one step at a time.

SciPy's and torch's L-BFGS spend longer on a step than the autoencoder spends on a gradient. This
one keeps its history in a single matrix, and reads it twice a step.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

Objective = Callable[[Tensor], tuple[float, Tensor]]


class Descent:
    """Plain gradient descent with a fixed step size."""

    def __init__(self, objective: Objective, point: Tensor, rate: float = 1.0) -> None:
        self.objective, self.point, self.rate = objective, point, rate
        self.refresh()

    def refresh(self) -> None:
        """Evaluate the objective at the current point."""
        self.value, self.gradient = self.objective(self.point)

    def step(self) -> bool:
        """Move once. False if no progress is possible."""
        self.point = self.point - self.rate * self.gradient
        self.refresh()
        return True


class LBFGS(Descent):
    """Limited-memory BFGS with a weak Wolfe line search."""

    def __init__(self, objective: Objective, point: Tensor, memory: int = 6) -> None:
        # Rows 2i and 2i + 1 hold a step and the change of gradient that it caused.
        self.pairs = point.new_zeros(2 * memory, len(point))
        self.gram = np.zeros((2 * memory, 2 * memory))
        self.order: list[int] = []
        super().__init__(objective, point)

    def refresh(self) -> None:
        super().refresh()
        self.projected = (self.pairs @ self.gradient).double().cpu().numpy()

    def _direction(self) -> Tensor:
        """The two-loop recursion, on the coefficients of the direction in the stored pairs."""
        if not self.order:
            return -self.gradient / max(1.0, float(self.gradient.norm()))
        gram, weights, first = self.gram, np.zeros(len(self.gram)), {}
        for s in reversed(self.order):
            first[s] = (self.projected[s] + gram[s] @ weights) / gram[s, s + 1]
            weights[s + 1] -= first[s]
        last = self.order[-1]
        scale = gram[last, last + 1] / gram[last + 1, last + 1]
        weights *= scale
        for s in self.order:
            weights[s] += first[s] - (scale * self.projected[s + 1] + gram[s + 1] @ weights) / gram[s, s + 1]
        return torch.addmv(self.gradient, self.pairs.T, self.point.new_tensor(weights), beta=-scale, alpha=-1)

    def step(self) -> bool:
        direction = self._direction()
        slope = float(direction @ self.gradient)
        low, high, length = 0.0, math.inf, 1.0
        for _ in range(15 if slope < 0 else 0):
            point = torch.add(self.point, direction, alpha=length)
            value, gradient = self.objective(point)
            if not value <= self.value + 1e-4 * length * slope:
                high = length
            elif (new_slope := float(direction @ gradient)) < 0.9 * slope:
                low = length
            else:
                self._remember(direction, length, gradient, length * (new_slope - slope))
                self.point, self.value, self.gradient = point, value, gradient
                return True
            length = 4 * length if high == math.inf else low + (high - low) / 3
        # A failed search may be the history's fault: forget it and try once more.
        had_history, self.order = bool(self.order), []
        return had_history and self.step()

    def _remember(self, direction: Tensor, length: float, gradient: Tensor, curvature: float) -> None:
        s = self.order.pop(0) if 2 * len(self.order) == len(self.pairs) else 2 * len(self.order)
        self.order.append(s)
        torch.mul(direction, length, out=self.pairs[s])
        change = torch.sub(gradient, self.gradient, out=self.pairs[s + 1])
        projected = (self.pairs @ gradient).double().cpu().numpy()
        # The recursion never needs a new step's products with older rows, only the new change's.
        self.gram[s, :] = self.gram[:, s] = 0
        self.gram[s + 1, :] = self.gram[:, s + 1] = projected - self.projected
        self.gram[s, s + 1] = self.gram[s + 1, s] = curvature
        self.gram[s + 1, s + 1] = float(change @ change)
        self.projected = projected
