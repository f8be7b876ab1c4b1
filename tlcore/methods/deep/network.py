"""The network that every deep method trains: an optional backbone, one hidden layer, and an output layer."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tlcore.methods.numerics.tensors import times_transposed

# The length of an input row. Wide rows of unit variance would make the first layer's curvature huge.
_LONGEST_ROW = 8.0


class _WideProduct(torch.autograd.Function):
    """x Wᵀ and its gradients through the fastest kernel. On cached features these are most of a step."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return times_transposed(x, weight)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor | None, Tensor]:
        x, weight = ctx.saved_tensors
        return slope @ weight if ctx.needs_input_grad[0] else None, times_transposed(slope.T, x.T)


def linear(inputs: int, outputs: int, generator: torch.Generator) -> nn.Linear:
    """A layer with torch's usual initial weights, drawn without touching the global generator."""
    layer = nn.utils.skip_init(nn.Linear, inputs, outputs)
    assert isinstance(layer, nn.Linear)
    nn.init.uniform_(layer.weight, -(inputs**-0.5), inputs**-0.5, generator=generator)
    nn.init.zeros_(layer.bias)
    return layer


class Network(nn.Module):
    """Calling it gives the hidden layer φ; `output` maps that to scores.

    `sample` holds a few inputs. With a backbone, its features are centred on theirs and given unit
    length, as cached features are, and its normalisation layers keep their pretrained statistics.
    """

    centre: Tensor

    def __init__(
        self, sample: Tensor, backbone: nn.Module | None, width: int, outputs: int, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.backbone = backbone
        if backbone is not None:
            with torch.no_grad():
                sample = backbone.to(sample.device).eval()(sample)
            self.register_buffer("centre", sample.mean(dim=0))
        self.gain = min(math.sqrt(sample.shape[1]), _LONGEST_ROW)
        self.hidden = linear(sample.shape[1], width, generator)
        self.output = linear(width, outputs, generator)

    def forward(self, x: Tensor) -> Tensor:
        if self.backbone is not None:
            x = functional.normalize(self.backbone(x) - self.centre)
        product = _WideProduct.apply(x.to(self.hidden.weight.dtype), self.hidden.weight)
        return torch.add(self.hidden.bias, product, alpha=self.gain).relu_()
