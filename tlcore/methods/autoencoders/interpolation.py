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
    """2 × G: the Chebyshev nodes of the square from −1 to 1."""
    along, across = np.meshgrid(chebyshev.chebpts1(shape[0]), chebyshev.chebpts1(shape[1]), indexing="ij")
    return np.stack([along.ravel(), across.ravel()])


def _principal_axes(points: Tensor) -> np.ndarray:
    """Two unit rows: the direction in which the points (2 × n) spread most, and the one across it."""
    centred = points - points.mean(dim=1, keepdim=True)
    (xx, xy), (_, yy) = (centred @ centred.T).tolist()
    angle = math.atan2(2 * xy, xx - yy) / 2
    return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


def _weights_and_slopes(places: Tensor, size: int) -> Tensor:
    """2 × size × n: the weight of each of `size` nodes at each of n places in [−1, 1], then each weight's slope."""
    degrees = torch.arange(size).to(places)[:, None]
    polynomials = (degrees * places.acos()).cos_()  # T_d(t) = cos(d · arccos t)
    stacked = _basis(size, places.dtype, places.device) @ polynomials
    return stacked.view(2, size, -1)


class Grid:
    """`shape` nodes on the box around `points` (2 × n) whose first side is their principal axis.

    The label layer's two units nearly mirror each other, so the box is thin and few nodes go across it.
    """

    def __init__(self, points: Tensor, shape: tuple[int, int]) -> None:
        axes = _principal_axes(points)
        turned = points.new_tensor(axes) @ points
        low, high = turned.amin(dim=1, keepdim=True).cpu().numpy(), turned.amax(dim=1, keepdim=True).cpu().numpy()
        middle, half = (low + high) / 2, np.maximum((high - low) / 2, _LEAST_HALF_WIDTH)
        self.shape = shape
        self.nodes = points.new_tensor(axes.T @ (middle + half * _unit_nodes(shape)))
        self._stretch = points.new_tensor((axes / half).T)  # maps slopes in the box to slopes in the plane
        in_box = turned.sub_(points.new_tensor(middle)).div_(points.new_tensor(half)).clamp_(-1, 1)
        self._along = _weights_and_slopes(in_box[0], shape[0])
        self._across = _weights_and_slopes(in_box[1], shape[1])

    def weights(self) -> Tensor:
        """G × n: how much each node contributes to each point."""
        return (self._along[0, :, None] * self._across[0]).flatten(0, 1)

    def interpolate(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Each point's own function, given at the nodes (G × n): its value and gradient at the point."""
        values = values.view(*self.shape, -1)
        # Interpolate across the box first, which leaves a value and a slope at each node along it.
        level = (values * self._across[0]).sum(dim=1)
        tilt = (values * self._across[1]).sum(dim=1)
        value, slope_along = (self._along * level).sum(dim=1)
        slope_across = (self._along[0] * tilt).sum(dim=0)
        return value, self._stretch @ torch.stack([slope_along, slope_across])
