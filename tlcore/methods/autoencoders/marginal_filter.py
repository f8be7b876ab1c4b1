"""D-TLDA's Algorithm 1, as we reconstruct it."""

import math
from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tlcore.methods.base import DomainTransformer, RequestsDomains, check_matrix
from tlcore.methods.numerics.columns import column_range
from tlcore.methods.numerics.domains import Matrix, check_domains
from tlcore.methods.settings import check_settings, choice, estimator, number

# A difference of shares under this many standard errors may be chance.
_STANDARD_ERRORS = 3


@estimator
class FilterSettings:
    """The filter's parameters, which `DTLDA` takes too."""

    u: float = number(1e-5)
    min_fraction: float = number(0.5, high=1)
    reading: str = choice("feature", "all-pairs", "instance")
    distance: str = choice("absolute", "normalised-euclidean", "hellinger", "hamming")


def _shares(totals: np.ndarray) -> np.ndarray:
    return totals / (totals.sum() or 1)


def _share_variance(X: Matrix, shares: np.ndarray, total: float) -> np.ndarray:
    """The sampling variance of each feature's share of one domain's `total`, to first order."""
    X = X.astype(float)
    row_totals = X.sum(axis=1)
    row_totals -= row_totals.mean()
    own = (X * X).sum(axis=0) - X.sum(axis=0) ** 2 / X.shape[0]
    scatter = own - 2 * shares * (row_totals @ X) + shares**2 * (row_totals @ row_totals)
    return np.maximum(scatter, 0) / (total or 1) ** 2


def _gap_to_nearest(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.concatenate([[-np.inf], np.sort(others), [np.inf]])
    above = np.searchsorted(others, values)
    return np.minimum(others[above] - values, values - others[above - 1])


@estimator
class MarginalFilter(FilterSettings, DomainTransformer, SelectorMixin, RequestsDomains):
    r"""Keep the features that have nearly the same share of the total in both domains.

    .. math:: p_j = \frac{\sum_i x_{ij}}{\sum_{i,l} x_{il}}, \qquad
        \text{keep } j \text{ if } |p_j^{(s)} - p_j^{(t)}| \le u

    Signed columns are first shifted to start at zero. Without target rows, everything is kept.

    Parameters
    ----------
    u : float
        The largest difference of shares.
    min_fraction : float
        u is absolute, so alone it empties small feature sets. Where it would keep less than this fraction of the
        occupied features, the closest that many stay, and so does any whose difference is under three standard
        errors. 0 gives the paper's rule, short of keeping nothing.
    reading : {"feature", "all-pairs", "instance"}
        Compare a feature with itself; with every target feature (the text of Eq. 13); or compare
        rows' shares and keep rows, in `rows_` (Eq. 12 as printed).
    distance : {"absolute", "normalised-euclidean", "hellinger", "hamming"}
        What ranks the features. u is in the absolute distance's units, so the others keep as many
        features as it would. "hamming" compares how often a feature is present.

    Examples
    --------
    >>> from tlcore import MarginalFilter
    >>> X = [[5, 4, 1], [5, 1, 4]]
    >>> MarginalFilter(min_fraction=0).fit(X, sample_domain=[0, -1]).get_support()
    array([ True, False, False])
    """

    def fit(self, X: Any, y: Any = None, sample_domain: Any = None) -> Self:
        """Choose the features. `y` is never read."""
        check_settings(self)
        X = check_matrix(self, X, reset=True)
        target = check_domains(sample_domain, X.shape[0]) < 0
        self.support_ = np.ones(X.shape[1], dtype=bool)
        self.rows_ = np.ones(X.shape[0], dtype=bool)
        if not target.any():
            return self
        low, high = column_range(X)
        shift = np.minimum(low, 0).astype(float)
        if self.reading == "instance":
            totals = X.sum(axis=1, dtype=float) - shift.sum()
            for side in (target, ~target):
                gap = _gap_to_nearest(_shares(totals[side]), _shares(totals[~side]))
                self.rows_[side] = self._closest(gap, gap)
            return self

        sides = np.stack([~target, target]).astype(float)
        rows_a_side = sides.sum(axis=1, keepdims=True)
        totals = sides @ X - rows_a_side * shift
        p, q = _shares(totals[0]), _shares(totals[1])  # Eq. 12
        gap = abs(p - q) if self.reading == "feature" else _gap_to_nearest(p, q)  # Eq. 13
        occupied = high > shift
        rank = self._other_distance(X, sides, p, q) if self.distance != "absolute" else gap
        self.support_[occupied] = self._closest(gap[occupied], rank[occupied])
        if np.count_nonzero(gap[occupied] <= self.u) < self.min_fraction * occupied.sum():
            # u is too small for these features. Ranking alone would drop some even from two samples of one domain.
            variance = _share_variance(X[~target], p, totals[0].sum()) + _share_variance(X[target], q, totals[1].sum())
            self.support_ |= gap < _STANDARD_ERRORS * np.sqrt(variance)
        return self

    def transform(self, X: Any, sample_domain: Any = None, *, allow_source: bool = True) -> Any:
        """The kept features. The other arguments are accepted because skada passes them, and change nothing."""
        return super().transform(X)

    def _other_distance(self, X: Matrix, sides: np.ndarray, p: np.ndarray, q: np.ndarray) -> np.ndarray:
        if self.distance == "hellinger":
            return abs(np.sqrt(p) - np.sqrt(q))
        if self.distance == "hamming":
            present = sides @ (X != 0) / sides.sum(axis=1, keepdims=True)
            return abs(present[0] - present[1])
        variance = (X * X).mean(axis=0) - X.mean(axis=0) ** 2
        return abs(p - q) / np.sqrt(np.maximum(variance, 1e-30))

    def _closest(self, gap: np.ndarray, rank: np.ndarray) -> np.ndarray:
        count = max(np.count_nonzero(gap <= self.u), math.ceil(self.min_fraction * len(gap)), 1)
        keep = np.zeros(len(gap), dtype=bool)
        keep[np.argsort(rank, kind="stable")[:count]] = True
        return keep

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
