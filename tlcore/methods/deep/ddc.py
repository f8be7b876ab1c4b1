"""Deep domain confusion (Tzeng, Hoffman, Zhang, Saenko and Darrell, 2014)."""

from torch import Tensor

from tlcore.methods.deep.losses import linear_mmd
from tlcore.methods.settings import estimator, number
from tlcore.methods.trainer import Batch, DeepClassifier


@estimator
class DDC(DeepClassifier):
    r"""Match the domains' mean activations.

    .. math:: \mathrm{CE} + \lambda\,\|\bar\varphi_s - \bar\varphi_t\|^2

    Parameters
    ----------
    trade_off : float
        λ, the weight of the penalty that adapts.

    Examples
    --------
    >>> from tlcore import DDC
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> model = DDC(max_iter=50, random_state=0).fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1])
    >>> model.predict(X[2:]).tolist()
    [0, 1]
    """

    trade_off: float = number(0.25)

    def _penalty(self, batch: Batch) -> Tensor:
        return self.trade_off * linear_mmd(batch.source, batch.target)
