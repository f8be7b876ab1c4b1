"""A classifier in the style of deep transfer low-rank coding (Ding and Fu, 2019)."""

import numpy as np

from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import (
    NOMINAL_SHARPNESS,
    joint_mmd_factor,
    ridge,
    shrink_singular_values,
    with_constant,
)
from tlcore.methods.numerics.scaling import unit_rows
from tlcore.methods.projected import ProjectedClassifier
from tlcore.methods.settings import estimator, number

# The penalty of the two ridge regressions: as much as one more row of unit length.
_RIDGE = 1.0


def code_layer(
    X: np.ndarray, G: np.ndarray, width: int, rank_penalty: float, alpha: float, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Codes Z and dictionary D, by alternating proximal steps from the truncated SVD."""
    rising = np.linalg.eigh(X.T @ X)[1].T  # one direction a row, by rising variance
    D = rising[::-1][:width].copy()
    Z = X @ D.T
    mmd_curvature = alpha * np.linalg.eigvalsh(G.T @ G).max(initial=0)
    for _ in range(steps):
        gram = D @ D.T
        rate = 1 / (np.linalg.eigvalsh(gram)[-1] + mmd_curvature)
        slope = Z @ gram - X @ D.T + G @ (alpha * (G.T @ Z))
        Z = shrink_singular_values(Z - rate * slope, rate * rank_penalty)
        gram = Z.T @ Z
        D -= (gram @ D - Z.T @ X) / max(np.linalg.eigvalsh(gram)[-1], 1e-12)
        D /= np.maximum(np.linalg.norm(D, axis=1, keepdims=True), 1)
    return Z, D


@estimator
class DTLC(ProjectedClassifier):
    r"""Layers of shared dictionaries whose codes have low rank and matching class means.

    .. math:: \tfrac12\|Z_{l-1} - Z_lD_l\|^2 + \lambda\|Z_l\|_* + \tfrac\alpha2\,\mathrm{tr}(Z_l^\top MZ_l)

    M is the joint MMD matrix of the current pseudo-labels. A ridge classifier on the last codes gives
    the class. New rows are coded by the linear map that best gives the target's codes. This is a
    reconstruction from the paper's description.

    Parameters
    ----------
    n_components, n_layers : int
        The first layer's width, and the number of layers. Each is half as wide as the one before.
    rank_penalty, alpha : float
        λ and α above.
    n_steps : int
        Proximal steps a layer and pass.
    max_iter : int
        Passes over the stack, each with fresh pseudo-labels.

    Examples
    --------
    >>> from tlcore import DTLC
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> DTLC().fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1]).predict(X[2:]).tolist()
    [0, 1]
    """

    n_components: int = number(128, 1)
    n_layers: int = number(2, 1)
    rank_penalty: float = number(0.1)
    alpha: float = number(10.0)
    n_steps: int = number(20, 1)
    max_iter: int = number(5, 1)

    def _fit_projected(self, data: Domains) -> None:
        self.encoders_: list[np.ndarray] = []
        self._fit_classifier(data, data.X)
        labels = data.completed(self._projected_scores(data.X).argmax(axis=1))
        self.history_: list[dict[str, float]] = []
        for _ in range(self.max_iter):
            G, codes, self.encoders_ = joint_mmd_factor(data, labels), data.X, []
            for layer in range(self.n_layers):
                halved = self.n_components // 2**layer
                width = max(halved, min(self.n_components, data.n_classes))  # but no narrower than the classes
                below = codes
                codes, D = code_layer(below, G, width, self.rank_penalty, self.alpha, self.n_steps)
                # Directions that the target does not span keep the dictionary's own coding.
                seen = below[data.target]
                unexplained = codes[data.target] - seen @ D.T
                self.encoders_.append(D.T + ridge(seen.T @ seen, seen.T @ unexplained, _RIDGE))
                codes = unit_rows(codes)
            self._fit_classifier(data, codes)
            before, labels = labels, data.completed(self._projected_scores(data.X).argmax(axis=1))
            self.history_.append({"changed": data.changed(before, labels)})
            if not self.history_[-1]["changed"]:
                break
        self.n_iter_ = len(self.history_)

    def _fit_classifier(self, data: Domains, codes: np.ndarray) -> None:
        Z = with_constant(codes[data.labelled])
        self.coef_ = ridge(Z.T @ Z, Z.T @ data.one_hot[data.labelled], _RIDGE)

    def _projected_scores(self, X: np.ndarray) -> np.ndarray:
        for encoder in self.encoders_:
            X = unit_rows(X @ encoder)
        return NOMINAL_SHARPNESS * with_constant(X) @ self.coef_
