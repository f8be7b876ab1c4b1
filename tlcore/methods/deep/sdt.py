"""Simultaneous deep transfer across domains and tasks (Tzeng, Hoffman, Darrell and Saenko, 2015)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tlcore.methods.deep.losses import confusion
from tlcore.methods.deep.network import Network, linear
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import class_means
from tlcore.methods.numerics.tensors import Rows
from tlcore.methods.settings import estimator, number
from tlcore.methods.trainer import Batch, DeepClassifier

# The domain classifier sees activations of this fixed length. On raw ones, which keep growing, its steps overshoot.
_CRITIC_INPUT_LENGTH = 4.0


@estimator
class SDT(DeepClassifier):
    r"""Confuse a domain classifier, and give labelled target rows the source's soft labels.

    .. math:: \mathrm{CE} + \lambda L_{\text{confusion}} + \nu L_{\text{soft}}

    Without target labels, only domain confusion remains.

    Parameters
    ----------
    trade_off, soft_weight : float
        λ and ν.
    temperature : float
        Divides the logits behind the soft labels.

    Examples
    --------
    >>> from tlcore import SDT
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> model = SDT(max_iter=50, random_state=0).fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1])
    >>> model.predict(X[2:]).tolist()
    [0, 1]
    """

    trade_off: float = number(0.1)
    soft_weight: float = number(0.1)
    temperature: float = number(2.0, above=True)

    def _adapts(self) -> bool:
        return bool(self.trade_off or self.soft_weight)

    def _build(self, sample: Tensor | Rows, data: Domains, generator: torch.Generator) -> Network:
        network = super()._build(sample, data, generator)
        network.critic = self.critic_ = linear(self.n_hidden, 2, generator)
        self.soft_labels_: np.ndarray | None = None
        return network

    @torch.no_grad()
    def _refresh(self, data: Domains, X: Rows, entry: dict[str, Any]) -> bool:
        if self.soft_labels_ is None and len(self._labelled_target(data)):
            rows = np.flatnonzero(data.source)
            softened = (self._logits(self._hidden(X, rows)) / self.temperature).softmax(dim=1)
            self.soft_labels_ = class_means(softened.cpu().numpy(), data.y[rows], data.n_classes)
        return False

    def _penalty(self, batch: Batch) -> Tensor:
        critic = self.critic_
        hidden = _CRITIC_INPUT_LENGTH * functional.normalize(torch.cat([batch.source, batch.target]))
        domain = (torch.arange(len(hidden), device=hidden.device) >= len(batch.source)).long()
        # The critic learns on fixed features, and the features against a fixed critic.
        loss = functional.cross_entropy(critic(hidden.detach()), domain)
        loss = loss + self.trade_off * confusion(
            functional.linear(hidden, critic.weight.detach(), critic.bias.detach())
        )
        if self.soft_labels_ is not None:
            wanted = hidden.new_tensor(self.soft_labels_)[batch.target_labels]
            softened = self._logits(batch.labelled_target) / self.temperature
            loss = loss + self.soft_weight * functional.cross_entropy(softened, wanted)
        return loss
