"""The one training loop. A deep method is a loss term on it."""

import copy
import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.utils import check_random_state
from torch import Tensor
from torch.nn import functional

from tlcore.methods.base import TransferClassifier
from tlcore.methods.deep.batches import shuffled_batches
from tlcore.methods.deep.network import Network
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.tensors import Rows, check_device
from tlcore.methods.settings import estimator, number

# The share of the steps that train on labels alone, before any adaptation term.
_LABELS_ALONE = 1 / 3
_MOMENTUM = 0.9
# A pretrained backbone learns at this share of the head's rate.
_BACKBONE_SHARE = 0.01
# A longer gradient is shortened to this, so that a large trade-off cannot throw the weights away.
_LONGEST_GRADIENT = 5.0
# The network takes its input's shape, and a backbone's mean feature, from this many rows.
_SAMPLE_ROWS = 64
# A target with fewer rows a class than this says little of its distribution, and matching it would squeeze the source
# onto those few rows. The adaptation term fades in proportion.
_TARGET_ROWS_A_CLASS = 3
# A step holds one labelled target row for this many source rows, since there are usually few of them.
_SOURCE_ROWS_A_SHOT = 4
# Outside training, this many rows of features, or inputs of a backbone, pass through the network at a time.
_BLOCK_ROWS, _BLOCK_INPUTS = 512, 16


class Batch(NamedTuple):
    """One step's hidden activations, before dropout. `rows` index the target's part in the target."""

    source: Tensor
    labels: Tensor
    target: Tensor
    rows: np.ndarray
    labelled_target: Tensor
    target_labels: Tensor


def steps_on_labels(max_iter: int) -> int:
    """How many of a fit's steps come before any adaptation."""
    return math.ceil(max_iter * _LABELS_ALONE)


def rate_share(progress: float) -> float:
    """The share of the full learning rate that applies after this share of the steps.

    Half a cosine takes it to zero, so that the weights and any pseudo-labels settle. Over the first third it is also
    scaled up from zero, since large early steps cost accuracy on the target that later ones are slow to win back.
    """
    return min(1, progress / _LABELS_ALONE) * (1 + math.cos(math.pi * progress)) / 2


def _shorten(gradients: list[Tensor]) -> None:
    """torch's ``clip_grad_norm_``, without its passes over a gradient that is short enough, as nearly all are."""
    length = math.sqrt(sum(flat @ flat for flat in map(torch.flatten, gradients)))
    if length > _LONGEST_GRADIENT:
        for gradient in gradients:
            gradient.mul_(_LONGEST_GRADIENT / length)


@estimator
class NetworkSettings(TransferClassifier):
    """The parameters and input handling of every deep method.

    Parameters
    ----------
    n_hidden : int
        The width of the hidden layer φ, where the domains are compared.
    dropout : float
        The share of φ that the label loss does not see.
    max_iter : int
        Steps of SGD with Nesterov momentum 0.9. The first third trains on labels alone.
    batch_size : int
        Rows a domain in each step.
    weight_decay : float
        The penalty on the squared weights.
    learning_rate : float
        The rate rises over the first third of the steps, then falls to zero. A backbone learns at a
        hundredth of it.
    round_steps : int
        Steps between entries of `history_`, and between refreshes of any pseudo-labels.
    backbone : torch.nn.Module, optional
        Fine-tune a copy of this feature extractor. X is then an array of its inputs, such as images.
    device : str
        A torch device. A fitted head predicts on the CPU.
    """

    behaviour = 2

    n_hidden: int = number(128, 1)
    dropout: float = number(0.5, high=0.99)
    max_iter: int = number(600, 1)
    batch_size: int = number(128, 1)
    learning_rate: float = number(0.2, above=True)
    weight_decay: float = number(4e-3)
    round_steps: int = number(20, 1)
    backbone: Any = None
    device: str = "cpu"

    def tolerances(self) -> dict[str, float]:
        # Stochastic gradient descent magnifies rounding errors, and pseudo-labels can lock a difference in.
        return {"accuracy": 6.0}

    def _check(self, X: Any, *, reset: bool) -> Matrix:
        return super()._check(X, reset=reset) if self.backbone is None else np.asarray(X)

    def _fit_scaling(self, data: Domains) -> Domains:
        return super()._fit_scaling(data) if self.backbone is None else data

    def _scale(self, X: Matrix) -> Matrix:
        return super()._scale(X) if self.backbone is None else X


