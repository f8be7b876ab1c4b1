"""The conventions that every classifier shares."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics import accuracy_score, f1_score, recall_score
from sklearn.utils import Tags, _safe_indexing, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from tlcore.methods.numerics.carry_over import misleading_columns
from tlcore.methods.numerics.domains import Domains, Matrix, check_domains, split_domains
from tlcore.methods.numerics.scaling import KINDS, Scaler
from tlcore.methods.numerics.tables import TableEncoder, needs_encoding
from tlcore.methods.settings import check_settings, choice, estimator

# Rows are scored this many at a time, so that memory does not grow with them.
_BLOCK = 4096
# A share of zero becomes this before its logarithm is taken.
_LEAST_SHARE = 1e-30
_BANDS = 10


def check_matrix(model: BaseEstimator, X: Any, *, reset: bool) -> Matrix:
    """Finite floats, dense or CSR, with the columns that `fit` saw."""
    X = validate_data(model, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32])
    return sp.csr_array(X) if sp.issparse(X) else X


@dataclass(frozen=True)
class Scoring:
    """What a study hands to `extra_scores` once the fit is over: the scored rows, and their true labels.

    `scored` marks which of the target rows given to `fit` they are.
    """

    X: Any
    truth: np.ndarray
    scored: np.ndarray

    def accuracy(self, predicted: np.ndarray) -> float:
        """The percentage of right labels, given one for each scored row."""
        return round(100 * float(np.mean(predicted == self.truth)), 3)

    def balanced_accuracy(self, predicted: np.ndarray) -> float:
        """The same for each class that the scored rows hold, averaged so that a rare class counts as much as any."""
        return self._mean_over_classes(recall_score, predicted)

    def macro_f1(self, predicted: np.ndarray) -> float:
        """The harmonic mean of a class's precision and recall, in percent, averaged in the same way."""
        return self._mean_over_classes(f1_score, predicted)

    def _mean_over_classes(self, score: Any, predicted: np.ndarray) -> float:
        return round(100 * float(score(self.truth, predicted, labels=np.unique(self.truth), average="macro")), 3)

    def calibration_error(self, predicted: np.ndarray, confidence: np.ndarray) -> float:
        """The mean gap, in points, between confidence and accuracy, over ten bands of confidence of equal width."""
        band = np.minimum(confidence * _BANDS, _BANDS - 1).astype(int)
        gaps = np.bincount(band, confidence - (predicted == self.truth))
        return round(100 * float(abs(gaps).sum()) / len(band), 2)

    def target_accuracy(self, predicted: np.ndarray) -> float:
        """The same to two decimals, for curves, given a label for each target row of the fit."""
        return round(self.accuracy(predicted[self.scored]), 2)


class RequestsDomains(BaseEstimator):
    """Asks scikit-learn's metadata routing, which skada switches on, for `sample_domain` wherever it is accepted."""

    __metadata_request__fit: ClassVar = {"sample_domain": True}
    __metadata_request__predict: ClassVar = {"sample_domain": True, "allow_source": True}
    __metadata_request__predict_proba: ClassVar = {"sample_domain": True, "allow_source": True}
    __metadata_request__score: ClassVar = {"sample_domain": True, "allow_source": True, "sample_weight": True}
    __metadata_request__transform: ClassVar = {"sample_domain": True, "allow_source": True}


