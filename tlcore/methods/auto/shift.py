"""Label-free measures of how the target differs from the sources."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from sklearn.utils.extmath import row_norms

from tlcore.methods.auto.votes import ramp
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import TINY, neighbours

# The means differ if their squared distance is several times what sampling alone would give.
_BEYOND_NOISE = (2, 4)
# With no shift, a row's neighbour is of its own domain half the time. These, over the root of the rows a domain, are
# about two and four standard deviations more.
_BEYOND_HALF = (0.85, 1.65)
#: Neighbours are searched for at most this many rows of a domain.
SEARCHED_ROWS = 1000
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


def distinctness(data: Domains, rng: np.random.RandomState) -> float:
    """From 0 to 1: how surely the target can be told from the sources, by its mean or by its nearest neighbours."""
    source, target = data.X[data.source], data.X[data.target]
    noise = data.X.var(axis=0).sum() * (1 / len(source) + 1 / len(target))
    by_means = ramp(np.sum((source.mean(axis=0) - target.mean(axis=0)) ** 2) / max(noise, TINY), *_BEYOND_NOISE)
    if by_means == 1:
        return by_means
    size = min(len(source), len(target), SEARCHED_ROWS)
    rows = np.vstack([side[rng.permutation(len(side))[:size]] for side in (source, target)])
    pairs, index = neighbours(rows, rows, 2)[1], np.arange(2 * size)
    other = np.where(pairs[:, 0] == index, pairs[:, 1], pairs[:, 0])
    same_domain = (other < size) == (index < size)
    return max(by_means, ramp((same_domain.mean() - 0.5) * np.sqrt(size), *_BEYOND_HALF))
