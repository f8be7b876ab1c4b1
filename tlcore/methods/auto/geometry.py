"""Evidence from a target whose classes form clusters: its class means, its neighbours, and the nearest examples."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from sklearn.neighbors import kneighbors_graph

from tlcore.methods.auto.plain import pooled
from tlcore.methods.auto.scorers import Rows, Scorer, ramp
from tlcore.methods.auto.shares import ROUNDS, Evidence
from tlcore.methods.auto.shift import Shift
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import NOMINAL_SHARPNESS, Projection, class_means, nearest_label_scores
from tlcore.methods.numerics.scaling import unit_rows
from tlcore.methods.numerics.search import neighbours

#: Rows are compared in this many singular directions, and with at most about this many labelled examples.
WIDTH, MOST_EXAMPLES = 128, 5000
# A table's classes count as clusters from the first margin of held-out rows, and fully from the second. The wider the
# input, the less margin it needs: an embedding's classes are always taken for clusters.
_CLEAR_MARGIN = (1.6, 2.1)
# Nearness says nothing in the first number of columns, where one that shifts moves every row, and all from the second.
_ENOUGH_COLUMNS = (5, 10)
# The target is fully centred if its shift is this large, in the units that `judge_clusters` explains.
_LARGE_SHIFT = 2.5
# Neighbours count from nothing to fully between these margins, in the units that `neighbours_weight` explains.
_ALIKE_NEIGHBOURS = (1.2, 2.2)
# At full trust, a row's cosines with a class's nearest example and with its mean have these weights, beside the plain
# classifier's 1. The row then takes this share of its scores from its neighbours.
_BY_EXAMPLES, _BY_MEANS, _BY_NEIGHBOURS = 15, 10, 0.6
# A row has this many neighbours, and scores spread over this many steps.
_NEIGHBOURS, _SMOOTHING_PASSES = 6, 4
# This share of the mean variance within classes is added in every direction before whitening.
_SHRINKAGE = 0.5
# A class's mean in the sources counts as this many rows of its mean in the target.
_ANCHOR_ROWS = 10


def judge_clusters(shift: Shift, margin: float, data: Domains, wideness: float) -> tuple[float, float]:
    """The trust and the centring. `wideness` is 0 for a table and 1 for an embedding.

    The gap between the domains' means is blamed on the shift, and not on the class shares, as far as there is a shift
    that no mix of classes explains. With many classes it takes less, since then another mix hardly moves the mean. In a
    table it takes more, since a shift in one column says little about the others.
    """
    trust = ramp(margin + wideness * _CLEAR_MARGIN[1], *_CLEAR_MARGIN) * ramp(data.X.shape[1], *_ENOUGH_COLUMNS)
    size = (shift.size / shift.within_classes) ** 2 * (data.n_classes - 1)
    return trust, trust * ramp(size, 1 - wideness, _LARGE_SHIFT)


def neighbours_weight(margin: float, n_classes: int) -> float:
    """Where classes overlap, as sentiments do, neighbours share a subject but not a class.

    A margin is taken against the nearest rival class, so the more rivals there are, the more it means.
    """
    return _BY_NEIGHBOURS * ramp(margin * np.sqrt(n_classes - 1), *_ALIKE_NEIGHBOURS)


def _nearest(Z: np.ndarray, examples: Domains) -> np.ndarray:
    """Each row's cosine with the nearest example of each class."""
    return 1 + nearest_label_scores(Z, examples.X, examples.y, examples.n_classes) / (2 * NOMINAL_SHARPNESS)


def _whitener(scatter: np.ndarray) -> np.ndarray:
    identity = np.eye(len(scatter), dtype=scatter.dtype)
    scatter = scatter / (np.trace(scatter) / len(scatter) or 1) + _SHRINKAGE * identity
    return scipy.linalg.solve_triangular(np.linalg.cholesky(scatter), identity, lower=True).T


