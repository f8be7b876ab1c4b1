"""How far the target lies from the sources, measured without its labels."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from sklearn.utils.extmath import row_norms

from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import TINY

# How strongly a mix of classes is held to add up to one, beside rows of about unit length.
_SUM_TO_ONE = 10


class Shift(NamedTuple):
    """The `size` of a shift, and two lengths to compare it with: how far class means and rows lie from their means."""

    size: float
    between_classes: float
    within_classes: float


def unexplained_shift(data: Domains, weights: np.ndarray) -> Shift:
    """How far the target's mean lies from every mix of the sources' class means, beyond what sampling would give.

    A target that merely has other class proportions has a mean of its own, but no such shift.
    """
    only_in_target = ~np.isin(data.y, data.y[data.source])  # a class that the user has added
    members = data.one_hot * (weights * (data.source | only_in_target))[:, None]
    members = members[:, members.any(axis=0)]
    sizes = members.sum(axis=0)
    means, target = (data.X.T @ (members / sizes)).T, data.X.T @ (data.target / data.target.sum())
    # The rows may be very wide, so the problem is first reduced to the span of the class means.
    basis, triangle = np.linalg.qr(means.T)
    ones = np.full(len(means), _SUM_TO_ONE)
    mix = nnls(np.vstack([triangle, ones]), np.append(basis.T @ target, _SUM_TO_ONE))[0]

    proportions = sizes / sizes.sum()
    between = proportions @ row_norms(means - proportions @ means, squared=True)
    mean_square = members.sum(axis=1) @ row_norms(data.X, squared=True) / sizes.sum()
    within = max(mean_square - proportions @ row_norms(means, squared=True), TINY)
    noise = within * (1 / data.target.sum() + np.sum(mix**2 / sizes))
    distance = np.sum((target - mix @ means) ** 2)
    return Shift(np.sqrt(max(distance - noise, 0)), np.sqrt(max(between, TINY)), np.sqrt(within))
