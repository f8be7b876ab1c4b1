"""Discrepancies between a source batch and a target batch. The two may differ in size."""

import torch
from torch import Tensor
from torch.nn import functional

# The kernels' widths stay above this when all rows coincide.
_LEAST_DISTANCE = 1e-12
# A kernel's exponent stays above this, which keeps far pairs out of the slow subnormal range.
_LOWEST_EXPONENT = -50


def linear_mmd(source: Tensor, target: Tensor) -> Tensor:
    """The squared distance between the two means."""
    return (source.mean(dim=0) - target.mean(dim=0)).square().sum()


def gaussian_mmd(source: Tensor, target: Tensor, n_kernels: int = 5, ratio: float = 2.0) -> Tensor:
    """Squared MMD, summed over Gaussian kernels whose widths step by `ratio` around the mean squared distance."""
    rows = torch.cat([source, target])
    with torch.no_grad():
        # MMD² = sᵀKs, where s takes the source's mean less the target's.
        signs = torch.cat([rows.new_full((len(side),), sign / len(side)) for side, sign in ((source, 1), (target, -1))])
        squared_lengths = rows.square().sum(dim=1)
        distances = torch.addmm(squared_lengths[:, None] + squared_lengths, rows, rows.T, alpha=-2)
        typical = (distances.sum() / (len(rows) * (len(rows) - 1))).clamp_min(_LEAST_DISTANCE)
        powers = torch.arange(n_kernels).to(rows) - (n_kernels - 1) / 2
        rates = -(ratio**powers) / typical
        kernels = torch.outer(rates, distances.flatten()).clamp_(_LOWEST_EXPONENT, 0).exp_()
        value = (kernels.view(-1, len(rows)) @ signs).view(n_kernels, -1).sum(dim=0) @ signs
        # The gradient, by hand: autograd would carry a matrix of all pairs through every line above.
        slopes = (rates @ kernels).view_as(distances).mul_(signs)
        gradient = 4 * signs[:, None] * (slopes.sum(dim=1, keepdim=True) * rows - slopes @ rows)
    # The second term is zero, but has that gradient.
    return value + (gradient * (rows - rows.detach())).sum()


def coral(source: Tensor, target: Tensor) -> Tensor:
    """‖Σ_s − Σ_t‖² / 4m² of two m-wide batches; zero if either has a single row."""
    if min(len(source), len(target)) < 2:
        return source.new_zeros(())
    a, b = source - source.mean(dim=0), target - target.mean(dim=0)
    covariance_gap = torch.addmm(a.T @ a, b.T, b, beta=1 / (len(a) - 1), alpha=-1 / (len(b) - 1))
    return covariance_gap.square().mean() / 4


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
