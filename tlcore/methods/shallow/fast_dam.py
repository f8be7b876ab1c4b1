"""The fast domain adaptation machine (Duan, Tsang, Xu and Chua, 2009)."""

import numpy as np
from scipy.special import softmax
from sklearn.svm import SVR, LinearSVC

from tlcore.methods.base import class_coefficients
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import NOMINAL_SHARPNESS, check_square, with_constant
from tlcore.methods.projected import ProjectedClassifier
from tlcore.methods.settings import estimator, number


def _one_against_rest(source: Domains) -> np.ndarray:
    """Linear SVMs, one column a class, with the bias last. A class that the source lacks scores −1."""
    coef = np.zeros((source.X.shape[1] + 1, source.n_classes))
    coef[-1] = np.where(source.one_hot.all(axis=0), 1, -1)
    if len(set(source.y)) > 1:
        svm = LinearSVC(dual=True, random_state=0, max_iter=5000).fit(source.X, source.y)
        coef[:, svm.classes_] = class_coefficients(svm, 1.0)
    return coef


@estimator
class FastDAM(ProjectedClassifier):
    r"""Support vector regression on the target rows, towards the relevance-weighted source SVMs.

    .. math:: \tilde y = \sum_s \gamma_s f^s(x), \quad \gamma_s \propto e^{-\beta\,\mathrm{MMD}_s^2},
        \qquad \tilde K = K + \mathrm{diag}(1/\lambda)

    Labelled target rows take their own label for :math:`\tilde y`. The kernel is formed on the target
    rows, so more than 20,000 of them are refused. With under two a class, the sources' SVMs decide.

    Parameters
    ----------
    beta : float
        How sharply near sources are preferred.
    C, epsilon : float
        The regression's cost and tube.
    lambda_labelled, lambda_unlabelled : float
        How closely each kind of row is followed.

    Examples
    --------
    >>> from tlcore import FastDAM
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> FastDAM().fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1]).predict(X[2:]).tolist()
    [0, 1]
    """

    beta: float = number(10.0)
    C: float = number(1.0, above=True)
    epsilon: float = number(0.1)
    lambda_labelled: float = number(1.0, above=True)
    lambda_unlabelled: float = number(1.0, above=True)

    def _fit(self, data: Domains) -> None:
        check_square(int(data.target.sum()), "FastDAM", "Fit on a sample of the target, or use MultiDTNN.")
        super()._fit(data)

    def _fit_projected(self, data: Domains) -> None:
        sources, target = ([data.take(data.domain == source) for source in data.sources], data.take(data.target))
        gaps = [np.sum((s.X.mean(axis=0) - target.X.mean(axis=0)) ** 2) if len(target.y) else 0 for s in sources]
        self.source_weights_ = softmax(-self.beta * np.array(gaps))
        # A source has no say on a class that it lacks, unless all lack it.
        say = self.source_weights_[:, None] * np.array([s.one_hot.any(axis=0) for s in sources]) + 1e-12
        by_source = np.stack([_one_against_rest(source) for source in sources])  # sources × features × classes
        self.coef_ = np.einsum("sfc,sc->fc", by_source, say / say.sum(axis=0))
        if len(target.y) < 2 * data.n_classes:
            return
        wanted = np.where(target.labelled[:, None], 2 * target.one_hot - 1, with_constant(target.X) @ self.coef_)
        K = target.X @ target.X.T
        K[np.diag_indices_from(K)] += 1 / np.where(target.labelled, self.lambda_labelled, self.lambda_unlabelled)
        for label, values in enumerate(wanted.T):
            svr = SVR(kernel="precomputed", C=self.C, epsilon=self.epsilon).fit(K, values)
            self.coef_[:, label] = np.append(svr.dual_coef_[0] @ target.X[svr.support_], svr.intercept_)

    def _projected_scores(self, X: np.ndarray) -> np.ndarray:
        return NOMINAL_SHARPNESS / 2 * with_constant(X) @ self.coef_  # the scores span two, from −1 to 1
