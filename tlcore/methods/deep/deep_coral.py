"""Deep correlation alignment (Sun and Saenko, 2016)."""

from torch import Tensor

from tlcore.methods.deep.losses import coral
from tlcore.methods.settings import choice, estimator, number
from tlcore.methods.trainer import Batch, DeepClassifier


@estimator
class DeepCORAL(DeepClassifier):
    r"""Match the domains' covariances in an m-wide layer.

    .. math:: \mathrm{CE} + \lambda\,\|\Sigma_s - \Sigma_t\|_F^2 / 4m^2

    Parameters
    ----------
    trade_off : float
        λ, the weight of the penalty that adapts.
    layer : {"logits", "hidden"}
        Where the covariances are taken.

    Examples
    --------
    >>> from tlcore import DeepCORAL
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> model = DeepCORAL(max_iter=50, random_state=0).fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1])
    >>> model.predict(X[2:]).tolist()
    [0, 1]
    """

    trade_off: float = number(1.0)
    layer: str = choice("logits", "hidden")

    def _penalty(self, batch: Batch) -> Tensor:
        sides = (batch.source, batch.target)
        return self.trade_off * coral(*(map(self._logits, sides) if self.layer == "logits" else sides))
