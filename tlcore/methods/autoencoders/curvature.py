"""An estimate of how sharply the autoencoder's objective curves along each weight, to precondition L-BFGS."""

from collections.abc import Callable

import torch
from torch import Tensor

from tlcore.methods.autoencoders.autoencoder import Autoencoder, with_ones

# The decoder's curvature is averaged over a sample of rows that holds about this many cells.
_SAMPLE_CELLS = 2**17
_FEWEST_SAMPLE_ROWS = 8
# The embedding's units all sit near one half, so most of the label layer's curvature lies in the one direction
# that moves every row's logits together. The directions that separate the classes have about a tenth of it.
_LABEL_LAYER_SHARE = 0.1
# The principal axes of more features than this cost more than they save.
_MOST_TURNED_FEATURES = 4096
# Without a weight penalty, an axis that no row uses would have no curvature to divide by.
_LEAST_CURVATURE = 1e-9
#: Each layer's inputs, and the curvature at its units. Both have a column for each row of data.
Layers = list[tuple[Tensor, Tensor]]


def _squared_slope(output: Tensor) -> Tensor:
    """The square of the sigmoid's derivative, from its output."""
    return (output * (1 - output)).square_()


def _principal_axes(inputs: Tensor) -> Tensor:
    """The eigenvectors of the inputs' second moments, as columns. Not every device can find them."""
    return torch.linalg.eigh((inputs @ inputs.T).cpu())[1].to(inputs.device)


class Curvature:
    """Calling it with the weights gives a function that divides a gradient by the curvature there.

    That is the diagonal of the Gauss–Newton matrix of Eq. 14, passed back layer by layer without cross terms. A
    weight's curvature is the sum over rows of its unit's curvature times its input squared, plus 2γ. So a rare word's
    weights get about 2γ and a frequent word's thousands of times more, which is what slows plain L-BFGS.

    Words are nearly independent of each other, but dense features are not. For those, the diagonal is taken along the
    principal axes of each layer's inputs (George et al., 2018), which saves about three steps in four.
    """

    def __init__(self, model: Autoencoder, *, dense_features: bool) -> None:
        self.model = model
        self.axes: Tensor | None = None
        n, m = model.X.shape
        if dense_features and m <= _MOST_TURNED_FEATURES:
            inputs = with_ones(model.X.transposed_rows(0, n))
            self.axes = _principal_axes(inputs)
            self.turned = self.axes.T @ inputs

    def __call__(self, flat: Tensor) -> Callable[[Tensor], Tensor]:
        model, w = self.model, self.model.unpack(flat)
        Y, logits = model.encode(w)
        Z = logits.sigmoid()

        # The curvature at each unit: of the reconstruction, from the output back to z.
        n, m = model.X.shape
        sample = Z[:, :: max(1, n // max(_FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS // m))]
        hidden, output = model.decode(w, sample)
        at_output = _squared_slope(output).mul_(2 * model.row_factor * n / sample.shape[1])
        at_hidden = (w.V1[:-1].square() @ at_output) * _squared_slope(hidden[:-1])
        at_code = (w.V2.square().T @ at_hidden).sum(dim=1, keepdim=True) / n
        # The label loss joins it, and both go back to the input.
        p = logits.softmax(dim=0)
        at_logits = model.alpha * model.label_weights * p * (1 - p) + at_code * _squared_slope(Z)
        at_embedding = (w.W2.square().T @ at_logits) * _squared_slope(Y)

        upper_layers = [(with_ones(Y), at_logits), (with_ones(sample), at_hidden), (hidden, at_output)]
        if self.axes is None:
            return self._by_weight(at_embedding, upper_layers)
        first = self.turned.square() @ at_embedding.T + self._of_divergence(Y)
        return self._by_axis(self.axes, first, upper_layers)

    def _by_weight(self, at_embedding: Tensor, upper_layers: Layers) -> Callable[[Tensor], Tensor]:
        first = torch.cat([self.model.Xt.squared() @ at_embedding.T, at_embedding.sum(dim=1)[None]])
        label_layer, *decoder = (inputs.square() @ at_units.T for inputs, at_units in upper_layers)
        inverse = _joined([first, _LABEL_LAYER_SHARE * label_layer, *decoder]).add_(2 * self.model.gamma).reciprocal_()
        return inverse.mul

    def _by_axis(self, first_axes: Tensor, first: Tensor, upper_layers: Layers) -> Callable[[Tensor], Tensor]:
        axes, curvatures = [first_axes], [first]
        for inputs, at_units in upper_layers:
            axes.append(own := _principal_axes(inputs))
            curvatures.append((own.T @ inputs).square() @ at_units.T)
        inverses = [1 / (curvature.T + 2 * self.model.gamma + _LEAST_CURVATURE) for curvature in curvatures]

        def divide(gradient: Tensor) -> Tensor:
            g = self.model.unpack(gradient)
            layers = [torch.hstack(parts) for parts in ((g.W1.T, g.b1), (g.W2, g.b2), (g.V2, g.c2), (g.V1.T,))]
            return _joined([((G @ U * inverse) @ U.T).T for G, U, inverse in zip(layers, axes, inverses, strict=True)])

        return divide

    def _of_divergence(self, Y: Tensor) -> Tensor | float:
        """The divergence is about Σ (difference of a unit's two means)² / (its mean × the sum of all units' means)."""
        if (means := self.model.means) is None:
            return 0.0
        slopes, mean = self.turned @ (Y * (1 - Y) * (means[0] - means[1])).T, (means @ Y.T).mean(dim=0)
        return 2 * self.model.beta * slopes.square() / (mean * mean.sum() + _LEAST_CURVATURE)


def _joined(layers: list[Tensor]) -> Tensor:
    """One flat vector in the order of `Weights`, from each layer's inputs × units, with the biases in the last row."""
    first, second, third, last = layers
    return torch.cat([part.flatten() for part in (first, second[:-1].T, second[-1], third[:-1].T, third[-1], last)])
