"""The network that every deep method trains: an optional backbone, one hidden layer, and an output layer."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tlcore.methods.numerics.tensors import Rows, times_transposed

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


class _SparseProduct(torch.autograd.Function):
    """x W for sparse rows x, which touch few of the rows of W."""

    @staticmethod
    def forward(ctx: Any, x: Rows, weight: Tensor) -> Tensor:
        ctx.x = x
        return x @ weight

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[None, Tensor]:
        return None, Rows(ctx.x.sparse.T, ctx.x.device, ctx.x.dtype) @ slope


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
    #: For sparse input, the hidden layer's weights are stored with a row for each feature, so that those of one word
    #: lie together in memory.
    by_feature = False

    def __init__(
        self, sample: Any, backbone: nn.Module | None, width: int, outputs: int, generator: torch.Generator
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
        if isinstance(sample, Rows):
            self.by_feature, self.hidden.weight = True, nn.Parameter(self.hidden.weight.T.contiguous())

    def forward(self, x: Any) -> Tensor:
        if self.backbone is not None:
            x = functional.normalize(self.backbone(x) - self.centre)
        weight = self.hidden.weight.T if self.by_feature else self.hidden.weight
        if isinstance(x, Rows):
            product = _SparseProduct.apply(x, self.hidden.weight if self.by_feature else weight.T)
        else:
            product = _WideProduct.apply(x.to(weight.dtype), weight)
        return torch.add(self.hidden.bias, product, alpha=self.gain).relu_()
