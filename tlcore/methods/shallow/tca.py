"""Transfer component analysis (Pan, Tsang, Kwok and Yang, 2011)."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, aslinearoperator, eigsh

from tlcore.methods.base import EmbeddingClassifier, Scoring
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.linalg import check_square, gaussian_kernel, nearest_label_scores
from tlcore.methods.numerics.scaling import even_rows
from tlcore.methods.settings import choice, estimator, number

# Lanczos needs far more rows than components. With up to these many, a dense solver is used.
_DENSE_ROWS, _DENSE_ROWS_A_COMPONENT = 50, 4


def _leading(apply: Callable, n: int, count: int, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenpairs of a symmetric operator, largest first."""
    if n <= _DENSE_ROWS_A_COMPONENT * count + _DENSE_ROWS:
        values, vectors = np.linalg.eigh(apply(np.eye(n, dtype=dtype)))
    else:
        operator = LinearOperator((n, n), lambda v: apply(v.reshape(n, 1)), dtype=dtype)
        start = np.random.RandomState(0).normal(size=n).astype(dtype)
        values, vectors = eigsh(operator, count, which="LA", v0=start, tol=10 * np.finfo(dtype).eps)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


@estimator
class TCA(EmbeddingClassifier):
    r"""Kernel components of large variance and small mean discrepancy, then the nearest labelled row.

    .. math:: KHK\,w = \lambda\,(\mu I + Kee^\top K)\,w, \qquad Z = KW

    :math:`H` centres, and :math:`e` takes the source's mean less the target's, scaled to unit length.
    The right-hand matrix is the identity plus rank one, so its inverse root is known, and Lanczos
    solves the symmetric problem. The linear kernel is never formed.

    Parameters
    ----------
    n_components : int
        The number of components. A kernel of lower rank gives fewer.
    mu : float
        The penalty on W.
    kernel : {"linear", "rbf"}
        "rbf" forms the kernel matrix, and refuses more than 20,000 rows.
    whiten : bool
        Scale the components so that :math:`Z^\top HZ = I`, in place of unit-length eigenvectors.

    Examples
    --------
    >>> from tlcore import TCA
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> TCA(n_components=1).fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1]).transform(X).shape
    (4, 1)
    """

    stochastic = False

    n_components: int = number(30, 1)
    mu: float = number(1.0, above=True)
    kernel: str = choice("linear", "rbf")
    whiten: bool = choice(False, True)

    def _fit(self, data: Domains) -> None:
        X, n = data.X, len(data.y)
        if self.kernel == "linear":
            K = LinearOperator((n, n), lambda v: X @ (X.T @ v), matmat=lambda V: X @ (X.T @ V), dtype=X.dtype)
        else:
            check_square(n, "TCA with kernel='rbf'", "Use kernel='linear'.")
            K = aslinearoperator(gaussian_kernel(X, X))
        v = np.zeros((n, 1), dtype=X.dtype)
        if data.target.any():
            e = np.where(data.source, 1 / data.source.sum(), -1 / data.target.sum())
            v = K @ (e / np.linalg.norm(e)).astype(X.dtype)[:, None]
        length = float(np.linalg.norm(v))
        u = v / (length or 1)
        shrink = 1 - (self.mu / (self.mu + length**2)) ** 0.5

        def root(V: np.ndarray) -> np.ndarray:  # √μ (μI + vvᵀ)^(−1/2) V
            return V - u @ (shrink * (u.T @ V))

        def apply(V: np.ndarray) -> np.ndarray:
            Z = K @ root(V)
            # The identity shifts the spectrum off zero, where Lanczos would break down.
            return root(K @ (Z - Z.mean(axis=0))) + np.finfo(X.dtype).tiny ** 0.5 * V

        values, vectors = _leading(apply, n, min(self.n_components, n), X.dtype)
        # Eigenvalues within a few rounding errors of zero carry nothing.
        rank = max(1, np.count_nonzero(values > 4 * np.finfo(X.dtype).eps * values[0]))
        W = root(vectors[:, :rank])
        W /= np.sqrt(np.maximum(values[:rank], 1e-30)) if self.whiten else np.linalg.norm(W, axis=0)
        Z = K @ W
        # An eigenvector's sign is arbitrary. Making each component's skew positive fixes it.
        signs = np.where((Z**3).sum(axis=0) < 0, -1, 1).astype(X.dtype)
        self.eigenvalues_ = values[:rank] / self.mu
        self.components_ = (X.T @ W if self.kernel == "linear" else W) * signs
        self.rows_ = None if self.kernel == "linear" else X
        self.labelled_, self.labels_ = (Z * signs)[data.labelled], data.y[data.labelled]

    def _embed(self, X: Matrix) -> np.ndarray:
        return (X if self.rows_ is None else gaussian_kernel(X, self.rows_)) @ self.components_

    def _scores(self, X: Matrix) -> np.ndarray:
        Z, known = self._embed(X), self.labelled_
        # Rows are compared by direction as far as the input's were. Under three components, that says too little.
        power = 0 if Z.shape[1] < 3 else 1 if self._scaling == "none" else self.scaler_.row_power
        usual_length = np.linalg.norm(known) / len(known) ** 0.5 or 1
        Z, known = even_rows(Z / usual_length, power), even_rows(known / usual_length, power)
        return nearest_label_scores(Z, known, self.labels_, len(self.classes_))

    def tolerances(self) -> dict[str, float]:
        return {"accuracy": 1.0, "by_width": 1.0}

    def extra_scores(self, scoring: Scoring) -> dict[str, Any]:
        """The components are nested, so one fit gives the accuracy with 10 of them, with 20, and so on."""
        by_width = []
        for width in range(10, self.n_components + 1, 10):
            narrow = copy.copy(self)
            narrow.components_, narrow.labelled_ = self.components_[:, :width], self.labelled_[:, :width]
            by_width.append(scoring.accuracy(narrow.predict(scoring.X)))
        return {"by_width": by_width}
