"""Marginalised stacked denoising autoencoders (Chen, Xu, Weinberger and Sha, 2012)."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import row_norms

from tlcore.methods.base import EmbeddingClassifier, decision_scores
from tlcore.methods.numerics.columns import dense
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.linalg import check_square, ridge
from tlcore.methods.numerics.products import products
from tlcore.methods.settings import estimator, number

# Added to the noise's spread, as in the authors' code, so that an empty feature does not divide by zero.
_RIDGE = 1e-5


def denoiser(X: Matrix, T: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Weights and bias of the least-squares map to T from X with each entry zeroed with probability `noise`."""
    (n, d), kept = X.shape, 1 - noise
    check_square(min(n, d), "MSDA", "Use TLDA or AutoTransfer, which grow linearly.")
    mean, centred = X.sum(axis=0) / n, T - T.mean(axis=0)
    spread = noise * kept * (X * X).sum(axis=0) + _RIDGE
    root = 1 / np.sqrt(spread)
    # In units of the noise's spread, this is ridge regression with penalty 1 / kept².
    scaled, centre = X * root, mean * root
    scaled = sp.csr_array(scaled) if sp.issparse(X) else scaled
    if d <= n:
        gram = products(scaled.T, scaled.T) - n * np.outer(centre, centre)
        weights = ridge(gram, scaled.T @ centred, kept**-2)
    else:
        gram, along = products(scaled, scaled), scaled @ centre
        gram -= along
        gram -= (along - centre @ centre)[:, None]
        # The columns of the solution sum to zero, as those of `centred` do, so X needs no centring.
        weights = scaled.T @ ridge(gram, centred, kept**-2)
    weights *= root[:, None] / kept
    return weights, T.mean(axis=0) - kept * (mean @ weights)


@estimator
class MSDA(EmbeddingClassifier):
    r"""Stacked closed-form denoising layers over both domains, then a linear SVM on the input and all layers.

    .. math:: \min_W\ \mathbb{E}\,\|X - \tilde X W\|^2, \qquad h = \tanh(XW)

    :math:`\tilde X` is the input with each entry zeroed with probability `noise`. Counts are reduced
    to presence. The smaller of the rows and the features may not exceed 20,000.

    Parameters
    ----------
    n_layers : int
    noise : float
        The probability of zeroing an entry.
    n_components : int
        On wider input, the first layer reconstructs only this many of the most frequent features.

    Examples
    --------
    >>> from tlcore import MSDA
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> MSDA(n_layers=2).fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1]).transform(X).shape
    (4, 6)
    """

    stochastic = False

    n_layers: int = number(5, 1)
    noise: float = number(0.7, high=0.99)
    n_components: int = number(1000, 1)

    def _scale(self, X: Matrix) -> Matrix:
        X = self.scaler_(X)
        if self.scaler_.kind == "counts":
            # Many counts are reduced to presence. The fewer they are, the more of their size they keep.
            X.eliminate_zeros()
            X.data **= 1 - self.scaler_.row_power
            return X
        # Dense unit rows have tiny entries, on which tanh would be linear.
        return X if self.scaler_.sparse or self._scaling == "none" else X * X.shape[1] ** 0.5

    def _fit(self, data: Domains) -> None:
        frequent = np.sort(np.argsort(-(data.X * data.X).sum(axis=0), kind="stable")[: self.n_components])
        self.layers_: list[tuple[np.ndarray, np.ndarray]] = []
        hidden, wanted, parts = data.X, dense(data.X[:, frequent]), []
        for _ in range(self.n_layers):
            weights, bias = denoiser(hidden, wanted, self.noise)
            self.layers_.append((weights, bias))
            hidden = wanted = np.tanh(hidden @ weights + bias)
            parts.append(hidden[data.labelled])
        Z = _join(data.X[data.labelled], parts)
        cost = 1 / float(row_norms(Z, squared=True).mean() or 1)
        self.svm_ = LinearSVC(C=cost, random_state=0).fit(Z, data.y[data.labelled])

    def _layers(self, X: Matrix) -> Iterator[np.ndarray]:
        for weights, bias in self.layers_:
            X = np.tanh(X @ weights + bias)
            yield X

    def _embed(self, X: Matrix) -> Matrix:
        return _join(X, list(self._layers(X)))

    def _scores(self, X: Matrix) -> np.ndarray:
        return decision_scores(self.svm_, self._embed(X))


def _join(X: Matrix, layers: list[np.ndarray]) -> Matrix:
    if not sp.issparse(X):
        return np.hstack([X, *layers])
    joined = sp.hstack([X, sp.csr_array(np.hstack(layers))], format="csr")
    joined.indices, joined.indptr = sp.safely_cast_index_arrays(joined)
    return joined
