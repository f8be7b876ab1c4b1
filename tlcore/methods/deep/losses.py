"""Discrepancies between a source batch and a target batch. The two may differ in size."""

import torch
from torch import Tensor
from torch.nn import functional


def linear_mmd(source: Tensor, target: Tensor) -> Tensor:
    """The squared distance between the two means."""
    return (source.mean(dim=0) - target.mean(dim=0)).square().sum()


def gaussian_mmd(source: Tensor, target: Tensor, n_kernels: int = 5, ratio: float = 2.0) -> Tensor:
    """Squared MMD, summed over Gaussian kernels whose widths step by `ratio` around the mean squared distance."""
    rows = torch.cat([source, target])
    gram = rows @ rows.T
    squares = gram.diagonal()
    distances = torch.add(squares[:, None] + squares, gram, alpha=-2)
    signs = torch.cat([rows.new_full((len(source),), 1 / len(source)), rows.new_full((len(target),), -1 / len(target))])
    with torch.no_grad():
        typical = (distances.sum() / (len(rows) * (len(rows) - 1))).clamp_min(1e-12)
        rates = -(ratio ** (torch.arange(n_kernels).to(rows) - (n_kernels - 1) / 2)) / typical
        # The floor keeps far pairs out of the slow subnormal range.
        kernels = torch.outer(rates, distances.flatten()).clamp_(-50, 0).exp_()
        value, slope = (torch.stack([torch.ones_like(rates), rates]) @ kernels).view(2, *gram.shape)
    # Equal to the summed kernel in value and slope, but autograd carries one matrix, not one a kernel.
    return signs @ torch.addcmul(value, slope, distances - distances.detach()) @ signs


def coral(source: Tensor, target: Tensor) -> Tensor:
    """‖Σ_s − Σ_t‖² / 4m² of two m-wide batches; zero if either has a single row."""
    if min(len(source), len(target)) < 2:
        return source.new_zeros(())
    a, b = source - source.mean(dim=0), target - target.mean(dim=0)
    return torch.addmm(a.T @ a, b.T, b, beta=1 / (len(a) - 1), alpha=-1 / (len(b) - 1)).square().mean() / 4


def conditional_mmd(source: Tensor, target: Tensor, labels: Tensor, guesses: Tensor, n_classes: int) -> Tensor:
    """The sum of squared distances between class means, over the classes that both batches hold."""
    a, b = (functional.one_hot(y, n_classes).to(source).T for y in (labels, guesses))
    in_a, in_b = a.sum(dim=1, keepdim=True), b.sum(dim=1, keepdim=True)
    shared = (in_a * in_b).sign()
    return ((a * (shared / in_a.clamp_min(1))) @ source - (b * (shared / in_b.clamp_min(1))) @ target).square().sum()


def confusion(logits: Tensor) -> Tensor:
    """The cross-entropy of a domain classifier's output against a coin toss; ln 2 at best."""
    return -logits.log_softmax(dim=1).mean()
