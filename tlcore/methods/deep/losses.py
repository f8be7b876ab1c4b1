"""Discrepancies between a source batch and a target batch. The two may differ in size."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# The kernels' widths stay above this when all rows coincide.
_LEAST_DISTANCE = 1e-12
# A kernel stays above two to this power, which keeps far pairs out of the slow subnormal range.
_LOWEST_EXPONENT = -72
# So many values of the kernels stay in the processor's cache.
_CACHED_CELLS = 90_000


class _WithGradient(torch.autograd.Function):
    """A `value` that was computed from `rows` outside autograd, with its `gradient` in them."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, value: Tensor, gradient: Tensor) -> Tensor:
        ctx.gradient = gradient
        return value.clone()

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, None, None]:
        return slope * ctx.gradient, None, None


def linear_mmd(source: Tensor, target: Tensor) -> Tensor:
    """The squared distance between the two means."""
    return (source.mean(dim=0) - target.mean(dim=0)).square().sum()


def _summed_kernels(distances: Tensor, rates: Tensor) -> Tensor:
    """Σ exp(rate · distance) over the rates, and its slope in the distance: two matrices like `distances`."""
    # Powers of two take half the time of those of e.
    in_twos, weights = rates / math.log(2), torch.stack([torch.ones_like(rates), rates])
    blocks = distances.flatten().split(_CACHED_CELLS // len(rates) + 1 if distances.is_cpu else distances.numel())
    sums = [weights @ torch.outer(in_twos, block).clamp_(_LOWEST_EXPONENT, 0).exp2_() for block in blocks]
    return torch.cat(sums, dim=1).view(2, *distances.shape)


def gaussian_mmd(source: Tensor, target: Tensor, n_kernels: int = 5, ratio: float = 2.0) -> Tensor:
    """Squared MMD, summed over Gaussian kernels whose widths step by `ratio` around the mean squared distance."""
    rows = torch.cat([source, target])
    with torch.no_grad():
        # MMD² = sᵀKs, where s takes the source's mean less the target's.
        signs = torch.cat([rows.new_full((len(side),), sign / len(side)) for side, sign in ((source, 1), (target, -1))])
        squared_lengths = rows.square().sum(dim=1)
        distances = torch.addmm(squared_lengths[:, None] + squared_lengths, rows, rows.T, alpha=-2)
        typical = (distances.sum() / (len(rows) * (len(rows) - 1))).clamp_min(_LEAST_DISTANCE)
        rates = -(ratio ** (torch.arange(n_kernels).to(rows) - (n_kernels - 1) / 2)) / typical
        summed, slopes = _summed_kernels(distances, rates)
        value = signs @ summed @ signs
        # The gradient, by hand: autograd would carry a matrix of all pairs through every line above.
        slopes.mul_(signs)
        gradient = 4 * signs[:, None] * (slopes.sum(dim=1, keepdim=True) * rows - slopes @ rows)
    return _WithGradient.apply(rows, value, gradient)


def coral(source: Tensor, target: Tensor) -> Tensor:
    """‖Σ_s − Σ_t‖² / 4m² of two m-wide batches; zero if either has a single row."""
    if min(len(source), len(target)) < 2:
        return source.new_zeros(())
    with torch.no_grad():
        # Σ_s − Σ_t = Aᵀ B, where A holds each side's centred rows, and B the same with their signed weights.
        a, b = source - source.mean(dim=0), target - target.mean(dim=0)
        A, B = torch.cat([a, b]), torch.cat([a / (len(a) - 1), b / (1 - len(b))])
        gradient = torch.linalg.multi_dot([B, A.T, B]) / A.shape[1] ** 2
        value = gradient.flatten() @ A.flatten() / 4  # the loss is of the fourth degree in A
    return _WithGradient.apply(torch.cat([source, target]), value, gradient)


def conditional_mmd(source: Tensor, target: Tensor, labels: Tensor, guesses: Tensor, n_classes: int) -> Tensor:
    """The sum of squared distances between class means, over the classes that both batches hold."""
    in_source, in_target = (functional.one_hot(y, n_classes).to(source).T for y in (labels, guesses))
    source_sizes, target_sizes = in_source.sum(dim=1, keepdim=True), in_target.sum(dim=1, keepdim=True)
    in_both = (source_sizes * target_sizes).sign()
    source_means = (in_source / source_sizes.clamp_min(1)) @ source
    target_means = (in_target / target_sizes.clamp_min(1)) @ target
    return (in_both * (source_means - target_means)).square().sum()


def confusion(logits: Tensor) -> Tensor:
    """The cross-entropy of a domain classifier's output against a coin toss; ln 2 at best."""
    return -logits.log_softmax(dim=1).mean()
