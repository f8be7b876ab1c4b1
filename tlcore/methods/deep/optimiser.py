"""The deep methods' optimiser: fused SGD with momentum, a falling rate and clipped gradients."""

import math

import torch
from torch import Tensor
from torch.optim.sgd import sgd

from tlcore.methods.deep.network import Network

_BACKBONE_SHARE = 0.02
_LONGEST_GRADIENT = 5.0


class Optimiser:
    """Steps on `network`. The rate is `rate` (1 + 10p)^(−3/4) after a share p of `max_steps`."""

    def __init__(self, network: Network, rate: float, weight_decay: float, max_steps: int) -> None:
        self.rate, self.weight_decay, self.max_steps, self.steps = rate, weight_decay, max_steps, 0
        named = [(name, p) for name, p in network.named_parameters() if p.requires_grad]
        self.parameters: list[Tensor] = [p for _, p in named]
        self.shares = [_BACKBONE_SHARE if name.startswith("backbone.") else 1.0 for name, _ in named]
        self.momenta = [torch.zeros_like(p) for p in self.parameters]

    def step(self, loss: Tensor) -> Tensor:
        """Descend on `loss`, and return its value."""
        found = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        # The fused kernel reads memory in order, so each gradient must be laid out like its parameter.
        gradients = {
            i: g if g.stride() == p.stride() else torch.empty_like(p).copy_(g)
            for i, (p, g) in enumerate(zip(self.parameters, found, strict=True))
            if g is not None
        }
        length = math.sqrt(float(torch.stack([g.flatten() @ g.flatten() for g in gradients.values()]).sum()))
        if length > _LONGEST_GRADIENT:
            for gradient in gradients.values():
                gradient.mul_(_LONGEST_GRADIENT / length)
        rate = self.rate * (1 + 10 * self.steps / self.max_steps) ** -0.75
        for share in {self.shares[i] for i in gradients}:
            group = [i for i in gradients if self.shares[i] == share]
            with torch.no_grad():
                sgd(
                    [self.parameters[i] for i in group],
                    [gradients[i] for i in group],
                    [self.momenta[i] for i in group],
                    fused=True, lr=rate * share, momentum=0.9, weight_decay=self.weight_decay,
                    dampening=0, nesterov=False, maximize=False,
                )  # fmt: skip
        self.steps += 1
        return loss.detach()
