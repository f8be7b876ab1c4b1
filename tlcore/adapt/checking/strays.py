"""Find the rows that resemble no class. A classifier must give every row some label, and may be sure of it."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import pairwise_distances_chunked
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd

from tlcore.adapt.columns.pipeline import Features
from tlcore.adapt.columns.space import Space
from tlcore.methods.numerics.domains import Matrix
from tlcore.methods.numerics.folds import sample_of_every_class
from tlcore.methods.numerics.linalg import class_means
from tlcore.methods.numerics.products import products
from tlcore.methods.numerics.scaling import unit_rows
from tlcore.methods.numerics.search import neighbours

# Rows are compared with at most about this many labelled ones, so that the time is linear in the rows.
_MOST_EXAMPLES = 3000
# In a table, a stray is further from its nearest example than this share of the examples are from theirs,
# times the margin.
_USUAL_SHARE, _MARGIN = 0.99, 1.25
# It is also this many standard deviations from it, on average over a narrow table's columns. Readings taken a minute
# apart are nearly copies, and beside their distances every row of another day would look strange.
_LEAST_DISTANCE = 1.0
# Texts have unit length, and a stray is this far from every example: a cosine of 0.02, or hardly a word in common.
_UNRELATED_TEXTS = 1.4
# Rows this close are copies of each other.
_COPY = 1e-3
# An image is a stray if its cosine with every class's mean is under this share of what is usual in the sources.
_STRAY_COSINE_SHARE = 0.27
# The directions in which a class's images differ most, such as background and pose, count for less. This many are
# shrunk, each as if the mean variance times the second number were added to its own.
_NUISANCE_DIRECTIONS, _SHRINKAGE = 64, 5
_BLOCK_MEGABYTES = 32


class Likeness(NamedTuple):
    """For each row, the position of its `nearest` labelled one, and its `remoteness`, which is over 1 for a stray."""

    nearest: np.ndarray
    remoteness: np.ndarray


class _ClassMeans:
    """How unlike every class an image is. Between photos, the nearest one says less than the classes' means do."""

    def __init__(self, points: np.ndarray, classes: np.ndarray) -> None:
        means = class_means(points, classes, classes.max() + 1)
        residuals, self.centre = points - means[classes], points.mean(axis=0)
        _, lengths, self.directions = randomized_svd(residuals, _NUISANCE_DIRECTIONS, random_state=0)
        added = _SHRINKAGE * np.square(residuals).sum() / points.shape[1] + _COPY**2
        self.removed = 1 - np.sqrt(added / (lengths**2 + added))
        self.means = self._evened(means)
        self.limit = _STRAY_COSINE_SHARE * np.median(self._cosines(points))

    def _evened(self, points: np.ndarray) -> np.ndarray:
        centred = points - self.centre
        return unit_rows(centred - (centred @ self.directions.T * self.removed) @ self.directions)

    def _cosines(self, points: np.ndarray) -> np.ndarray:
        return (self._evened(points) @ self.means.T).max(axis=1)

    def remoteness(self, points: np.ndarray) -> np.ndarray:
        return (1 - self._cosines(points)) / (1 - self.limit)


def _usual_distance(points: Matrix) -> float:
    """The distance within which nearly every point has another that is not its copy."""

    def to_the_nearest(distances: np.ndarray, start: int) -> np.ndarray:
        np.fill_diagonal(distances[:, start:], np.inf)
        return np.where(distances < _COPY, np.inf, distances).min(axis=1)

    blocks = pairwise_distances_chunked(points, reduce_func=to_the_nearest, working_memory=_BLOCK_MEGABYTES)
    return float(np.quantile(np.concatenate(list(blocks)), _USUAL_SHARE, method="higher"))


class Examples:
    """A sample of the labelled rows in a `Space`, and a measure of when a row is too far from all of them."""

    def __init__(self, space: Space, features: Features, y: np.ndarray, known: np.ndarray, *, images: bool) -> None:
        labelled = np.flatnonzero(known)
        self.rows = labelled[sample_of_every_class(y[labelled], _MOST_EXAMPLES, np.random.RandomState(0))]
        self.space = space
        self.points = self.space(features[self.rows])
        self.class_means = _ClassMeans(self.points, np.unique(y[self.rows], return_inverse=True)[1]) if images else None
        self.limit = _UNRELATED_TEXTS
        if features.values is not None:
            narrowness = 1 - space.scaler.row_power if space.scaler else 0
            self.limit = max(_MARGIN * _usual_distance(self.points), narrowness * _LEAST_DISTANCE)

    def __call__(self, features: Features) -> Likeness:
        points = self.space(features)
        if features.values is None:  # an empty text would seem to lie close to every other
            blocks = (products(points[block], self.points) for block in gen_batches(points.shape[0], _MOST_EXAMPLES))
            nearest, cosines = np.hstack([[block.argmax(axis=1), block.max(axis=1)] for block in blocks])
            return Likeness(self.rows[nearest.astype(int)], np.sqrt(np.maximum(2 - 2 * cosines, 0)) / self.limit)
        distances, nearest = (found[:, 0] for found in neighbours(points, self.points, 1))
        remoteness = self.class_means.remoteness(points) if self.class_means else distances / self.limit
        return Likeness(self.rows[nearest], remoteness)
