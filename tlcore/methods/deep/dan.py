"""Deep adaptation networks (Long, Cao, Wang and Jordan, 2015)."""

from torch import Tensor

from tlcore.methods.deep.losses import gaussian_mmd
from tlcore.methods.settings import choice, estimator, number
from tlcore.methods.trainer import Batch, DeepClassifier


@estimator
class DAN(DeepClassifier):
    r"""Match the domains in the last two layers, under several Gaussian kernels.

    .. math:: \mathrm{CE} + \lambda \sum_{\text{layers}} \sum_u \mathrm{MMD}^2_{k_u}

    Parameters
    ----------
    trade_off : float
        λ, the weight of the penalty that adapts.
    n_kernels : int
    kernel_ratio : float
        The kernels' widths step by this ratio, around the batch's mean squared distance.
    match_logits : bool
        Match the output layer as well as the hidden one.

    Examples
    --------
    >>> from tlcore import DAN
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> model = DAN(max_iter=50, random_state=0).fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1])
    >>> model.predict(X[2:]).tolist()
    [0, 1]
    """

    trade_off: float = number(1.0)
    n_kernels: int = number(5, 1)
    kernel_ratio: float = number(2.0, 1)
    match_logits: bool = choice(True, False)

    def _penalty(self, batch: Batch) -> Tensor:
        layers = [(batch.source, batch.target)]
        if self.match_logits:
            layers.append((self._logits(batch.source), self._logits(batch.target)))
        first, *rest = (gaussian_mmd(*layer, self.n_kernels, self.kernel_ratio) for layer in layers)
        return self.trade_off * sum(rest, first)
