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
    """An `outcome`, its `evidence` in sentences, and the `measures` that these quote, each a row of a table."""

    outcome: str
    evidence: str
    measures: tuple[dict[str, str], ...] = ()


def _decide(holds: bool, fails: bool, evidence: str, measures: dict[str, str], doubt: str) -> Verdict:
    """`doubt` says why the evidence settles nothing, in case it does not."""
    if holds or fails:
        return Verdict(HOLDS if holds else FAILS, f"{evidence}.", (measures,))
    return Verdict(OPEN, f"{evidence}, but {doubt}.", (measures,))


def summarise(runs: pd.DataFrame, by: Sequence[str], value: str = "accuracy") -> pd.DataFrame:
    """For each group, the mean and deviation over seeds of the mean over its tasks."""
    per_seed = runs.groupby([*by, "seed"], sort=False)[value].mean()
    return per_seed.groupby(list(by), sort=False).agg(mean="mean", sd="std", seeds="count").reset_index()


def by_target(runs: pd.DataFrame, value: str = "accuracy") -> pd.DataFrame:
    """Seeds × target domains."""
    return runs[value].groupby([runs.seed, runs.target]).mean().dropna().unstack()


def level(ours: float, printed: float, name: str = "The method") -> Verdict:
    """A printed level holds within 3 points, is exceeded above that, and fails when ours is more than 5 lower."""
    evidence = f"{name} scores {ours:.1f}%, where the paper prints {printed:.1f}%"
    measures = {"Method": name, "Our accuracy (%)": f"{ours:.1f}", "Printed (%)": f"{printed:.1f}"}
    doubt = "that is neither close to it nor far below"
    verdict = _decide(ours >= printed - _LEVEL_HOLDS, ours < printed - _LEVEL_FAILS, evidence, measures, doubt)
    return verdict._replace(outcome=EXCEEDED) if ours > printed + _LEVEL_HOLDS else verdict


