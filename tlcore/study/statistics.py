"""Means over tasks and seeds, and the rules that turn them into verdicts.

With three to five domains, the rules give no p-values. All margins are in points of accuracy.
"""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

HOLDS, FAILS, OPEN = "holds", "does not hold", "inconclusive"
EXCEEDED, NO_PEAK = "exceeded", "no peak"
DEPENDS, UNTESTABLE = "depends on training length", "not testable here"

# A printed level holds within the first margin, and fails below the second.
_LEVEL_HOLDS, _LEVEL_FAILS = 3, 5
# A difference under the first is too small to count, and one over the second is a clear loss.
_SMALL, _CLEAR = 0.5, 1
# A gain must be this many standard errors, and may be a loss on this many target domains.
_STANDARD_ERRORS, _LOSSES = 2, 1
# A run has settled if under this percentage of its pseudo-labels changed in the last round.
_SETTLED_PERCENT = 1
_NEARLY_ALL_RUNS, _HALF_THE_RUNS = 0.9, 0.5


class Verdict(NamedTuple):
    outcome: str
    evidence: str


def _decide(holds: bool, fails: bool, evidence: str) -> Verdict:
    return Verdict(HOLDS if holds else FAILS if fails else OPEN, evidence)


def summarise(runs: pd.DataFrame, by: Sequence[str], value: str = "accuracy") -> pd.DataFrame:
    """For each group, the mean and deviation over seeds of the mean over its tasks."""
    per_seed = runs.groupby([*by, "seed"], sort=False)[value].mean()
    return per_seed.groupby(list(by), sort=False).agg(mean="mean", sd="std", seeds="count").reset_index()


def by_target(runs: pd.DataFrame, value: str = "accuracy") -> pd.DataFrame:
    """Seeds × target domains."""
    return runs.pivot_table(value, "seed", "target")


def level(ours: float, printed: float) -> Verdict:
    """A printed level holds within 3 points, is exceeded above that, and fails when ours is more than 5 lower."""
    if ours > printed + _LEVEL_HOLDS:
        return Verdict(EXCEEDED, f"{ours:.1f}")
    return _decide(ours >= printed - _LEVEL_HOLDS, ours < printed - _LEVEL_FAILS, f"{ours:.1f}")


def paired_gain(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """`a` less `b`, both `by_target`, on the seeds that both have. A method with one seed pairs with every seed."""
    if len(b) == 1:
        return a - b.iloc[0]
    return a.iloc[0] - b if len(a) == 1 else (a - b).dropna()


def beats(a: pd.DataFrame, b: pd.DataFrame) -> Verdict:
    """Whether `a` beats `b`, both `by_target`."""
    gain = paired_gain(a, b)
    per_seed = gain.mean(axis=1)
    error = per_seed.sem() if len(per_seed) > 1 else 0
    losses = (gain.mean() < -_SMALL).sum()
    clear = per_seed.mean() >= max(_SMALL, _STANDARD_ERRORS * error) and losses <= _LOSSES
    return _decide(clear, per_seed.mean() <= 0, f"{per_seed.mean():+.1f}")


def steadier(a: pd.DataFrame, b: pd.DataFrame) -> Verdict:
    """Whether `a` is steadier than `b`. Each has a column a target domain, and a row for each seed or setting."""
    if len(a) < 2:
        return Verdict(OPEN, "one seed has no spread")
    ours, theirs = a.std(), b.std()
    # `b` may hold several columns for one target, one for each member of a group.
    theirs = theirs.groupby(level=0).mean().reindex(ours.index)
    shortfall = b.mean().mean() - a.mean().mean()
    smaller = (ours < theirs).mean() > 0.5 and ours.mean() < theirs.mean()
    evidence = f"a spread of {ours.mean():.2f} against {theirs.mean():.2f}"
    if smaller and shortfall > _CLEAR:
        evidence += f", but {shortfall:.1f} less accurate"
    return _decide(smaller and shortfall <= _CLEAR, ours.mean() > theirs.mean(), evidence)


def best_setting(curve: pd.Series, claimed: Sequence[float]) -> Verdict:
    """Whether accuracy peaks at one of the `claimed` settings. `curve` holds the accuracy at each setting."""
    curve = curve.sort_index()
    at_claim = curve[curve.index.isin(claimed)].max()
    gap, rise = curve.max() - at_claim, at_claim - max(curve.iloc[0], curve.iloc[-1])
    if gap > _SMALL:
        return _decide(False, gap > _CLEAR, f"{gap:.1f} below the best setting, {curve.idxmax():g}")
    return Verdict(HOLDS if rise > _SMALL else NO_PEAK, f"{rise:+.1f} over the better end of the grid")


def converges(last_change: pd.Series) -> Verdict:
    """Whether under 1% of pseudo-labels changed in the last round of nine runs in ten."""
    settled = (last_change < _SETTLED_PERCENT).mean()
    return _decide(settled >= _NEARLY_ALL_RUNS, settled < _HALF_THE_RUNS, f"{settled:.0%} of runs")


def all_of(parts: dict[str, Verdict]) -> Verdict:
    """A claim with several parts holds if all do, and fails if any does. It is exceeded only if all are."""
    outcomes = {verdict.outcome for verdict in parts.values()}
    evidence = "; ".join(f"{verdict.evidence} {name}" for name, verdict in parts.items())
    if outcomes == {EXCEEDED}:
        return Verdict(EXCEEDED, evidence)
    return _decide(outcomes <= {HOLDS, EXCEEDED}, FAILS in outcomes, evidence)


def whatever_the_training(verdict: Verdict, usual: Verdict, longer: Verdict) -> Verdict:
    """`verdict`, unless a sub-grid gives one outcome with the `usual` training and another with `longer` training."""
    if usual.outcome == longer.outcome:
        return verdict
    on_sub_grid = f"On a sub-grid, {usual.outcome} ({usual.evidence}) becomes {longer.outcome} ({longer.evidence})"
    return Verdict(DEPENDS, f"{verdict.evidence}. {on_sub_grid}")
