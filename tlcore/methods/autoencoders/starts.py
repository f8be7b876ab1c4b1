"""Where the autoencoder's training starts."""

import math

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from tlcore.methods.autoencoders.autoencoder import Autoencoder

# A feature's mean is kept this far inside (0, 1), so that its logit is finite.
_LEAST_MEAN = 1e-6
# At a minimum the decoder's hidden units are nearly one, since small output weights then give large logits.
# This bias starts them at 0.95.
_HIDDEN_BIAS = 3.0
# The output logits among which each feature's best is interpolated: outputs from 1e-6 to a half.
_LOGITS = np.linspace(-14, 0, 281)
# Pre-training is by Adam at this rate, on batches of this many rows.
_PRETRAINING_RATE = 0.01
_PRETRAINING_ROWS = 64


def plain_start(model: Autoencoder, rng: np.random.RandomState) -> Tensor:
    """Glorot weights and zero biases, but each output starts at its feature's mean."""
    flat = model.X.values.new_zeros(sum(model.sizes))
    w = model.unpack(flat)
    for matrix in (w.W1, w.W2, w.V2, w.V1[:-1]):
        bound = math.sqrt(6 / sum(matrix.shape))
        matrix.copy_(torch.from_numpy(rng.uniform(-bound, bound, matrix.shape)))
    w.V1[-1] = torch.from_numpy(model.feature_means).logit(_LEAST_MEAN)
    return flat


def settle_decoder(model: Autoencoder, flat: Tensor) -> None:
    """Set the output layer, in place, to the best one for a decoder that ignores its input.

    A rare word's logit is about −9, and on one bias that makes the weight penalty several times the whole minimum.
    With constant hidden units h, the cheapest weights that give a logit t are t·h/‖h‖². The best t then minimises
    R·(σ(t) − mean)² + γ·t²/‖h‖², where R is the number of rows times their factor.
    """
    w = model.unpack(flat)
    w.c2.fill_(_HIDDEN_BIAS)
    hidden = np.append(np.full(len(w.c2), expit(_HIDDEN_BIAS)), 1)
    rows_weight = model.row_factor * model.X.shape[0]
    # Setting the derivative to zero gives, for each logit, the mean for which it is the best.
    outputs = expit(_LOGITS)
    means = outputs + model.gamma * _LOGITS / (rows_weight * (hidden @ hidden) * outputs * (1 - outputs))
    # The problem is symmetric about a mean of one half.
    nearer_end = np.minimum(model.feature_means, 1 - model.feature_means)
    logits = np.interp(nearer_end, means, _LOGITS) * np.sign(0.5 - model.feature_means)
    w.V1.copy_(torch.from_numpy(np.outer(hidden / (hidden @ hidden), logits)))


def pretrain(model: Autoencoder, flat: Tensor, steps: int, rng: np.random.RandomState) -> None:
    """Stacked pre-training, in place: the outer layers as one autoencoder, then the inner ones."""
    free = flat.clone().requires_grad_()
    for outer in (True, False):
        optimiser = torch.optim.Adam([free], lr=_PRETRAINING_RATE)
        for _ in range(steps):
            w, x = model.unpack(free), model.X[rng.randint(model.X.shape[0], size=_PRETRAINING_ROWS)]
            y = (x @ w.W1 + w.b1.T).sigmoid()
            if outer:
                residual = (y @ w.V1[:-1] + w.V1[-1]).sigmoid() - x
            else:
                y = y.detach().T
                residual = (w.V2 @ (w.W2 @ y + w.b2).sigmoid() + w.c2).sigmoid() - y
            optimiser.zero_grad()
            residual.square().sum().backward()
            optimiser.step()
    flat.copy_(free.detach())
