"""Interpolate a smooth function of points in the plane from a small Chebyshev grid."""

import math
from functools import cache

import numpy as np
import torch
from numpy.polynomial import chebyshev
from torch import Tensor

# A thinner box would turn rounding errors into slopes.
_LEAST_HALF_WIDTH = 0.02


@cache
def _basis(size: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Maps the values T_0(t), T_1(t), … to the weight of each node, then to each weight's slope."""
    coefficients = np.linalg.inv(chebyshev.chebvander(chebyshev.chebpts1(size), size - 1))
    slopes = np.pad(chebyshev.chebder(coefficients), ((0, 1), (0, 0)))
    return torch.tensor(np.vstack([coefficients.T, slopes.T]), dtype=dtype, device=device)


@cache
def _unit_nodes(shape: tuple[int, int]) -> np.ndarray:
    return np.stack(np.meshgrid(*map(chebyshev.chebpts1, shape), indexing="ij")).reshape(2, -1)


class Grid:
    """`shape` nodes on the box around `points` (2 × n) whose first side is their principal axis.

    The label layer's two units nearly mirror each other, so the box is thin and few nodes go across it.
    """

    def __init__(self, points: Tensor, shape: tuple[int, int]) -> None:
        centred = points - points.mean(dim=1, keepdim=True)
        (xx, xy), (_, yy) = (centred @ centred.T).tolist()
        angle = math.atan2(2 * xy, xx - yy) / 2
        axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        turned = points.new_tensor(axes) @ points
        low, high = (turned.amin(dim=1, keepdim=True).cpu().numpy(), turned.amax(dim=1, keepdim=True).cpu().numpy())
        middle, half = (low + high) / 2, np.maximum((high - low) / 2, _LEAST_HALF_WIDTH)
        self.shape = shape
        self.nodes = points.new_tensor(axes.T @ (middle + half * _unit_nodes(shape)))
        self._stretch = points.new_tensor((axes / half).T)
        angles = turned.sub_(points.new_tensor(middle)).div_(points.new_tensor(half)).clamp_(-1, 1).acos_()
        self._along, self._across = (
            (_basis(size, t.dtype, t.device) @ (torch.arange(size).to(t)[:, None] * t).cos_()).view(2, size, -1)
            for size, t in zip(shape, angles, strict=True)
        )

    def weights(self) -> Tensor:
        """G × n: how much each node contributes to each point."""
        return (self._along[0, :, None] * self._across[0]).flatten(0, 1)

    def interpolate(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Each point's own function, given at the nodes (G × n): its value and gradient at the point."""
        values = values.view(*self.shape, -1)
        level, tilt = ((values * across).sum(dim=1) for across in self._across)
        value, along = (self._along * level).sum(dim=1)
        return value, self._stretch @ torch.stack([along, (self._along[0] * tilt).sum(dim=0)])
