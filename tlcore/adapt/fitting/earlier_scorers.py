"""The parts of an AutoTransfer in a ``model.joblib`` of format 3 or less. They score rows, and cannot be fitted."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from tlcore.methods.auto.scorers import Linear, Rows, Scorer
from tlcore.methods.base import log_shares
from tlcore.methods.numerics.linalg import Projection
from tlcore.methods.numerics.scaling import unit_rows
from tlcore.methods.numerics.search import neighbours

__all__ = ["Clusters", "Linear", "Prototypes", "Vote", "Votes"]

# The settings with which the prototypes were fitted: the neighbours that share a score, the factor that turns cosines
# into logits, and the linear classifier's share of those.
_NEIGHBOURS, _SHARPNESS, _LINEAR_SHARE = 9, 20, 0.3


@dataclass
class Vote:
    """A scorer, and its `share` of the final probabilities."""

    share: float
    scorer: Scorer


@dataclass
class Votes:
    votes: list[Vote]

    def scores(self, rows: Rows) -> np.ndarray:
        shares = [vote.share * softmax(vote.scorer.scores(rows), axis=1) for vote in self.votes]
        return log_shares(np.sum(shares, axis=0))

    def embed(self, rows: Rows, target: bool) -> np.ndarray:
        leader = max(self.votes, key=lambda vote: vote.share).scorer
        return leader.embed(rows, target) if isinstance(leader, Clusters) else leader.scores(rows)


class Prototypes:
    """A mean for each class in a whitened space, with the fitted target `rows` and their `smoothed` scores."""

    shift: np.ndarray
    centre: np.ndarray
    whitener: np.ndarray
    prototypes: np.ndarray
    rows: np.ndarray
    smoothed: np.ndarray
    linear: np.ndarray
    log_prior: np.ndarray

    def embed(self, X: np.ndarray) -> np.ndarray:
        return unit_rows((X - self.centre) @ self.whitener)

    def scores(self, X: np.ndarray) -> np.ndarray:
        X = X - self.shift
        Z = self.embed(X)
        around = self.smoothed[neighbours(Z, self.rows, _NEIGHBOURS)[1]].mean(axis=1)
        similarity, logits = (Z @ self.prototypes.T + around) / 2, X @ self.linear[:-1] + self.linear[-1]
        return _SHARPNESS * similarity + _LINEAR_SHARE * logits + (1 - _LINEAR_SHARE) * self.log_prior


@dataclass
class Clusters:
    """Scores by prototypes, times the `sharpness` that calibrates them."""

    projection: Projection
    prototypes: Prototypes
    sharpness: float

    def scores(self, rows: Rows) -> np.ndarray:
        return self.sharpness * self.prototypes.scores(self.projection(rows.scaled))

    def embed(self, rows: Rows, target: bool) -> np.ndarray:
        return self.prototypes.embed(self.projection(rows.scaled) - target * self.prototypes.shift)
