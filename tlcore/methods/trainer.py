"""The one training loop. A deep method is a loss term on it."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.utils import check_random_state
from torch import Tensor
from torch.nn import functional

from tlcore.methods.base import TransferClassifier
from tlcore.methods.deep.network import Network
from tlcore.methods.deep.optimiser import Optimiser
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.tensors import Rows, check_device
from tlcore.methods.settings import estimator, number


class Batch(NamedTuple):
    """One step's hidden activations, before dropout. `rows` index the target's part in the target."""

    source: Tensor
    labels: Tensor
    target: Tensor
    rows: np.ndarray
    labelled_target: Tensor
    target_labels: Tensor


def shuffled_batches(rows: np.ndarray, size: int, rng: np.random.RandomState) -> Iterator[np.ndarray]:
    """Endless batches of up to `size` rows, reshuffled on each pass."""
    size = min(size, len(rows))
    while True:
        order = rng.permutation(rows)
        yield from (order[: len(rows) // size * size].reshape(-1, size) if size else [order])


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
        Steps of SGD with momentum 0.9. The first half trains on labels alone.
    batch_size : int
        Rows a domain in each step.
    learning_rate, weight_decay : float
        The rate falls to a sixth over the steps. A backbone learns at a fiftieth of it.
    round_steps : int
        Steps between entries of `history_`, and between refreshes of any pseudo-labels.
    backbone : torch.nn.Module, optional
        Fine-tune a copy of this feature extractor. X is then an array of its inputs, such as images.
    device : str
        A torch device. A fitted head predicts on the CPU.
    """

    n_hidden: int = number(256, 1)
    dropout: float = number(0.5, high=0.99)
    max_iter: int = number(400, 1)
    batch_size: int = number(64, 1)
    learning_rate: float = number(0.03, above=True)
    weight_decay: float = number(5e-4)
    round_steps: int = number(20, 1)
    backbone: Any = None
    device: str = "cpu"

    def _check(self, X: Any, *, reset: bool) -> Matrix:
        return super()._check(X, reset=reset) if self.backbone is None else np.asarray(X)

    def _fit_scaling(self, data: Domains) -> Domains:
        return super()._fit_scaling(data) if self.backbone is None else data

    def _scale(self, X: Matrix) -> Matrix:
        return super()._scale(X) if self.backbone is None else X


