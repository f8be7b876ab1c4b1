"""scikit-learn's classifiers and skada's adapters, given the same scaled rows as every other method."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from tlcore.methods.autoencoders.marginal_filter import MarginalFilter
from tlcore.methods.base import TransferClassifier, decision_scores, log_shares
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.logistic import logistic_regression
from tlcore.methods.numerics.scaling import KINDS, Scaler
from tlcore.methods.projected import ProjectedClassifier
from tlcore.methods.settings import choice, estimator, number

#: Four ways to map one domain onto the other, and two that reweigh the source's rows.
SKADA_ADAPTERS = (
    "CORAL",
    "SubspaceAlignment",
    "LinearOTMapping",
    "EntropicOTMapping",
    "DiscriminatorReweight",
    "KLIEPReweight",
)


@estimator
class Baseline(TransferClassifier):
    """A scikit-learn classifier on the labelled rows."""

    stochastic = False

    def _model(self) -> Any:
        raise NotImplementedError

    def _fit(self, data: Domains) -> None:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.model_ = self._model().fit(data.X[data.labelled], data.y[data.labelled])

    def _scores(self, X: Matrix) -> np.ndarray:
        if hasattr(self.model_, "decision_function"):
            return decision_scores(self.model_, X)
        return log_shares(self.model_.predict_proba(X))


@estimator
class Commonest(Baseline):
    """Always the class that most labelled rows have. A method that cannot beat it has learnt nothing of use."""

    def _model(self) -> Any:
        return DummyClassifier(strategy="prior")


@estimator
class LR(Baseline):
    """Logistic regression."""

    C: float = number(1.0, above=True)

    def _model(self) -> Any:
        return logistic_regression(self.C, max_iter=1000)


@estimator
class FilteredLR(LR):
    """Logistic regression behind D-TLDA's filter: the filter with no autoencoder."""

    u: float = number(1e-5)

    def _fit_scaling(self, data: Domains) -> Domains:
        self.kept_ = MarginalFilter(u=self.u, min_fraction=0).fit(data.X, sample_domain=data.domain).support_
        self.scaler_ = Scaler(data.X[:, self.kept_], self._scaling, whole=data.X)
        return data

    def _scale(self, X: Matrix) -> Matrix:
        return self.scaler_(X[:, self.kept_])


@estimator
class SVM(Baseline):
    """A linear support vector machine."""

    C: float = number(1.0, above=True)

    def _model(self) -> Any:
        return LinearSVC(C=self.C, random_state=0)


@estimator
class NN(Baseline):
    """One hidden layer, trained by L-BFGS until its loss stops falling.

    A small gradient is no sign of convergence here: the training rows are fitted within twenty steps, and the
    weight penalty then moves the accuracy by several points.
    """

    behaviour = 2
    stochastic = True

    n_hidden: int = number(10, 1)
    max_iter: int = number(2000, 1)

    def tolerances(self) -> dict[str, float]:
        # L-BFGS magnifies rounding errors, and this loss is nearly flat around its minimum.
        return {"accuracy": 4.0}

    def _model(self) -> Any:
        return MLPClassifier(
            (self.n_hidden,), solver="lbfgs", max_iter=self.max_iter, tol=0, random_state=self.random_state
        )

    def _fit(self, data: Domains) -> None:
        # At the minimum, a column that no labelled row uses has no weight. Leaving it out saves the time.
        self.used_ = np.flatnonzero((data.X[data.labelled] != 0).sum(axis=0))
        super()._fit(replace(data, X=data.X[:, self.used_]))

    def _scores(self, X: Matrix) -> np.ndarray:
        return super()._scores(X[:, self.used_])


@estimator
class Forest(Baseline):
    """A random forest with scikit-learn's defaults. Trees need no scaling."""

    stochastic = True

    scaling: str = choice("none", *(kind for kind in KINDS if kind != "none"))
    n_estimators: int = number(100, 1)

    def _model(self) -> Any:
        return RandomForestClassifier(self.n_estimators, random_state=self.random_state)


@estimator
class NearestNeighbour(Baseline):
    """The nearest labelled row."""

    def _model(self) -> Any:
        return KNeighborsClassifier(1)


@estimator
class Skada(ProjectedClassifier):
    """One of skada's adapters before logistic regression. They need dense rows, hence the projection."""

    behaviour = 2
    requires = ("skada",)

    adapter: str = choice(*SKADA_ADAPTERS)
    C: float = number(10.0, above=True)

    def _fit_projected(self, data: Domains) -> None:
        import skada

        options: dict[str, dict] = {
            "SubspaceAlignment": {"n_components": min(100, (data.X.shape[1] + 1) // 2), "random_state": 0},
            # A kernel of this width suits rows of unit length, and so does the entropic penalty below.
            "KLIEPReweight": {"gamma": 1.0, "random_state": 0},
            "EntropicOTMapping": {"reg_e": 0.1, "max_iter": 100, "tol": 1e-5},
        }
        adapter = getattr(skada, f"{self.adapter}Adapter")(**options.get(self.adapter, {}))
        # skada turns routing on when it is first imported, but any caller may have turned it off since.
        with warnings.catch_warnings(), config_context(enable_metadata_routing=True):
            # skada's stopping threshold is below what Sinkhorn's iteration reaches here.
            warnings.filterwarnings("ignore", "Sinkhorn did not converge")
            warnings.filterwarnings("ignore", "Maximum iteration reached")  # as is KLIEP's
            classifier = logistic_regression(self.C, max_iter=1000).set_fit_request(sample_weight=True)
            self.model_ = skada.make_da_pipeline(adapter, classifier)
            self.model_.fit(data.X, data.y, sample_domain=np.where(data.target, -1, 1))

    def _projected_scores(self, X: np.ndarray) -> np.ndarray:
        with config_context(enable_metadata_routing=True):
            return log_shares(self.model_.predict_proba(X, sample_domain=np.full(len(X), -1)))
