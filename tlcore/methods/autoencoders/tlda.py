"""Transfer learning with deep autoencoders (Zhuang et al., 2015)."""

import math

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state

from tlcore.methods.base import TransferClassifier, log_shares
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.scaling import Scaler
from tlcore.methods.settings import choice, estimator, number

_FIRST_GRID = (4, 2)
_REFINE_EVERY = 10


@estimator
class TLDA(TransferClassifier):
    r"""An autoencoder whose embedding is matched across domains and whose middle layer holds the labels.

    .. math:: \frac1n \sum_i \|\hat x_i - x_i\|^2 + \alpha\, \mathrm{CE}(W_2 y + b_2, l)
        + \beta\, [D(P_s \| P_t) + D(P_t \| P_s)] + \gamma \|\theta\|^2

    :math:`y` is the embedding, :math:`l` the source labels, and :math:`P_s, P_t` the domains' mean
    embeddings, scaled to sum to one.

    Parameters
    ----------
    head : {"softmax", "label"}
        Predict by logistic regression on the embedding (variant 2) or by the label layer (variant 1).
        One fit serves both: `set_params(head=...)` needs no new fit.
    n_components : int
        The embedding's width, k.
    alpha, beta, gamma : float
        Weights of the label loss, the divergence and the squared weights.
    reconstruction : {"mean", "sum"}
        How the reconstruction error is taken over rows. The paper's Eq. 4 prints the sum.
    solver : {"lbfgs", "descent"}
        L-BFGS, or the paper's gradient descent with step `learning_rate`.
    max_iter, pretrain_steps : int
        Steps of the solver, and of stacked pre-training for each layer before it.
    grid_tol : float
        With two classes the reconstruction is interpolated, on a grid that is refined until the
        measured error is below this fraction of the objective. 0 computes it exactly.
    device : str
        A torch device.

    Attributes
    ----------
    history_ : list of dict
        The objective after each step.

    Examples
    --------
    >>> X, y = [[0, 1], [1, 0], [0.1, 0.8], [0.9, 0.2]], ["a", "b", None, None]
    >>> TLDA(random_state=0).fit(X, y, sample_domain=[0, 0, -1, -1]).predict(X[2:]).tolist()
    ['a', 'b']
    """

    head: str = choice("softmax", "label")
    n_components: int = number(10, 1)
    alpha: float = number(10.0)
    beta: float = number(10.0)
    gamma: float = number(1e-5)
    reconstruction: str = choice("mean", "sum")
    solver: str = choice("lbfgs", "descent")
    learning_rate: float = number(0.1, above=True)
    max_iter: int = number(100, 1)
    pretrain_steps: int = number(0)
    grid_tol: float = number(1e-5)
    device: str = "cpu"

    def _fit_scaling(self, data: Domains) -> Domains:
        self.scaler_ = Scaler(data.X, self.scaling, positive=True)
        return data

    def _fit(self, data: Domains) -> None:
        from tlcore.methods.autoencoders.autoencoder import Autoencoder, pretrain
        from tlcore.methods.numerics.lbfgs import LBFGS, Descent
        from tlcore.methods.numerics.tensors import check_device

        rng = check_random_state(self.random_state)
        row_factor = 1 / len(data.y) if self.reconstruction == "mean" else 1.0
        factors = (row_factor, self.alpha, self.beta, self.gamma)
        model = Autoencoder(data, self.n_components, factors, check_device(self.device))
        model.grid = _FIRST_GRID if data.n_classes == 2 and self.grid_tol else None
        start = model.initial(rng)
        if self.pretrain_steps:
            pretrain(model, start, self.pretrain_steps, rng)
        solver = LBFGS(model, start) if self.solver == "lbfgs" else Descent(model, start, self.learning_rate)

        def refine() -> bool:
            if changed := model.refine(solver.point, self.grid_tol * solver.value):
                solver.refresh()
            return changed

        self.history_: list[dict[str, float]] = []
        for step in range(1, self.max_iter + 1):
            moved = solver.step() or (refine() and solver.step())
            if not math.isfinite(solver.value):
                raise FloatingPointError("The objective is not finite: lower learning_rate, or scale the input.")
            if step % _REFINE_EVERY == 0 or step == self.max_iter:
                refine()
            self.history_.append({"objective": solver.value})
            if not moved:
                break
        self.n_iter_, self.grid_ = len(self.history_), model.grid
        self.weights_ = {name: w.cpu().numpy() for name, w in model.unpack(solver.point)._asdict().items()}
        embedded = self._embed(data.X)[data.labelled]
        self.softmax_ = LogisticRegression(max_iter=1000).fit(embedded, data.y[data.labelled])

    def _embed(self, X: Matrix) -> np.ndarray:
        return expit(X @ self.weights_["W1"] + self.weights_["b1"].T, dtype=float)

    def _scores(self, X: Matrix) -> np.ndarray:
        if self.head == "label":
            return self._embed(X) @ self.weights_["W2"].T + self.weights_["b2"].T
        return log_shares(self.softmax_.predict_proba(self._embed(X)))