def _scatter(X: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The sum of the rows' squared deviations from their classes' means. `members` is rows × classes."""
    totals = members.T @ X
    return X.T @ X - totals.T @ (totals / (members.sum(axis=0)[:, None] + 1e-6))


def _neighbour_means(Z: np.ndarray) -> sp.csr_array:
    """The matrix that averages over each row and its neighbours, in either direction."""
    one_way = sp.csr_array(kneighbors_graph(Z, min(_NEIGHBOURS + 1, len(Z)), include_self=True))
    both_ways = one_way + one_way.T
    return sp.csr_array(sp.diags_array(1 / both_ways.sum(axis=1)) @ both_ways)


@dataclass
class Space:
    """Where rows are compared: the target is moved by `shift`, and directions that vary within a class shrink."""

    projection: Projection
    centre: np.ndarray
    shift: np.ndarray
    whitener: np.ndarray

    def place(self, projected: np.ndarray, target: np.ndarray | bool) -> np.ndarray:
        moved = projected - self.centre - np.multiply.outer(target, self.shift)
        return unit_rows(moved @ self.whitener).astype(np.float32)


class Weights(NamedTuple):
    examples: float
    means: float
    neighbours: float


@dataclass
class Geometry:
    """Scores any row by the plain classifier, by its likeness to each class, and by the fitted rows around it."""

    plain: Scorer
    space: Space
    examples: Domains
    means: np.ndarray
    fitted_rows: np.ndarray
    fitted_scores: np.ndarray
    weights: Weights
    bias: np.ndarray

    def embed(self, rows: Rows, target: bool) -> np.ndarray:
        return self.space.place(self.space.projection(rows.scaled), target)

    def scores(self, rows: Rows) -> np.ndarray:
        Z, by = self.embed(rows, target=True), self.weights
        own = self.plain.scores(rows) + by.examples * _nearest(Z, self.examples) + by.means * Z @ self.means.T
        around = self.fitted_scores[neighbours(Z, self.fitted_rows, _NEIGHBOURS + 1)[1]].mean(axis=1)
        return (1 - by.neighbours) * own + by.neighbours * around + self.bias


@dataclass(kw_only=True)
class ClusterEvidence(Evidence):
    """Adds each row's likeness to the classes, and shares the scores among neighbours.

    `known` are labelled rows, and `target` the target's, both under the `projection`. `without` names a part to leave
    out.
    """

    projection: Projection
    known: Domains
    target: np.ndarray
    by_neighbours: float
    without: str | None

    @property
    def weights(self) -> Weights:
        full = Weights(_BY_EXAMPLES, _BY_MEANS, self.by_neighbours)._asdict()
        return Weights(*(0 if part == self.without else self.trust * weight for part, weight in full.items()))

    def _lay_out(self, beliefs: np.ndarray | None, shares: np.ndarray) -> None:
        """Place all rows in a space, which learns from the target's guessed labels too if there are any."""
        known = self.known
        means, scatter = class_means(known.X, known.y, known.n_classes), _scatter(known.X, known.one_hot)
        if beliefs is not None:
            scatter = scatter + _scatter(self.target, beliefs)
        whitener = np.eye(len(scatter)) if self.without == "whitening" else _whitener(scatter)
        shift = self.centring * (self.target.mean(axis=0) - shares @ means)
        self.space = Space(self.projection, means.mean(axis=0), shift, whitener)
        self.examples = replace(known, X=self.space.place(known.X, known.target))
        self.anchors = unit_rows(class_means(self.examples.X, known.y, known.n_classes))
        self.Z = self.space.place(self.target, True)
        self.nearest, self.graph = _nearest(self.Z, self.examples), _neighbour_means(self.Z)

    def scores(self, beliefs: np.ndarray, shares: np.ndarray, step: int) -> np.ndarray:
        if step in {0, ROUNDS // 2}:
            self._lay_out(beliefs if step else None, shares)
        # The first guess is too poor to move the means by.
        self.means = unit_rows(beliefs.T @ self.Z + _ANCHOR_ROWS * self.anchors) if step else self.anchors
        by = self.weights
        self.smoothed = own = self.likelihoods + by.examples * self.nearest + by.means * self.Z @ self.means.T
        for _ in range(_SMOOTHING_PASSES):
            self.smoothed = (1 - by.neighbours) * own + by.neighbours * (self.graph @ self.smoothed)
        return self.smoothed

    def scorer(self, beliefs: np.ndarray, bias: np.ndarray) -> Scorer:
        plain = pooled([self.plain], np.ones(1), self.plain_bias)
        return Geometry(plain, self.space, self.examples, self.means, self.Z, self.smoothed, self.weights, bias)
