"""The plain network: the MultiDTNN paper's CNN row."""

from tlcore.methods.settings import estimator
from tlcore.methods.trainer import DeepClassifier


@estimator
class SourceOnly(DeepClassifier):
    r"""The deep methods' network, trained on the labelled rows with no adaptation term.

    .. math:: \mathrm{CE}(W\varphi(x) + b,\ y)

    Examples
    --------
    >>> from tlcore import SourceOnly
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> model = SourceOnly(max_iter=50, random_state=0).fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1])
    >>> model.predict(X[2:]).tolist()
    [0, 1]
    """