@estimator
class TransferClassifier(ClassifierMixin, RequestsDomains):
    """Base of all classifiers. A method implements `_fit` on scaled rows, and `_scores`.

    Parameters
    ----------
    scaling : {"auto", "counts", "rows", "lengths", "columns", "none"}
        How raw input is scaled: sublinear tf-idf, centred unit rows, unit rows that are not centred, or standardised
        columns. "auto" recognises counts. It treats other input as columns up to 32 features and as rows from 256,
        and blends the two in between; a column on a very different scale from the rest is always standardised.
        Both "rows" and "columns" pull wild cells in.
    random_state : int, RandomState or None
        Fixes the result.
    """

    #: Raise this when a change alters results: stored runs are keyed on it.
    behaviour: ClassVar[int] = 1
    #: Whether `random_state` matters beyond rounding. If not, a study runs the method once a split.
    stochastic: ClassVar[bool] = True
    #: Packages that it needs beyond tlcore's own requirements.
    requires: ClassVar[tuple[str, ...]] = ()

    __metadata_request__fit: ClassVar = {"labelled_target": True}

    scaling: str = choice(*KINDS)
    random_state: Any = None

    def fit(
        self, X: Any, y: Any, sample_domain: Any = None, labelled_target: Any = None, *, screen_columns: bool = True
    ) -> Self:
        """Learn from labelled source rows and unlabelled target rows.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            A DataFrame may hold categories, dates and missing cells.
        y : array of shape (n_rows,)
            Labels. On target rows they are never read, whatever they hold.
        sample_domain : integer array of shape (n_rows,), optional
            0 or more for each source, below 0 for the target. By default all rows are one source.
        labelled_target : boolean array of shape (n_rows,), optional
            The target rows whose labels may be used.
        screen_columns : bool
            Leave out a DataFrame's columns that do not carry over to the target: other dates, running numbers, and
            what is only filled in after the outcome. `left_out_` then gives each one's name and the reason.
        """
        check_settings(self)
        self.encoder_, self.left_out_ = None, {}
        if isinstance(X, pd.DataFrame) and X.size:
            misleading = {}
            if screen_columns:
                misleading = misleading_columns(X, split_domains(X, y, sample_domain, labelled_target)[0])
            misleading = misleading if len(misleading) < X.shape[1] else {}  # something must be left to learn from
            self.left_out_ = {X.columns[position]: reason for position, reason in misleading.items()}
            self.encoder_ = TableEncoder(X, tuple(misleading))
        data, self.classes_ = split_domains(self._check(X, reset=True), y, sample_domain, labelled_target)
        data = self._fit_scaling(data)
        self._fit(replace(data, X=self._scale(data.X)))
        return self

    def predict_proba(self, X: Any, sample_domain: Any = None, *, allow_source: bool = True) -> np.ndarray:
        """Class probabilities. Each row is taken as a target row, independently of the others.

        `sample_domain` and `allow_source` are accepted, here and below, because skada passes them. They change nothing.
        """
        return softmax(self._by_blocks(self._scores, X).astype(float), axis=1)

    def predict(self, X: Any, sample_domain: Any = None, *, allow_source: bool = True) -> np.ndarray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, sample_domain: Any = None, *, allow_source: bool = True
    ) -> float:
        """The share of rows that `predict` labels rightly.

        If `sample_domain` marks both source and target rows, as in a cross-validation fold, only the source rows
        count: as in `fit`, the target's labels are not read, so a search cannot tune on them by accident.
        """
        source = check_domains(sample_domain, len(y), need_source=False) >= 0
        if source.any() and not source.all():
            rows = np.flatnonzero(source)
            X, y = _safe_indexing(X, rows), np.array(np.asarray(y, dtype=object)[rows].tolist())
            sample_weight = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))

    def extra_scores(self, scoring: Scoring) -> dict[str, Any]:
        """What a study's record holds beside the accuracy. Raise `behaviour` when it changes."""
        return {}

    def tolerances(self) -> dict[str, float]:
        """How far each score of this fit may move on a processor that rounds differently. Others may not move."""
        return {"accuracy": 1.0}

    def embed(self, X: Any, *, source: bool = False) -> Matrix:
        """The rows as the fitted method represents them; class scores, if it learns nothing else.

        `source` says that they are source rows, for methods that treat the domains differently.
        """
        return self._by_blocks(self._embed_source if source else self._embed, X)

    def _embed(self, X: Matrix) -> Matrix:
        return self._scores(X)

    def _embed_source(self, X: Matrix) -> Matrix:
        return self._embed(X)

    def _by_blocks(self, function: Any, X: Any) -> Matrix:
        check_is_fitted(self)
        X = self._check(X, reset=False)
        parts = [function(self._scale(X[i : i + _BLOCK])) for i in range(0, X.shape[0], _BLOCK)]
        return sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.concatenate(parts)

    def _check(self, X: Any, *, reset: bool) -> Matrix:
        """X as a matrix. A DataFrame may hold categories, dates and missing cells, here or at `fit`."""
        if self.encoder_ is None or not (self.encoder_.widens or needs_encoding(X)):
            return check_matrix(self, X, reset=reset)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return check_array(self.encoder_(pd.DataFrame(X)), estimator=self, input_name="X")

    def _fit_scaling(self, data: Domains) -> Domains:
        self.scaler_ = Scaler(data.X, self._scaling)
        return data

    @property
    def _scaling(self) -> str:
        """A table with categories is scaled as a table, however many columns they make and however few are filled."""
        has_categories = self.encoder_ is not None and self.encoder_.categories
        return "columns" if self.scaling == "auto" and has_categories else self.scaling

    def _scale(self, X: Matrix) -> Matrix:
        return self.scaler_(X)

    def _fit(self, data: Domains) -> None:
        raise NotImplementedError

    def _scores(self, X: Matrix) -> np.ndarray:
        """Log-probabilities of scaled rows, up to a constant a row."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class DomainTransformer(TransformerMixin):
    """A transformer that learns from the domains, and then treats every row alike."""

    def fit_transform(self, X: Any, y: Any = None, sample_domain: Any = None, **fit_params: Any) -> Any:
        """`fit`, then `transform`. scikit-learn's own version would warn that `transform` misses `sample_domain`."""
        return self.fit(X, y, sample_domain, **fit_params).transform(X)


class EmbeddingClassifier(DomainTransformer, TransferClassifier):
    """A classifier that also offers its representation through `transform`. A method implements `_embed` too."""

    def transform(self, X: Any, sample_domain: Any = None, *, allow_source: bool = True) -> Matrix:
        """The learnt representation of each row."""
        return self.embed(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def log_shares(shares: np.ndarray) -> np.ndarray:
    """Scores whose softmax is proportional to the non-negative `shares`."""
    return np.log(np.maximum(shares, _LEAST_SHARE))


def decision_scores(model: Any, X: Matrix) -> np.ndarray:
    """A scikit-learn classifier's decision values, with one column a class even for two classes."""
    values = model.decision_function(X)
    return values if values.ndim == 2 else np.column_stack([-values, values]) / 2


def class_coefficients(model: Any, share: float) -> np.ndarray:
    """A linear scikit-learn classifier's weights: one column a class, with the bias last.

    With two classes it has one column, of which each class gets `share`, with opposite signs.
    """
    fitted = np.vstack([model.coef_.T, model.intercept_])
    return fitted if fitted.shape[1] > 1 else fitted * [-share, share]
