"""An estimate of how sharply the autoencoder's objective curves along each weight, to precondition L-BFGS."""

import torch
from torch import Tensor

from tlcore.methods.autoencoders.autoencoder import Autoencoder

# The decoder's curvature is averaged over a sample of rows that holds about this many cells.
_SAMPLE_CELLS = 2**17
_FEWEST_SAMPLE_ROWS = 8
# The embedding's units all sit near one half, so most of the label layer's curvature lies in the one direction
# that moves every row's logits together. The directions that separate the classes have about a tenth of it.
_LABEL_LAYER_SHARE = 0.1


def _squared_slope(output: Tensor) -> Tensor:
    """The square of the sigmoid's derivative, from its output."""
    return (output * (1 - output)).square_()


def curvature(model: Autoencoder, flat: Tensor) -> Tensor:
    """The diagonal of the Gauss–Newton matrix of Eq. 14, passed back layer by layer without cross terms.

    A weight's curvature is the sum over rows of its unit's curvature times its input squared, plus 2γ. So a rare
    word's weights get about 2γ and a frequent word's thousands of times more, which is what slows plain L-BFGS.
    The divergence curves in only k directions, and L-BFGS learns those by itself.
    """
    estimate = torch.empty_like(flat)
    w, h = model.unpack(flat), model.unpack(estimate)
    Y, logits = model.encode(w)
    Z = logits.sigmoid()

    # The reconstruction, from the output back to z.
    n, m = model.X.shape
    sample = Z[:, :: max(1, n // max(_FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS // m))]
    hidden, output = model.decode(w, sample)
    at_output = _squared_slope(output).mul_(2 * model.row_factor * n / sample.shape[1])
    at_hidden = (w.V1[:-1].square() @ at_output) * _squared_slope(hidden[:-1])
    at_code = (w.V2.square().T @ at_hidden).sum(dim=1, keepdim=True) / n
    h.V1.copy_(hidden.square() @ at_output.T)
    h.V2.copy_(at_hidden @ sample.square().T)
    h.c2.copy_(at_hidden.sum(dim=1, keepdim=True))

    # The label loss joins it, and both go back to the input.
    probabilities = logits.softmax(dim=0)
    at_logits = model.alpha * model.label_weights * probabilities * (1 - probabilities) + at_code * _squared_slope(Z)
    at_embedding = (w.W2.square().T @ at_logits) * _squared_slope(Y)
    h.W2.copy_(_LABEL_LAYER_SHARE * at_logits @ Y.square().T)
    h.b2.copy_(_LABEL_LAYER_SHARE * at_logits.sum(dim=1, keepdim=True))
    h.W1.copy_(model.Xt.squared() @ at_embedding.T)
    h.b1.copy_(at_embedding.sum(dim=1, keepdim=True))
    return estimate.add_(2 * model.gamma)
