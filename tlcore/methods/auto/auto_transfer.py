"""One classifier with nothing to tune, built to do no harm."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state

from tlcore.methods.auto.prototypes import Prototypes, neighbour_means
from tlcore.methods.auto.sources import aligned, nearness_weights, shifted, trusted_sources
from tlcore.methods.base import Scoring, TransferClassifier, class_coefficients
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.linalg import Projection
from tlcore.methods.numerics.scaling import unit_rows
from tlcore.methods.settings import choice, estimator

# The checks and the prototypes work in this many singular directions.
_WIDTH = 256
# A smaller target is not adapted to, and a larger one is sampled.
_FEWEST_TARGET_ROWS, _MOST_TARGET_ROWS = 20, 10_000
# Logistic regression's inverse penalty, which suits rows of unit length, and the logit of a class with no rows.
_C, _ABSENT_LOGIT = 30, -30


def _logistic(data: Domains, weights: np.ndarray) -> np.ndarray:
    """Logistic regression on the labelled rows: one column a class, with the bias last."""
    known = data.take(data.labelled)
    coef = np.zeros((data.X.shape[1] + 1, data.n_classes))
    coef[-1] = np.where(known.one_hot.any(axis=0), 0, _ABSENT_LOGIT)
    if len(set(known.y)) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(C=_C, max_iter=300).fit(known.X, known.y, weights[data.labelled])
        coef[:, model.classes_] = class_coefficients(model, 0.5)
    return coef


@estimator
class AutoTransfer(TransferClassifier):
    r"""Self-training from source prototypes, behind three label-free checks.

    1. A source whose labels contradict the other sources' is dropped. The rest count by how many
       of the target's nearest neighbours they hold.
    2. If the target cannot be told from the sources, the result is logistic regression.
    3. The target is labelled twice: once centred on the source, which removes a shift but assumes
       the source's class proportions, and once as it is. The labelling with the higher score stays:

    .. math:: \text{neighbours that agree} + \text{mean confidence} - 0.3 \sum_c \pi_c^2

    A target of under 20 rows gets logistic regression. One of over 10,000 is sampled for fitting.

    Parameters
    ----------
    strategy : {"auto", "centred", "uncentred", "source-only"}
        Forces the outcome of checks 2 and 3, for ablations.
    screen_sources : bool
        Whether check 1 runs.

    Attributes
    ----------
    strategy_ : str
        What was chosen.
    sources_, source_weights_ : ndarray
        Each source's `sample_domain` value, and its share of the weight.

    Examples
    --------
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> AutoTransfer().fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1]).predict(X[2:]).tolist()
    [0, 1]
    """

    strategy: str = choice("auto", "centred", "uncentred", "source-only")
    screen_sources: bool = choice(True, False)

    def _fit(self, data: Domains) -> None:
        rng = check_random_state(0 if self.random_state is None else self.random_state)
        self.projection_ = Projection(data.X, _WIDTH)
        small = replace(data, X=self.projection_(data.X))
        self.sources_ = data.sources
        kept = np.isin(data.domain, trusted_sources(small) if self.screen_sources else data.sources)
        kept |= data.target & data.labelled
        kept[rng.permutation(np.flatnonzero(data.target))[:_MOST_TARGET_ROWS]] = True
        data, small = data.take(kept), aligned(small.take(kept))

        adapt = self.strategy != "source-only" and data.target.sum() >= _FEWEST_TARGET_ROWS
        if adapt and self.strategy == "auto":
            adapt = shifted(small, rng)
        weights = nearness_weights(small, rng) if adapt else np.ones(len(data.y))
        totals = np.array([weights[data.domain == source].sum() for source in self.sources_])
        self.source_weights_ = totals / totals.sum()
        if not adapt:
            self.strategy_, self.coef_ = "source-only", _logistic(data, weights)
            return
        target, linear = small.X[small.target], _logistic(small, weights)
        gap = target.mean(axis=0) - np.average(small.X[small.source], axis=0, weights=weights[small.source])
        shifts = {"uncentred": 0 * gap, "centred": gap}
        fits = {
            name: Prototypes(small, weights, shifts[name], linear) for name in shifts if self.strategy in {name, "auto"}
        }
        graph = neighbour_means(unit_rows(target - target.mean(axis=0)))
        self.strategy_ = max(fits, key=lambda name: fits[name].coherence(graph))
        self.prototypes_ = fits[self.strategy_]

    def _embed(self, X: Matrix, target: bool = True) -> np.ndarray:
        Z = self.projection_(X)
        return Z if self.strategy_ == "source-only" else self.prototypes_.embed(Z - target * self.prototypes_.shift)

    def _embed_source(self, X: Matrix) -> np.ndarray:
        return self._embed(X, target=False)

    def _scores(self, X: Matrix) -> np.ndarray:
        if self.strategy_ == "source-only":
            return X @ self.coef_[:-1] + self.coef_[-1]
        return self.prototypes_.scores(self.projection_(X))

    def tolerances(self) -> dict[str, float]:
        return {"accuracy": 1.5, "weights": 0.01}

    def extra_scores(self, scoring: Scoring) -> dict[str, Any]:
        """What was chosen, and each source's weight."""
        return {"chosen": self.strategy_, "weights": self.source_weights_.round(3).tolist()}
