"""Means over tasks and seeds, and the rules that turn them into verdicts.

The rules were fixed before the full runs. With three to five domains, they give no p-values.
"""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

HOLDS, FAILS, OPEN = "holds", "does not hold", "inconclusive"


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
    """A printed level holds within 3 points, and fails when ours is more than 5 lower."""
    return _decide(abs(ours - printed) <= 3, ours < printed - 5, f"{ours:.1f}")


def beats(a: pd.DataFrame, b: pd.DataFrame) -> Verdict:
    """Whether `a` beats `b`, both `by_target`, paired by seed. A deterministic method pairs with every seed."""
    gain = a - b.iloc[0] if len(b) == 1 else a.iloc[0] - b if len(a) == 1 else (a - b).dropna()
    per_seed = gain.mean(axis=1)
    mean, error = per_seed.mean(), per_seed.sem() if len(per_seed) > 1 else 0
    losses = (gain.mean() < -0.5).sum()
    return _decide(mean >= max(0.5, 2 * error) and losses <= 1, mean <= 0, f"{mean:+.1f}")


def steadier(a: pd.Series, b: pd.Series) -> Verdict:
    """Whether `a`'s spread on each target domain is the smaller. One seed has no spread, and no verdict."""
    smaller = (a < b).mean() > 0.5 and a.mean() < b.mean()
    return _decide(smaller, a.mean() > b.mean(), f"{a.mean():.2f} against {b.mean():.2f}".replace("nan", "–"))


def best_setting(curve: pd.Series, claimed: Sequence[float]) -> Verdict:
    """Whether the best of the `claimed` settings is the best on the grid."""
    gap = curve.max() - curve[curve.index.isin(claimed)].max()
    evidence = f"{gap:.1f} below the best, at {curve.idxmax():g}" if gap else f"best, at {curve.idxmax():g}"
    return _decide(gap <= 0.5 and curve.max() - curve.min() > 1, gap > 1, evidence)


def converges(last_change: pd.Series) -> Verdict:
    """Whether under 1% of pseudo-labels changed in the last round of nine runs in ten."""
    settled = (last_change < 1).mean()
    return _decide(settled >= 0.9, settled < 0.5, f"{settled:.0%} of runs")


def all_of(parts: dict[str, Verdict]) -> Verdict:
    """A claim with several parts holds if all do, and fails if any does."""
    outcomes = {verdict.outcome for verdict in parts.values()}
    evidence = "; ".join(f"{verdict.evidence} {name}" for name, verdict in parts.items())
    return _decide(outcomes == {HOLDS}, FAILS in outcomes, evidence)
