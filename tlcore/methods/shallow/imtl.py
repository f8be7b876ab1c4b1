"""A classifier in the style of incomplete multi-source transfer learning (Ding, Shao and Fu, 2018)."""

import itertools
from typing import NamedTuple

import numpy as np
import scipy.linalg

from tlcore.methods.numerics.domains import Domains, indicator
from tlcore.methods.numerics.linalg import (
    TINY,
    laplacian,
    mean_differences,
    nearest_label_scores,
    shrink_singular_values,
)
from tlcore.methods.numerics.scaling import unit_rows
from tlcore.methods.numerics.search import approximate_neighbours, worth_approximating
from tlcore.methods.projected import ProjectedClassifier
from tlcore.methods.settings import estimator, number

# The augmented Lagrangian's penalty μ grows by a factor each step, from the first value to the last. It stops once no
# constraint is off by more than the residual.
_FIRST_PENALTY, _PENALTY_GROWTH, _LAST_PENALTY = 0.5, 1.5, 1e8
_MOST_STEPS, _RESIDUAL = 100, 1e-6


class Coding(NamedTuple):
    """A source as Z·target + source·L + E, and the largest constraint residual."""

    Z: np.ndarray
    L: np.ndarray
    E: np.ndarray
    residual: float


def latent_low_rank(A: np.ndarray, T: np.ndarray, S: np.ndarray, alpha: float, sparsity: float) -> Coding:
    """Minimise ‖Z‖* + ‖L‖* + sparsity ‖E‖₂,₁ + (α/2)‖Z − S‖² with A = ZT + AL + E, by augmented Lagrangian."""
    Z, L, E = np.zeros_like(S), np.zeros((A.shape[1],) * 2), np.zeros_like(A)
    multipliers = [np.zeros_like(part) for part in (E, Z, L)]
    spectrum, basis = np.linalg.eigh(T @ T.T)
    inverse, mu = np.linalg.inv(A.T @ A + np.eye(len(L))), _FIRST_PENALTY
    for _ in range(_MOST_STEPS):
        on_fit, on_Z, on_L = (multiplier / mu for multiplier in multipliers)
        J, N = shrink_singular_values(Z + on_Z, 1 / mu), shrink_singular_values(L + on_L, 1 / mu)
        pull = (A - A @ L - E + on_fit) @ T.T + J - on_Z + alpha / mu * S
        Z = pull @ ((basis / (spectrum + 1 + alpha / mu)) @ basis.T)
        rest = A - Z @ T
        L = inverse @ (A.T @ (rest - E + on_fit) + N - on_L)
        rest -= A @ L
        E = rest + on_fit
        lengths = np.maximum(np.linalg.norm(E, axis=1, keepdims=True), TINY)
        E *= np.maximum(1 - sparsity / mu / lengths, 0)  # shortens each row by sparsity / μ
        gaps = (rest - E, Z - J, L - N)
        residual = max(float(abs(gap).max()) for gap in gaps)
        if residual < _RESIDUAL:
            break
        for multiplier, gap in zip(multipliers, gaps, strict=True):
            multiplier += mu * gap
        mu = min(_PENALTY_GROWTH * mu, _LAST_PENALTY)
    return Coding(Z, L, E, residual)


@estimator
class IMTL(ProjectedClassifier):
    r"""Find a subspace in which each source is a low-rank, class-structured mix of target rows.

    .. math:: \sum_k \|Z_k\|_* + \|L_k\|_* + \lambda\|E_k\|_{2,1} + \tfrac\alpha2\|Z_k - S_k\|^2
        + \gamma\,\mathrm{tr}(P^\top X^\top (L + M) XP)

    subject to :math:`X_kP = Z_kX_tP + X_kPL_k + E_k`. :math:`S_k` links rows of one class, L is a
    neighbour graph's Laplacian, and M aligns the sources' class means. The nearest labelled row gives
    the class, so a source may lack classes. This is a reconstruction from the paper's abstract.

    Parameters
    ----------
    n_components : int
        The width of the subspace P.
    alpha, gamma, sparsity : float
        α, γ and λ above.
    n_neighbors : int
    max_iter : int
        Rounds of coding, projection and pseudo-labels.

    Examples
    --------
    >>> from tlcore import IMTL
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> IMTL().fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1]).predict(X[2:]).tolist()
    [0, 1]
    """

    n_components: int = number(100, 1)
    alpha: float = number(1.0)
    gamma: float = number(1.0)
    sparsity: float = number(1.0)
    n_neighbors: int = number(10, 1)
    max_iter: int = number(5, 1)

    def _fit_projected(self, data: Domains) -> None:
        X, target = data.X, data.X[data.target]
        sources = [data.domain == source for source in data.sources]
        scatter = len(X) * np.cov(X.T, bias=True)
        fixed = X.T @ (laplacian(X, self.n_neighbors) @ X)
        for a, b in itertools.combinations(sources, 2):
            gaps = mean_differences(a, b, data.y, data.n_classes)[:, 1:].T @ X
            fixed += gaps.T @ gaps
        fixed = self.gamma * fixed + np.eye(len(fixed))

        self._project(data, np.linalg.eigh(scatter)[1])
        self.history_: list[dict[str, float]] = []
        for _ in range(self.max_iter):
            cost, residual = fixed.copy(), 0.0
            if len(target):
                guess = np.where(data.labelled[data.target], data.y[data.target], self._nearest_labels(target))
                members = indicator(guess, data.n_classes)
                members /= np.maximum(members.sum(axis=0), 1)
                # The rows of each Z stay in this span, so Z is held by its coordinates there.
                span = np.linalg.qr(np.hstack([target @ self.components_, members]))[0].T
                reduced = span @ target
                for rows in sources:
                    structure = (span @ members).T[data.y[rows]]
                    A, T = X[rows] @ self.components_, reduced @ self.components_
                    coding = latent_low_rank(A, T, structure, self.alpha, self.sparsity)
                    unexplained = X[rows] - coding.Z @ reduced
                    cost += unexplained.T @ unexplained
                    residual = max(residual, coding.residual)
            self._project(data, scipy.linalg.eigh(scatter, cost)[1])
            self.history_.append({"residual": residual})
        self.n_iter_ = len(self.history_)

    def _project(self, data: Domains, rising: np.ndarray) -> None:
        self.components_ = unit_rows(rising.T[::-1][: self.n_components]).T
        self.labelled_, self.labels_ = (unit_rows(data.X[data.labelled] @ self.components_), data.y[data.labelled])

    def _nearest_labels(self, X: np.ndarray) -> np.ndarray:
        if not worth_approximating(X, self.labelled_):
            return self._projected_scores(X).argmax(axis=1)
        return self.labels_[approximate_neighbours(unit_rows(X @ self.components_), self.labelled_, 1)[1][:, 0]]

    def _projected_scores(self, X: np.ndarray) -> np.ndarray:
        Z = unit_rows(X @ self.components_)
        return nearest_label_scores(Z, self.labelled_, self.labels_, len(self.classes_))
