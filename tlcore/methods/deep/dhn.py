"""The deep hashing network (Venkateswara, Eusebio, Chakraborty and Panchanathan, 2017)."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tlcore.methods.deep.batches import batches_of_each_class
from tlcore.methods.deep.losses import gaussian_mmd
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.tensors import Rows
from tlcore.methods.settings import estimator, number
from tlcore.methods.trainer import Batch, DeepClassifier

# Both are as in the authors' code. Pairs of one class are rare, so they weigh more.
_SAME_CLASS_WEIGHT = 10.0
# A fitted model keeps at most this many codes of a class, with which it compares new rows.
_CODES_A_CLASS = 200
# These floors keep far pairs out of the slow subnormal range, and an absent class's logarithm finite.
_LOWEST_EXPONENT, _LEAST_AFFINITY = -40, 1e-20


def class_log_probabilities(codes: Tensor, known: Tensor, labels: Tensor, n_classes: int) -> Tensor:
    """ln p_ic, where p_ic is class c's share of the mean of exp(u_i·u_j) over its `known` codes."""
    members = functional.one_hot(labels, n_classes).to(codes)
    similarity = codes @ known.T
    below_best = similarity - similarity.detach().amax(dim=1, keepdim=True)
    affinity = below_best.clamp_min(_LOWEST_EXPONENT).exp()
    class_means = affinity @ (members / members.sum(dim=0).clamp_min(1))
    return class_means.clamp_min(_LEAST_AFFINITY).log().log_softmax(dim=1)


def quantisation(codes: Tensor) -> Tensor:
    """The squared distance of the codes from their signs."""
    return (codes - codes.detach().sign()).square().sum()


@estimator
class DHN(DeepClassifier):
    r"""Learn near-binary codes that agree within a class, and label a row by the codes it resembles.

    .. math:: L_{\text{hash}} + L_{\text{quantisation}} + \eta L_{\text{entropy}} + \lambda\,\mathrm{MMD}^2

    Source batches hold every class equally, with at least two rows each.

    Parameters
    ----------
    n_bits : int
        The length of a code.
    trade_off, entropy_weight : float
        λ and η. The hash loss is a mean over pairs, and the entropy a mean over rows.

    Examples
    --------
    >>> from tlcore import DHN
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> model = DHN(max_iter=50, random_state=0).fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1])
    >>> model.predict(X[2:]).tolist()
    [0, 1]
    """

    n_bits: int = number(64, 1)
    trade_off: float = number(1.0)
    entropy_weight: float = number(0.01)

    def _adapts(self) -> bool:
        return bool(self.trade_off or self.entropy_weight)

    def _n_outputs(self, data: Domains) -> int:
        return self.n_bits

    def _source_batches(self, data: Domains, rng: np.random.RandomState, adapting: bool) -> Iterator[np.ndarray]:
        rows = np.flatnonzero(data.source)
        return batches_of_each_class(rows, data.y[rows], self.batch_size, rng, equal=True)

    def _codes(self, hidden: Tensor) -> Tensor:
        return functional.layer_norm(self.network_.output(hidden), (self.n_bits,)).tanh()

    def _label_loss(self, hidden: Tensor, labels: Tensor) -> Tensor:
        codes, same = self._codes(hidden), (labels[:, None] == labels).to(hidden)
        weights = 1 + (_SAME_CLASS_WEIGHT - 1) * same
        pairs = functional.binary_cross_entropy_with_logits(codes @ codes.T / 2, same, weights)
        return pairs + quantisation(codes) / len(codes) ** 2

    def _penalty(self, batch: Batch) -> Tensor:
        source, target = self._codes(batch.source), self._codes(batch.target)
        log_p = class_log_probabilities(target, source, batch.labels, len(self.classes_))
        entropy = -(log_p.exp() * log_p).sum(dim=1).mean()
        discrepancy = gaussian_mmd(batch.source, batch.target)
        return quantisation(target) / len(source) ** 2 + self.entropy_weight * entropy + self.trade_off * discrepancy

    @torch.no_grad()
    def _finish(self, data: Domains, X: Rows) -> None:
        evenly_spaced = []
        for label in range(data.n_classes):
            members = np.flatnonzero(data.y == label)
            stride = math.ceil(len(members) / _CODES_A_CLASS)
            evenly_spaced.append(members[::stride])
        rows = np.concatenate(evenly_spaced)
        self.codes_, self.labels_ = self._codes(self._hidden(X, rows)).cpu().numpy(), data.y[rows]

    def _logits(self, hidden: Tensor) -> Tensor:
        known, labels = hidden.new_tensor(self.codes_), torch.tensor(self.labels_, device=hidden.device)
        return class_log_probabilities(self._codes(hidden), known, labels, len(self.classes_))
