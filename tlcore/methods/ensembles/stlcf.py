"""A classifier in the style of selective transfer learning for collaborative filtering (Lu et al., 2013)."""

import numpy as np

from tlcore.methods.base import log_shares
from tlcore.methods.ensembles import boosting
from tlcore.methods.numerics.domains import Domains, indicator
from tlcore.methods.numerics.linalg import TINY, class_means, with_constant
from tlcore.methods.numerics.scaling import unit_rows
from tlcore.methods.projected import ProjectedClassifier
from tlcore.methods.settings import estimator, number

# A labelled row's weight stays above this, so that its square does not underflow.
_LEAST_ROW_WEIGHT = 1e-100


def variance_penalised_alpha(right: np.ndarray, weights: np.ndarray, gamma: float, n_classes: int) -> float:
    """The round's weight. With γ = 0 it is half of SAMME's."""

    def mass(w: np.ndarray) -> float:
        return (1 - gamma) * w.sum() ** 2 + gamma * len(weights) * (w**2).sum()

    no_error = weights.mean(keepdims=True) / 2
    ratio = max(mass(weights[right]), TINY) / mass(no_error if right.all() else weights[~right])
    return float(np.log(ratio) / 4 + np.log(n_classes - 1) / 2)


@estimator
class STLCF(ProjectedClassifier):
    r"""Boosting in which misjudged target rows gain weight and misjudged source rows lose it.

    .. math:: \alpha = \tfrac14 \ln\frac{(1-\gamma)(\sum_I w)^2 + \gamma N \sum_I w^2}
        {(1-\gamma)(\sum_J w)^2 + \gamma N \sum_J w^2} + \tfrac12\ln(C - 1)

    I and J are the rightly and wrongly labelled of the N target rows. This is a reconstruction: the
    original predicts ratings. Without target labels, it uses the surer half of each class under the
    nearest source mean.

    Parameters
    ----------
    gamma : float
        The weight of the variance penalty.
    max_iter : int
        The most rounds.
    penalty : float
        The ridge penalty of the weak classifiers, against row weights that sum to one.

    Examples
    --------
    >>> from tlcore import STLCF
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> STLCF().fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1]).predict(X[2:]).tolist()
    [0, 1]
    """

    gamma: float = number(0.5, high=1)
    max_iter: int = number(40, 1)
    penalty: float = number(0.001, above=True)

    def _fit_projected(self, data: Domains) -> None:
        y = self._labels(data)
        X, Y = with_constant(data.X), indicator(y, data.n_classes)
        target = data.target & (y >= 0)
        groups = [rows for rows in [target, *(data.domain == source for source in data.sources)] if rows.any()]
        weights = np.sum([rows / rows.sum() for rows in groups], axis=0) / len(groups)
        self.learners_: list[np.ndarray] = []
        self.history_: list[dict[str, float]] = []

        def judged(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            coef = boosting.weak_learner(moments, self.penalty)
            return coef, (X @ coef).argmax(axis=1) == y

        for _ in range(self.max_iter):
            parts = [boosting.weighted_moments(X[rows], Y[rows], weights[rows]) for rows in groups]
            whole = np.sum(parts, axis=0)
            coef, right = judged(whole)
            alpha = 1.0
            if target.any():
                alpha = variance_penalised_alpha(right[target], weights[target], self.gamma, data.n_classes)
            if alpha > 0 or not self.learners_:
                self.learners_.append(coef)
                self.history_.append({"alpha": max(alpha, boosting.LEAST_WEIGHT)})
            if alpha <= 0 or not target.any():
                break
            gains_weight = np.where(target, ~right, right)
            change = np.where(gains_weight, alpha, -alpha)
            for rows, part in zip(groups[1:], parts[1:], strict=True):
                # A source's fitness: how much of the target's weight is lost without it.
                lost = right.astype(float) - judged(whole - part)[1]
                change[rows] += np.average(lost[target], weights=weights[target])
            weights = np.maximum(weights * np.exp(change), _LEAST_ROW_WEIGHT * (y >= 0))
            weights /= weights.sum()
            if right[target].all():
                break
        self.n_iter_, self.row_weights_ = len(self.history_), weights

    @staticmethod
    def _labels(data: Domains) -> np.ndarray:
        y = data.y.copy()
        if data.target.any() and not data.labelled[data.target].any():
            similarity = data.X @ unit_rows(class_means(data.X, data.y, data.n_classes)).T
            guess = similarity.argmax(axis=1)
            runner_up, best = np.sort(similarity, axis=1)[:, -2:].T
            for label in np.unique(guess[data.target]):
                rows = np.flatnonzero(data.target & (guess == label))
                margin = (best - runner_up)[rows]
                y[rows[margin >= np.median(margin)]] = label
        return y

    def _projected_scores(self, X: np.ndarray) -> np.ndarray:
        alphas = [step["alpha"] for step in self.history_]
        return log_shares(boosting.hard_vote(with_constant(X), self.learners_, alphas))
