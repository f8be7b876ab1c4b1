"""Adaptation regularisation, least-squares form (Long, Wang, Ding, Pan and Yu, 2014)."""

from collections.abc import Callable

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg

from tlcore.methods.base import TransferClassifier
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.linalg import (
    NOMINAL_SHARPNESS,
    TINY,
    check_square,
    gaussian_kernel,
    joint_mmd_factor,
    laplacian,
    with_constant,
)
from tlcore.methods.numerics.products import products
from tlcore.methods.settings import choice, estimator, number

# On sparse rows, a system with more unknowns than this is solved by iteration. A smaller one is quicker to factorise.
_MOST_FACTORISED = 6000
# Iteration needs few steps only if the rows have unit length and σ is at least this.
_LEAST_ITERATED_SIGMA = 1e-3
# Iteration stops when the residual is this share of the right-hand side.
_RESIDUAL = 1e-5

Solver = Callable[[np.ndarray], np.ndarray]


def _iterative_solver(X: Matrix, rows: Matrix, sigma: float) -> Solver:
    """Maps R to (Xᵀ `rows` X + σI)⁻¹ XᵀR by conjugate gradients, which need products with X and no square matrix."""
    X, width = X.astype(float), X.shape[1]

    def times_the_system(flat: np.ndarray) -> np.ndarray:
        W = flat.reshape(width, -1)
        return (X.T @ (rows @ (X @ W)) + sigma * W).ravel()

    def solve(R: np.ndarray) -> np.ndarray:
        # All columns are solved as one long vector, so each is first given unit length to be solved equally well.
        moments = X.T @ R
        lengths = np.linalg.norm(moments, axis=0) + TINY
        system = LinearOperator((moments.size, moments.size), times_the_system, dtype=float)
        flat, unfinished = cg(system, (moments / lengths).ravel(), rtol=_RESIDUAL)
        if unfinished:
            raise ValueError("ARTL's linear system could not be solved. Raise sigma.")
        return flat.reshape(width, -1) * lengths

    return solve


@estimator
class ARTL(TransferClassifier):
    r"""Kernel ridge regression that also matches joint distributions and is smooth on a neighbour graph.

    .. math:: \|E(Y - F)\|^2 + \sigma\,\mathrm{tr}(\alpha^\top K\alpha)
        + \mathrm{tr}(F^\top(\lambda M + \gamma L)F), \qquad F = K\alpha

    E picks the labelled rows, M is the joint MMD matrix and L the graph's Laplacian. One
    factorisation serves every round, because M has low rank.

    Parameters
    ----------
    sigma, trade_off, gamma : float
        σ, λ and γ above.
    n_neighbors : int
    kernel : {"linear", "rbf"}
        The linear kernel works in the smaller of the rows and the features, "rbf" in the rows;
        past 20,000 it is refused. With the default settings, many sparse rows are solved by iteration instead.
    max_iter : int
        The most rounds of pseudo-labels.

    Examples
    --------
    >>> from tlcore import ARTL
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> ARTL().fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1]).predict(X[2:]).tolist()
    [0, 1]
    """

    stochastic = False

    sigma: float = number(0.1, above=True)
    trade_off: float = number(10.0)
    gamma: float = number(1.0)
    n_neighbors: int = number(10, 1)
    kernel: str = choice("linear", "rbf")
    max_iter: int = number(10, 1)

    def _fit(self, data: Domains) -> None:
        linear = self.kernel == "linear"
        X = with_constant(data.X) if linear else data.X
        converges_quickly = self.scaler_.row_power == 1 and self.sigma >= _LEAST_ITERATED_SIGMA
        iterative = linear and sp.issparse(X) and min(X.shape) > _MOST_FACTORISED and converges_quickly
        primal = iterative or (linear and X.shape[1] <= X.shape[0])
        if not iterative:
            advice = "Use kernel='linear' on fewer features, or SPL."
            check_square(X.shape[1] if primal else X.shape[0], "ARTL", advice)
        rows = sp.diags_array(data.labelled.astype(X.dtype))
        if self.gamma and data.target.any():
            rows = rows + self.gamma * laplacian(data.X, self.n_neighbors)
        kernel = products if linear else gaussian_kernel
        design = X if primal else kernel(X, X)
        solve = _iterative_solver(X, rows, self.sigma) if iterative else self._direct_solver(design, rows, primal)

        start = coef = solve(data.one_hot)
        labels = data.completed((design @ coef).argmax(axis=1))
        self.history_: list[dict[str, float]] = []
        for _ in range(self.max_iter):
            if self.trade_off and data.target.any():
                G = joint_mmd_factor(data, labels, marginal_weight=data.n_classes)
                V, measure = solve(G), (design.T @ G.astype(X.dtype)).T
                # Woodbury's identity adds λGGᵀ to the factorised matrix.
                capacitance = np.eye(len(measure)) / self.trade_off + measure @ V
                coef = start - V @ np.linalg.solve(capacitance, measure @ start)
            before, labels = labels, data.completed((design @ coef.astype(X.dtype)).argmax(axis=1))
            self.history_.append({"changed": data.changed(before, labels)})
            if not self.history_[-1]["changed"]:
                break
        self.n_iter_ = len(self.history_)
        self.coef_ = X.T @ coef if linear and not primal else coef
        self.rows_ = None if linear else X

    def _direct_solver(self, design: Matrix, rows: Matrix, primal: bool) -> Solver:
        system = products(design.T, (rows @ design).T) if primal else rows @ design
        system = system.astype(float)
        system[np.diag_indices_from(system)] += self.sigma
        factors = scipy.linalg.lu_factor(system, overwrite_a=True)
        return lambda R: scipy.linalg.lu_solve(factors, design.T @ R.astype(design.dtype) if primal else R)

    def _scores(self, X: Matrix) -> np.ndarray:
        design = with_constant(X) if self.rows_ is None else gaussian_kernel(X, self.rows_)
        return NOMINAL_SHARPNESS * (design @ self.coef_)