def paired_gain(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """`a` less `b`, both `by_target`, on the seeds that both have. A method with one seed pairs with every seed."""
    if len(b) == 1:
        return a - b.iloc[0]
    return a.iloc[0] - b if len(a) == 1 else (a - b).dropna()


def beats(a: pd.DataFrame, b: pd.DataFrame, ours: str = "The first", theirs: str = "the second") -> Verdict:
    """Whether `a` beats `b`, both `by_target`. `ours` and `theirs` name them."""
    gain = paired_gain(a, b)
    per_seed, losses = gain.mean(axis=1), int((gain.mean() < -_SMALL).sum())
    mean, error = per_seed.mean(), per_seed.sem() if len(per_seed) > 1 else 0
    if losses > _LOSSES:
        doubt = f"it loses on {losses} of the {gain.shape[1]} target domains"
    else:
        doubt = "that is too little to count" if mean < _SMALL else "the seeds differ too much to be sure of that"
    measures = {
        "Method": ours,
        "Against": theirs,
        "Its accuracy (%)": f"{a.mean().mean():.1f}",
        "Gain": f"{mean:+z.1f}",
        "Standard error": f"{error:.2f}" if len(per_seed) > 1 else "–",
        "Targets": f"{gain.shape[1]}",
        "Targets lost": f"{losses}",
    }
    evidence = f"{ours} is {abs(mean):.1f} points {'above' if mean > 0 else 'below'} {theirs}"
    clear = mean >= max(_SMALL, _STANDARD_ERRORS * error) and losses <= _LOSSES
    return _decide(clear, mean <= 0, evidence, measures, doubt)


def steadier(
    a: pd.DataFrame, b: pd.DataFrame, ours: str = "The first", theirs: str = "the second", over: str = "seed"
) -> Verdict:
    """Whether `a` is steadier than `b`. Each has a column a target domain, and a row for each seed or setting."""
    if len(a) < 2:
        return Verdict(OPEN, f"One {over} cannot show how much the accuracy varies.")
    # `b` may hold several columns for one target, one for each member of a group.
    own, other = a.std(), b.std().groupby(level=0).mean().reindex(a.columns)
    shortfall = b.mean().mean() - a.mean().mean()
    smaller = (own < other).mean() > 0.5 and own.mean() < other.mean()
    evidence = (
        f"From one {over} to another, the accuracy of {ours} varies by {own.mean():.2f} points, "
        f"and that of {theirs} by {other.mean():.2f}"
    )
    measures = {
        "Method": ours,
        "Against": theirs,
        "Its deviation": f"{own.mean():.2f}",
        "The other's": f"{other.mean():.2f}",
        "Gain in accuracy": f"{-shortfall:+z.1f}",
        "Targets": f"{len(own)}",
        "Targets where steadier": f"{(own < other).sum()}",
    }
    doubt = f"it is also {shortfall:.1f} points less accurate" if smaller else "it is not steadier on most targets"
    return _decide(smaller and shortfall <= _CLEAR, own.mean() > other.mean(), evidence, measures, doubt)


def best_setting(curve: pd.Series, claimed: Sequence[float], name: str = "the setting") -> Verdict:
    """Whether accuracy peaks at one of the `claimed` settings. `curve` holds the accuracy at each setting."""
    curve = curve.sort_index()
    setting = curve[curve.index.isin(claimed)].idxmax()
    at_claim, at_end = curve[setting], max(curve.iloc[0], curve.iloc[-1])
    measures = {
        "Claimed setting": f"{setting:g}",
        "Accuracy there (%)": f"{at_claim:.1f}",
        "Best setting": f"{curve.idxmax():g}",
        "Best accuracy (%)": f"{curve.max():.1f}",
        "At the better end of the range (%)": f"{at_end:.1f}",
    }
    evidence, gap = f"With {name} = {setting:g} the accuracy is {at_claim:.1f}%", curve.max() - at_claim
    if gap > _SMALL:
        evidence += f", and with {curve.idxmax():g} it is {curve.max():.1f}%"
        return _decide(False, gap > _CLEAR, evidence, measures, "that gap is too small to rule the claim out")
    if at_claim - at_end > _SMALL:
        return Verdict(HOLDS, f"{evidence}, against at most {at_end:.1f}% at the ends of the range.", (measures,))
    return Verdict(NO_PEAK, f"{evidence}, but an end of the range does about as well, with {at_end:.1f}%.", (measures,))


def converges(last_change: pd.Series) -> Verdict:
    """Whether under 1% of pseudo-labels changed in the last round of nine runs in ten."""
    settled = (last_change < _SETTLED_PERCENT).mean()
    evidence = f"In {settled:.0%} of the runs, the target's labels have all but stopped changing by the last round"
    measures = {"Runs": str(len(last_change)), "Runs that settled (%)": f"{100 * settled:.0f}"}
    doubt = "the rule asks for nine in ten"
    return _decide(settled >= _NEARLY_ALL_RUNS, settled < _HALF_THE_RUNS, evidence, measures, doubt)


def all_of(parts: Sequence[Verdict]) -> Verdict:
    """A claim with several parts holds if all do, and fails if any does. It is exceeded only if all are."""
    outcomes = {verdict.outcome for verdict in parts}
    outcome = FAILS if FAILS in outcomes else HOLDS if outcomes <= {HOLDS, EXCEEDED} else OPEN
    measures = tuple(row for verdict in parts for row in verdict.measures)
    evidence = " ".join(verdict.evidence for verdict in parts)
    return Verdict(EXCEEDED if outcomes == {EXCEEDED} else outcome, evidence, measures)


def whatever_the_training(verdict: Verdict, usual: Verdict, longer: Verdict) -> Verdict:
    """`verdict`, unless a sub-grid gives one outcome with the `usual` training and another with `longer` training."""
    if usual.outcome == longer.outcome:
        return verdict
    change = f"On a part of the tasks, longer training turns “{usual.outcome}” into “{longer.outcome}”."
    parts = {"All": verdict, "A part": usual, "That part, trained longer": longer}
    measures = tuple({"Runs used": name} | row for name, part in parts.items() for row in part.measures)
    return Verdict(DEPENDS, f"{verdict.evidence} {change}", measures)
