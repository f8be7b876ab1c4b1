"""Joint probability distribution adaptation, Step 1 of MultiDTNN's Table 1 (Li, Wu, Xue and Gao, 2019)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tlcore.methods.deep.batches import batches_of_each_class
from tlcore.methods.deep.losses import conditional_mmd, linear_mmd
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.tensors import Rows
from tlcore.methods.settings import choice, estimator, number
from tlcore.methods.trainer import Batch, DeepClassifier, NetworkSettings


@estimator
class JPDASettings(NetworkSettings):
    """The parameters of the joint term, which `MultiDTNN` takes too."""

    trade_off: float = number(0.5)
    conditional: bool = choice(True, False)
    tol: float = number(0.0, high=1)


@estimator
class JPDA(JPDASettings, DeepClassifier):
    r"""Match the domains' means and their class means, with pseudo-labels on the target.

    .. math:: \mathrm{CE} + \lambda\Big(\|\bar\varphi_s - \bar\varphi_t\|^2
        + \sum_c \|\bar\varphi_s^c - \bar\varphi_t^c\|^2\Big)

    The activations φ are given unit length, so that shrinking them cannot lower the penalty. During
    adaptation, each batch holds every class: by its labels in the source, and by its pseudo-labels in the target.

    Parameters
    ----------
    trade_off : float
        λ, the weight of the penalty that adapts.
    conditional : bool
        Whether the class means are matched.
    tol : float
        Stop once a round changes no more than this share of the pseudo-labels.

    Attributes
    ----------
    history_ : list of dict
        The step and mean loss of each round; during adaptation, also the target's pseudo-``labels``
        and the share of them that ``changed``.

    Examples
    --------
    >>> from tlcore import JPDA
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> model = JPDA(max_iter=50, random_state=0).fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1])
    >>> model.predict(X[2:]).tolist()
    [0, 1]
    """

    def _source_batches(self, data: Domains, rng: np.random.RandomState, adapting: bool) -> Iterator[np.ndarray]:
        if not adapting:
            return super()._source_batches(data, rng, adapting)
        rows = np.flatnonzero(data.source)
        return batches_of_each_class(rows, data.y[rows], self.batch_size, rng)

    def _target_batches(self, data: Domains, rng: np.random.RandomState) -> Iterator[np.ndarray]:
        guesses = self.history_[-1]["labels"]
        return batches_of_each_class(np.arange(len(guesses)), guesses, self.batch_size, rng)

    @torch.no_grad()
    def _refresh(self, data: Domains, X: Rows, entry: dict[str, Any]) -> bool:
        rows = np.flatnonzero(data.target)
        guess = self._logits(self._hidden(X, rows)).argmax(dim=1).cpu().numpy()
        entry["labels"] = np.where(data.labelled[rows], data.y[rows], guess)
        earlier = [past["labels"] for past in self.history_[-2:-1] if "labels" in past]
        if earlier:
            entry["changed"] = float((entry["labels"] != earlier[0]).mean())
        return entry.get("changed", np.inf) <= self.tol

    def _penalty(self, batch: Batch) -> Tensor:
        source, target = functional.normalize(batch.source), functional.normalize(batch.target)
        distance = linear_mmd(source, target)  # Eq. 6
        if self.conditional:
            guesses = batch.labels.new_tensor(self.history_[-1]["labels"][batch.rows])
            distance = distance + conditional_mmd(source, target, batch.labels, guesses, len(self.classes_))  # Eq. 9
        return self.trade_off * distance  # Eq. 10
