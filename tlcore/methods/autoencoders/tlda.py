"""Transfer learning with deep autoencoders (Zhuang et al., 2015)."""

import copy
import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state

from tlcore.methods.base import Scoring, TransferClassifier, log_shares
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.scaling import Scaler
from tlcore.methods.settings import choice, estimator, number

#: After these steps, `history_` also holds the target's labels: 1, 2, 3, 5, 7, 10, 20, 30 and so on.
MILESTONES = frozenset(digit * 10**power for digit in (1, 2, 3, 5, 7) for power in range(7))
# Progress is measured over at least this many steps. A summed reconstruction error dwarfs the other terms, and
# starts to fall only after a plateau.
_LEAST_WINDOW = {"mean": 30, "sum": 50}
# Most fits whose classes can be separated take fewer steps than this. Others need several hundred.
_QUICK_FIT = 120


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
    solver : {"lbfgs", "plain-lbfgs", "descent"}
        L-BFGS with a preconditioner, from a decoder that already gives the features' means at least cost;
        L-BFGS with neither; or the paper's gradient descent with step `learning_rate`.
    max_iter : int
        The most steps of the solver. A fit that reaches them before it converges gives a `ConvergenceWarning`.
    tol : float
        Training has converged once the last tenth of the steps, and at least 30 (50 with the sum), lower the
        objective by less than this fraction of it. With 0 it runs on to `max_iter`, unless rounding errors leave
        no step that lowers the objective.
    learning_rate : float
        The step of gradient descent, η. The other solvers ignore it.
    pretrain_steps : int
        Steps of stacked pre-training for each layer, before the solver starts.
    grid_tol : float
        With two classes the reconstruction is interpolated, on a grid that is refined until the
        measured error is below this fraction of the objective. With more classes of sparse text, the outputs of rare
        words are approximated to the same error. 0 computes the reconstruction exactly.
    device : str
        A torch device.

    Attributes
    ----------
    history_ : list of dict
        For each ``step``, the ``objective`` and the four terms that add up to it: ``reconstruction``,
        ``label_loss``, ``divergence`` and ``weight_penalty``. After steps 1, 2, 3, 5, 7, 10, 20 and so on,
        the ``labels`` are the label layer's choices on the target rows, as positions in `classes_`.
    converged_ : bool
        Whether training stopped before `max_iter` made it.

    Examples
    --------
    >>> from tlcore import TLDA
    >>> X, y = [[0, 1], [1, 0], [0.1, 0.8], [0.9, 0.2]], ["a", "b", None, None]
    >>> TLDA(random_state=0).fit(X, y, sample_domain=[0, 0, -1, -1]).predict(X[2:]).tolist()
    ['a', 'b']
    """

    behaviour = 3

    head: str = choice("softmax", "label")
    n_components: int = number(10, 1)
    alpha: float = number(10.0)
    beta: float = number(10.0)
    gamma: float = number(1e-5)
    reconstruction: str = choice("mean", "sum")
    solver: str = choice("lbfgs", "plain-lbfgs", "descent")
    learning_rate: float = number(0.1, above=True)
    max_iter: int = number(5000, 1)
    tol: float = number(1e-3)
    pretrain_steps: int = number(0)
    grid_tol: float = number(1e-4)
    device: str = "cpu"

    def _fit_scaling(self, data: Domains) -> Domains:
        self.scaler_ = Scaler(data.X, self._scaling, positive=True)
        return data

    def _fit(self, data: Domains) -> None:
        self._fit_autoencoder(data)
        if self.tol and not self.converged_:
            warnings.warn(
                f"{type(self).__name__} had not converged after max_iter={self.max_iter} steps. Raise max_iter.",
                ConvergenceWarning,
                stacklevel=3,
            )
        embedded = self._embed(data.X)[data.labelled]
        self.softmax_ = LogisticRegression(max_iter=1000).fit(embedded, data.y[data.labelled])

    def _fit_autoencoder(self, data: Domains) -> None:
        # torch is slow to import, and a fitted model predicts without it.
        import torch

        from tlcore.methods.autoencoders import starts
        from tlcore.methods.autoencoders.autoencoder import Autoencoder
        from tlcore.methods.autoencoders.curvature import Curvature
        from tlcore.methods.autoencoders.training import train
        from tlcore.methods.numerics.lbfgs import LBFGS, Descent
        from tlcore.methods.numerics.tensors import check_device

        rng = check_random_state(self.random_state)
        row_factor = 1 / len(data.y) if self.reconstruction == "mean" else 1.0
        factors = (row_factor, self.alpha, self.beta, self.gamma)
        model = Autoencoder(data, self.n_components, factors, check_device(self.device), interpolate=self.grid_tol > 0)
        start, preconditioned = starts.plain_start(model, rng), self.solver == "lbfgs"
        if preconditioned:
            starts.settle_decoder(model, start)
        if self.pretrain_steps:
            starts.pretrain(model, start, self.pretrain_steps, rng)
        self.history_: list[dict[str, Any]] = []

        def remember(entry: dict[str, Any]) -> None:
            if entry["step"] in MILESTONES:
                logits = model.encode(model.unpack(solver.point))[1].cpu().numpy()
                entry["labels"] = logits[:, data.target].argmax(axis=0)
            self.history_.append(entry)

        with torch.inference_mode():  # the gradient is written by hand, so autograd's bookkeeping is wasted
            solver = Descent(model, start, self.learning_rate) if self.solver == "descent" else LBFGS(model, start)
            self.converged_ = train(
                model,
                solver,
                remember,
                curvature=Curvature(model, dense_features=not sp.issparse(data.X)) if preconditioned else None,
                max_iter=self.max_iter,
                tol=self.tol,
                least_window=_LEAST_WINDOW[self.reconstruction],
                grid_tol=self.grid_tol,
            )
        self.n_iter_, self.grid_ = len(self.history_), model.grid
        self.weights_ = {name: w.cpu().numpy() for name, w in model.unpack(solver.point)._asdict().items()}

    def _embed(self, X: Matrix) -> np.ndarray:
        return expit(X @ self.weights_["W1"] + self.weights_["b1"].T, dtype=float)

    def _scores(self, X: Matrix) -> np.ndarray:
        if self.head == "label":
            return self._embed(X) @ self.weights_["W2"].T + self.weights_["b2"].T
        return log_shares(self.softmax_.predict_proba(self._embed(X)))

    def tolerances(self) -> dict[str, float]:
        """L-BFGS magnifies rounding errors. A quick fit still ends at the same minimum; a slow one may find another.

        On a table, two minima of nearly one objective can be thirty points apart on the target.
        """
        slow = self.n_iter_ > _QUICK_FIT or self.reconstruction == "sum"
        points, objective_share = (35.0, 0.5) if slow else (4.0, 0.01)
        return {
            "accuracy": points,
            "label_head": points,
            "objective": objective_share * self.history_[-1]["objective"],
            # When a fit stops, and where it is half-way, differ as they do between seeds.
            "n_iter": 2 * self.n_iter_,
            "curve": 15,
            "objectives": 0.25 * self.history_[0]["objective"],
        }

    def extra_scores(self, scoring: Scoring) -> dict[str, Any]:
        """The label layer's accuracy, and how training ended. With `tol=0`, also the way there."""
        by_label_layer = copy.copy(self).set_params(head="label").predict(scoring.X)
        scores = {
            "label_head": scoring.accuracy(by_label_layer),
            "width": len(self.weights_["W1"]),
            "objective": round(self.history_[-1]["objective"], 4),
            "n_iter": self.n_iter_,
        }
        if self.tol == 0:
            marked = [entry for entry in self.history_ if "labels" in entry]
            # Rounding decides whether a fit finds no further step. It then keeps its last values up to `max_iter`.
            untaken = sum(self.n_iter_ < step <= self.max_iter for step in MILESTONES)
            curve = [scoring.target_accuracy(self.classes_[entry["labels"]]) for entry in marked]
            scores["objectives"] = [round(entry["objective"], 4) for entry in marked] + untaken * [scores["objective"]]
            scores["curve"] = curve + untaken * [round(scores["label_head"], 2)]
        return scores
