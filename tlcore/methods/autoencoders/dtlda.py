"""Domain-adapted TLDA (Dev, Ashraf, Muhuri and Kumar, 2022)."""

from dataclasses import fields

from tlcore.methods.autoencoders.marginal_filter import FilterSettings, MarginalFilter
from tlcore.methods.autoencoders.tlda import TLDA
from tlcore.methods.numerics.columns import clipped, profile_columns
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.scaling import Scaler, holds_counts
from tlcore.methods.settings import estimator


@estimator
class DTLDA(FilterSettings, TLDA):
    r"""`TLDA` on the features that `MarginalFilter` keeps: those with :math:`|p_j^{(s)} - p_j^{(t)}| \le u`.

    It takes the parameters of both. The filter sees the raw values; scaling comes after it.

    Attributes
    ----------
    filter_ : MarginalFilter
        The fitted filter.

    Examples
    --------
    >>> from tlcore import DTLDA
    >>> X, y = [[4, 0, 6], [0, 4, 6], [4, 0, 1], [0, 4, 1]], [0, 1, None, None]
    >>> model = DTLDA(random_state=0).fit(X, y, sample_domain=[0, 0, -1, -1])
    >>> model.filter_.get_support().tolist(), model.predict(X[2:]).tolist()
    ([True, True, False], [0, 1])
    """

    def _fit_scaling(self, data: Domains) -> Domains:
        settings = {field.name: getattr(self, field.name) for field in fields(FilterSettings)}
        whole = data.X
        self.filter_ = MarginalFilter(**settings).fit(self._tamed(whole), sample_domain=data.domain)
        if not self.filter_.rows_.all():
            data = data.take(self.filter_.rows_)
            if len(set(data.y[data.labelled])) < data.n_classes:
                raise ValueError("The filter removed every labelled row of a class: raise u or min_fraction.")
        self.scaler_ = Scaler(data.X[:, self.filter_.support_], self._scaling, positive=True, whole=whole)
        return data

    def _tamed(self, X: Matrix) -> Matrix:
        """What the filter sees. One wild measurement would sway every share, so such cells are pulled in."""
        if self._scaling in {"counts", "none"} or holds_counts(X):
            return X
        profile = profile_columns(X)
        return clipped(X.copy(), profile.lower, profile.upper)

    def _scale(self, X: Matrix) -> Matrix:
        return self.scaler_(X[:, self.filter_.support_])
