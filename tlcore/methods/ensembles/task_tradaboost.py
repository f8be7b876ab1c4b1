"""TaskTrAdaBoost (Yao and Doretto, 2010)."""

import numpy as np

from tlcore.methods.base import log_shares
from tlcore.methods.ensembles import boosting
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import with_constant
from tlcore.methods.projected import ProjectedClassifier
from tlcore.methods.settings import estimator, number


@estimator
class TaskTrAdaBoost(ProjectedClassifier):
    r"""Boost on each source, pool the weak classifiers, then boost over the pool on the target.

    .. math:: \alpha_t = \ln\frac{1 - \varepsilon_t}{\varepsilon_t} + \ln(C - 1), \qquad
        f(x) = \arg\max_c \sum_t \alpha_t [h_t(x) = c]

    Without target labels, the second phase runs on the sources' consensus and so only rewards agreement.

    Parameters
    ----------
    max_iter : int
        The most rounds on each source.
    penalty : float
        The ridge penalty of the weak classifiers, against row weights that sum to one.

    Examples
    --------
    >>> from tlcore import TaskTrAdaBoost
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> TaskTrAdaBoost().fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1]).predict(X[2:]).tolist()
    [0, 1]
    """

    behaviour = 2

    max_iter: int = number(20, 1)
    penalty: float = number(0.01, above=True)

    def _fit_projected(self, data: Domains) -> None:
        committees = [self._boost(data.take(data.domain == source)) for source in data.sources]
        pool = [coef for learners, _ in committees for coef in learners]
        if data.target.any():
            X = with_constant(data.X[data.target])
            by_source = np.stack([boosting.hard_vote(X, *committee) for committee in committees])
            predictions = np.stack([(X @ coef).argmax(axis=1) for coef in pool])
            picks = boosting.select_on_target(predictions, by_source, data.y[data.target])
        else:
            alphas = np.concatenate([alphas for _, alphas in committees])
            picks = [pick._replace(alpha=alphas[pick.member]) for pick in boosting.equal_picks(len(pool))]
        self.learners_ = [-pool[pick.member] if pick.negated else pool[pick.member] for pick in picks]
        self.alphas_ = [pick.alpha for pick in picks]
        origin = np.repeat(data.sources, [len(alphas) for _, alphas in committees])
        self.history_ = [pick._asdict() | {"source": int(origin[pick.member])} for pick in picks]
        self.n_iter_ = len(picks)

    def _boost(self, source: Domains) -> tuple[list[np.ndarray], list[float]]:
        X, weights = with_constant(source.X), np.full(len(source.y), 1 / len(source.y))
        learners: list[np.ndarray] = []
        alphas: list[float] = []
        for _ in range(self.max_iter):
            coef = boosting.weak_learner(boosting.weighted_moments(X, source.one_hot, weights), self.penalty)
            wrong = (X @ coef).argmax(axis=1) != source.y
            alpha, weights = boosting.samme_step(wrong, weights, source.n_classes)
            if alpha > 0 or not learners:
                learners.append(coef)
                alphas.append(max(alpha, boosting.LEAST_WEIGHT))
            if alpha <= 0 or not wrong.any():
                break
        return learners, alphas

    def _projected_scores(self, X: np.ndarray) -> np.ndarray:
        return log_shares(boosting.hard_vote(with_constant(X), self.learners_, self.alphas_))
