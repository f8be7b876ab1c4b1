"""The base of methods that work on a dense projection of the input."""

from dataclasses import replace

import numpy as np

from tlcore.methods.base import TransferClassifier
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.linalg import Projection
from tlcore.methods.settings import estimator, number


@estimator
class ProjectedClassifier(TransferClassifier):
    """Hands a method unit rows in the input's leading singular directions, so its cost is linear in rows.

    Parameters
    ----------
    n_features : int
        How many directions are kept.
    """

    stochastic = False

    n_features: int = number(256, 1)

    def _fit(self, data: Domains) -> None:
        self.projection_ = Projection(data.X, self.n_features)
        self._fit_projected(replace(data, X=self.projection_(data.X)))

    def _scores(self, X: Matrix) -> np.ndarray:
        return self._projected_scores(self.projection_(X))

    def _fit_projected(self, data: Domains) -> None:
        raise NotImplementedError

    def _projected_scores(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError
