"""The extreme learning machine (Huang, Zhu and Siew, 2006)."""

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from tlcore.methods.base import TransferClassifier
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.settings import estimator, number


@estimator
class ELM(TransferClassifier):
    r"""Least squares on a random sigmoid layer. It does not adapt.

    .. math:: \Phi = \sigma(XA + b), \qquad \beta = \Phi^+ (2Y - 1)

    A is uniform on [−1, 1] and b on [0, 1].

    Parameters
    ----------
    n_hidden : int
        The number of random units.

    Examples
    --------
    >>> from tlcore import ELM
    >>> ELM(random_state=0).fit([[0, 1], [1, 0]], ["a", "b"]).predict([[0.1, 0.9]]).tolist()
    ['a']
    """

    n_hidden: int = number(100, 1)

    def _fit(self, data: Domains) -> None:
        rng, known = check_random_state(self.random_state), data.take(data.labelled)
        self.weights_ = rng.uniform(-1, 1, (data.X.shape[1], self.n_hidden))
        self.bias_ = rng.uniform(0, 1, self.n_hidden)
        # On narrow input the units are nearly dependent; the cut-off keeps the solution from exploding.
        self.coef_ = np.linalg.lstsq(self._hidden(known.X), 2 * known.one_hot - 1, rcond=1e-6)[0]

    def _hidden(self, X: Matrix) -> np.ndarray:
        return expit(X @ self.weights_ + self.bias_)

    def _scores(self, X: Matrix) -> np.ndarray:
        return self._hidden(X) @ self.coef_
