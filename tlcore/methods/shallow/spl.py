"""Structured prediction with selective pseudo-labelling (Wang and Breckon, 2020)."""

import numpy as np
import scipy.linalg
from scipy.special import softmax

from tlcore.methods.base import log_shares
from tlcore.methods.numerics.domains import Domains, Matrix, indicator
from tlcore.methods.numerics.linalg import NOMINAL_SHARPNESS, class_means
from tlcore.methods.numerics.scaling import unit_rows
from tlcore.methods.projected import ProjectedClassifier
from tlcore.methods.settings import estimator, number

# k-means stops here if its clusters are still changing.
_MOST_LLOYD_ROUNDS = 100


def class_preserving_directions(X: np.ndarray, labels: np.ndarray, n_classes: int, width: int) -> np.ndarray:
    """Locality preserving projections on the graph that joins rows of one class, from class sums."""
    members = indicator(labels, n_classes)
    sums = members.T @ X
    weighted = X * np.sqrt(members @ members.sum(axis=0))[:, None]
    degree = weighted.T @ weighted
    laplacian = degree - sums.T @ sums
    rising = scipy.linalg.eigh(degree, laplacian + np.eye(X.shape[1]))[1]
    return rising[:, ::-1][:, :width]


def surest(guess: np.ndarray, confidence: np.ndarray, share: float) -> np.ndarray:
    """`guess` on the surest `share` of each guessed class, and −1 elsewhere."""
    chosen = np.full(len(guess), -1)
    for label in np.unique(guess):
        rows = np.flatnonzero(guess == label)
        ranked = rows[np.argsort(-confidence[rows], kind="stable")]
        count = int(share * len(rows) + 1e-9)  # rounding must not turn a whole number into the one below
        chosen[ranked[:count]] = label
    return chosen


def _k_means(Z: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Lloyd's rounds from `centres`. An empty cluster keeps its centre, where scikit-learn would move it."""
    labels = np.full(len(Z), -1)
    for _ in range(_MOST_LLOYD_ROUNDS):
        before, labels = labels, (Z @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        if np.array_equal(before, labels):
            break
        filled = np.bincount(labels, minlength=len(centres)) > 0
        centres = np.where(filled[:, None], class_means(Z, labels, len(centres)), centres)
    return centres


@estimator
class SPL(ProjectedClassifier):
    r"""Alternate a class-preserving projection with pseudo-labels from prototypes and target clusters.

    .. math:: X^\top DX\,p = \lambda\,(X^\top LX + I)\,p, \qquad
        p(c \mid z) = \max\big(\mathrm{softmax}_c(-\|z - m_c\|),\ \mathrm{softmax}_c(-\|z - k_c\|)\big)

    :math:`m_c` are the labelled class means and :math:`k_c` the target's k-means centres. Each round
    admits a larger share of every class. It assumes that the target holds every class.

    Parameters
    ----------
    n_components : int
        The width of the projection.
    max_iter : int
        The number of rounds.

    Examples
    --------
    >>> from tlcore import SPL
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> SPL().fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1]).predict(X[2:]).tolist()
    [0, 1]
    """

    n_features: int = number(512, 1)
    n_components: int = number(128, 1)
    max_iter: int = number(11, 1)

    def _fit_projected(self, data: Domains) -> None:
        labels, hidden = data.y.copy(), ~data.labelled
        self.history_: list[dict[str, float]] = []
        for step in range(1, self.max_iter + 1):
            self.components_ = class_preserving_directions(data.X, labels, data.n_classes, self.n_components)
            self.mean_ = data.X.mean(axis=0)
            Z = self._project(data.X)
            prototypes = unit_rows(class_means(Z, data.y, data.n_classes))
            self.centres_ = np.stack([prototypes, unit_rows(_k_means(Z[data.target], prototypes))])
            self.history_.append({"selected": int((labels[hidden] >= 0).sum())})
            if not hidden.any():
                break
            shares = self._shares(Z[hidden])
            labels[hidden] = surest(shares.argmax(axis=1), shares.max(axis=1), step / max(1, self.max_iter - 1))
        self.n_iter_ = len(self.history_)

    def _embed(self, X: Matrix) -> np.ndarray:
        return self._project(self.projection_(X))

    def _project(self, X: np.ndarray) -> np.ndarray:
        return unit_rows((X - self.mean_) @ self.components_)

    def _shares(self, Z: np.ndarray) -> np.ndarray:
        distances = np.sqrt(np.maximum(2 - 2 * Z @ self.centres_.transpose(0, 2, 1), 0))
        return softmax(-distances, axis=2).max(axis=0)

    def _projected_scores(self, X: np.ndarray) -> np.ndarray:
        # The raw shares are nearly flat; a power sharpens them without changing their order.
        return NOMINAL_SHARPNESS * log_shares(self._shares(self._project(X)))