@estimator
class DeepClassifier(NetworkSettings):
    """Minimises the label loss, and `_penalty` too after the first third. A method overrides the hooks it needs."""

    def _fit(self, data: Domains) -> None:
        device = check_device(self.device)
        *batch_seeds, seed = check_random_state(self.random_state).randint(2**31, size=4)
        X = self._rows(data.X, device, torch.float32)
        sample = X.batch(np.linspace(0, len(data.y) - 1, _SAMPLE_ROWS, dtype=int))
        self.network_ = self._build(sample, data, torch.Generator().manual_seed(int(seed))).to(device)
        streams = [np.random.RandomState(seed) for seed in batch_seeds]
        losses = partial(self._losses, data, X, streams, np.random.default_rng(seed))
        optimiser = self._optimiser()
        self.history_: list[dict[str, Any]] = []
        self.n_iter_ = 0

        adapts = self._adapts() and data.target.any()
        first_steps = steps_on_labels(self.max_iter) if adapts else self.max_iter
        on_labels = losses(adapting=False)
        while self.n_iter_ < first_steps:
            self._train_round(optimiser, on_labels, first_steps)
        if adapts:
            settled = self._refresh(data, X, self.history_[-1])
            while self.n_iter_ < self.max_iter and not settled:
                self._train_round(optimiser, losses(adapting=True), self.max_iter)
                settled = self._refresh(data, X, self.history_[-1])
        self._finish(data, X)
        self.network_.zero_grad()
        if self.backbone is None:  # in double precision, a row's scores do not depend on its batch
            self.network_.cpu().double()  # in this order, since an Apple GPU has no doubles

    def _optimiser(self) -> torch.optim.SGD:
        head: list[Tensor] = []
        backbone: list[Tensor] = []
        for name, weights in self.network_.named_parameters():
            if weights.requires_grad:
                (backbone if name.startswith("backbone.") else head).append(weights)
        groups = [{"params": head, "share": 1.0}, {"params": backbone, "share": _BACKBONE_SHARE}]
        optimiser = torch.optim.SGD(
            groups, momentum=_MOMENTUM, nesterov=True, weight_decay=self.weight_decay, fused=True
        )
        # The fused kernel wants all momenta to start together, but a method may leave a layer unused at first.
        for trained in head + backbone:
            optimiser.state[trained]["momentum_buffer"] = torch.zeros_like(trained)
        return optimiser

    def _train_round(self, optimiser: torch.optim.SGD, losses: Iterator[Tensor], last_step: int) -> None:
        """Take `round_steps` steps, or as many as are left before `last_step`, and add an entry to `history_`."""
        parameters = [weights for group in optimiser.param_groups for weights in group["params"]]
        values = []
        for step in range(self.n_iter_, min(self.n_iter_ + self.round_steps, last_step)):
            rate = self.learning_rate * rate_share((step + 0.5) / self.max_iter)
            for group in optimiser.param_groups:
                group["lr"] = rate * group["share"]
            for weights in parameters:
                weights.grad = None
            loss = next(losses)
            loss.backward()
            _shorten([weights.grad for weights in parameters if weights.grad is not None])
            optimiser.step()
            values.append(loss.detach())
        self.n_iter_ += len(values)
        mean = float(torch.stack(values).mean())
        if not math.isfinite(mean):
            raise FloatingPointError(
                f"The loss of {type(self).__name__} is not finite. The likely cause is too large "
                "a learning_rate or trade_off, or unscaled input."
            )
        self.history_.append({"step": self.n_iter_, "loss": mean})

    def _losses(
        self, data: Domains, X: Rows, streams: list, dropout_rng: np.random.Generator, *, adapting: bool
    ) -> Iterator[Tensor]:
        """The loss of one batch after another.

        Each kind of row has its own random stream, so methods with one seed start from the same source batches.
        """
        source_rng, target_rng, shot_rng = streams
        y, target = torch.as_tensor(data.y, device=X.device), np.flatnonzero(data.target)
        sources = self._source_batches(data, source_rng, adapting)
        targets = self._target_batches(data, target_rng) if adapting else itertools.repeat(target[:0])
        shot_rows = math.ceil(self.batch_size / _SOURCE_ROWS_A_SHOT)
        shots = shuffled_batches(self._labelled_target(data), shot_rows, shot_rng)
        trust = min(1, (len(target) - 1) / (_TARGET_ROWS_A_CLASS * data.n_classes))
        for source, rows, shot in zip(sources, targets, shots, strict=True):
            known = np.concatenate([source, shot])
            hidden = self.network_(X.batch(np.concatenate([known, target[rows]])))
            labelled, unlabelled = hidden.split([len(known), len(rows)]) if adapting else (hidden, hidden)
            labels = y[known]
            kept = dropout_rng.random(tuple(labelled.shape), dtype=np.float32) >= self.dropout
            mask = torch.from_numpy(kept * np.float32(1 / (1 - self.dropout))).to(X.device)
            loss = self._label_loss(labelled * mask, labels)
            if adapting:
                n = len(source)
                batch = Batch(labelled[:n], labels[:n], unlabelled, rows, labelled[n:], labels[n:])
                loss = torch.add(loss, self._penalty(batch), alpha=trust)
            yield loss

    def _rows(self, X: Matrix, device: torch.device, dtype: torch.dtype) -> Rows:
        return Rows(X, device, None if self.backbone is not None and X.dtype == np.uint8 else dtype)

    @torch.no_grad()
    def _hidden(self, X: Rows, rows: np.ndarray) -> Tensor:
        step = _BLOCK_ROWS if self.backbone is None else _BLOCK_INPUTS
        return torch.cat([self.network_(X.batch(rows[i : i + step])) for i in range(0, len(rows), step)])

    def _activations(self, X: Matrix) -> Tensor:
        weight = self.network_.hidden.weight
        return self._hidden(self._rows(X, weight.device, weight.dtype), np.arange(X.shape[0]))

    def _embed(self, X: Matrix) -> np.ndarray:
        return self._activations(X).cpu().numpy()

    @torch.no_grad()
    def _scores(self, X: Matrix) -> np.ndarray:
        return self._logits(self._activations(X)).cpu().numpy()

    # Hooks.

    def _build(self, sample: Tensor | Rows, data: Domains, generator: torch.Generator) -> Network:
        return Network(sample, copy.deepcopy(self.backbone), self.n_hidden, self._n_outputs(data), generator)

    def _n_outputs(self, data: Domains) -> int:
        return data.n_classes

    def _source_batches(self, data: Domains, rng: np.random.RandomState, adapting: bool) -> Iterator[np.ndarray]:
        return shuffled_batches(np.flatnonzero(data.source), self.batch_size, rng)

    def _target_batches(self, data: Domains, rng: np.random.RandomState) -> Iterator[np.ndarray]:
        """Positions among the target's rows. It is called anew for each round."""
        return shuffled_batches(np.arange(data.target.sum()), self.batch_size, rng)

    def _labelled_target(self, data: Domains) -> np.ndarray:
        """The target rows that join the label loss."""
        return np.flatnonzero(data.target & data.labelled)

    def _logits(self, hidden: Tensor) -> Tensor:
        return self.network_.output(hidden)

    def _label_loss(self, hidden: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(self._logits(hidden), labels)

    def _adapts(self) -> bool:
        """A method adapts if it has a penalty, unless its `trade_off` is zero."""
        return type(self)._penalty is not DeepClassifier._penalty and bool(getattr(self, "trade_off", 1))

    def _penalty(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def _refresh(self, data: Domains, X: Rows, entry: dict[str, Any]) -> bool:
        """Runs when adaptation starts and after each round. It may add to `entry`; True stops training."""
        return False

    def _finish(self, data: Domains, X: Rows) -> None:
        """Runs after the last step."""