@estimator
class DeepClassifier(NetworkSettings):
    """Minimises the label loss, plus `_penalty` from half-way on. A method overrides the hooks it needs."""

    def _fit(self, data: Domains) -> None:
        device = check_device(self.device)
        *batch_seeds, seed = check_random_state(self.random_state).randint(2**31, size=4)
        X = self._rows(data.X, device, torch.float32)
        sample = X[np.linspace(0, len(data.y) - 1, 64, dtype=int)]
        self.network_ = self._build(sample, data, torch.Generator().manual_seed(int(seed))).to(device)
        loss = self._step_loss(data, X, batch_seeds, np.random.default_rng(seed))
        optimiser = Optimiser(self.network_, self.learning_rate, self.weight_decay, self.max_iter)
        self.history_: list[dict[str, Any]] = []

        def rounds(until: int, adapting: bool) -> Iterator[None]:
            while optimiser.steps < until:
                count = min(self.round_steps, until - optimiser.steps)
                mean = float(torch.stack([optimiser.step(loss(adapting)) for _ in range(count)]).mean())
                if not math.isfinite(mean):
                    raise FloatingPointError(
                        f"The loss of {type(self).__name__} is not finite. The likely cause is too large "
                        "a learning_rate or trade_off, or unscaled input."
                    )
                self.history_.append({"step": optimiser.steps, "loss": mean})
                yield

        adapts = self._adapts() and data.target.any()
        list(rounds((self.max_iter + 1) // 2 if adapts else self.max_iter, adapting=False))
        if adapts:
            self._refresh(data, X, self.history_[-1])
            for _ in rounds(self.max_iter, adapting=True):
                if self._refresh(data, X, self.history_[-1]):
                    break
        self.n_iter_ = optimiser.steps
        self._finish(data, X)
        if self.backbone is None:  # in double precision, a row's scores do not depend on its batch
            self.network_.to("cpu", torch.float64)

    def _step_loss(self, data: Domains, X: Rows, seeds: list, dropper: np.random.Generator) -> Callable[[bool], Tensor]:
        """A function that draws the next batch and returns its loss.

        Each kind of row has its own stream, so methods with one seed see the same source batches.
        """
        source_rng, target_rng, shot_rng = map(np.random.RandomState, seeds)
        y, target = torch.as_tensor(data.y, device=X.device), np.flatnonzero(data.target)
        sources = self._source_batches(data, source_rng)
        targets = shuffled_batches(np.arange(len(target)), self.batch_size, target_rng)
        shots = shuffled_batches(self._labelled_target(data), (self.batch_size + 3) // 4, shot_rng)

        def loss(adapting: bool) -> Tensor:
            source = next(sources)
            known, rows = np.concatenate([source, next(shots)]), next(targets) if adapting else target[:0]
            hidden = self.network_(X[np.concatenate([known, target[rows]])])
            (labelled, unlabelled), labels = hidden.split([len(known), len(rows)]), y[known]
            kept = dropper.random(tuple(labelled.shape), dtype=np.float32) >= self.dropout
            mask = torch.from_numpy(kept * np.float32(1 / (1 - self.dropout))).to(X.device)
            value = self._label_loss(labelled * mask, labels)
            if not adapting:
                return value
            n = len(source)
            return value + self._penalty(Batch(labelled[:n], labels[:n], unlabelled, rows, labelled[n:], labels[n:]))

        return loss

    def _rows(self, X: Matrix, device: torch.device, dtype: torch.dtype) -> Rows:
        return Rows(X, device, None if self.backbone is not None and X.dtype == np.uint8 else dtype)

    @torch.no_grad()
    def _hidden(self, X: Rows, rows: np.ndarray) -> Tensor:
        step = 512 if self.backbone is None else 16
        return torch.cat([self.network_(X[rows[i : i + step]]) for i in range(0, len(rows), step)])

    def _activations(self, X: Matrix) -> Tensor:
        weight = self.network_.hidden.weight
        return self._hidden(self._rows(X, weight.device, weight.dtype), np.arange(X.shape[0]))

    def _embed(self, X: Matrix) -> np.ndarray:
        return self._activations(X).cpu().numpy()

    @torch.no_grad()
    def _scores(self, X: Matrix) -> np.ndarray:
        return self._logits(self._activations(X)).cpu().numpy()

    # Hooks.

    def _build(self, sample: Tensor, data: Domains, generator: torch.Generator) -> Network:
        return Network(sample, copy.deepcopy(self.backbone), self.n_hidden, self._n_outputs(data), generator)

    def _n_outputs(self, data: Domains) -> int:
        return data.n_classes

    def _source_batches(self, data: Domains, rng: np.random.RandomState) -> Iterator[np.ndarray]:
        return shuffled_batches(np.flatnonzero(data.source), self.batch_size, rng)

    def _labelled_target(self, data: Domains) -> np.ndarray:
        """The target rows that join the label loss."""
        return np.flatnonzero(data.target & data.labelled)

    def _logits(self, hidden: Tensor) -> Tensor:
        return self.network_.output(hidden)

    def _label_loss(self, hidden: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(self._logits(hidden), labels)

    def _adapts(self) -> bool:
        return bool(getattr(self, "trade_off", 0))

    def _penalty(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def _refresh(self, data: Domains, X: Rows, entry: dict[str, Any]) -> bool:
        """Runs when adaptation starts and after each round. It may add to `entry`; True stops training."""
        return False

    def _finish(self, data: Domains, X: Rows) -> None:
        """Runs after the last step."""
