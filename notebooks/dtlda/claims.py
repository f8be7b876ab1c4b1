"""The D-TLDA paper's claims. Each is judged on the same quantity that the paper prints for it."""

from collections.abc import Iterator

import pandas as pd

from tlcore.study import statistics as rules
from tlcore.study.benchmarks import benchmark
from tlcore.study.statistics import Verdict, by_target

from ..prose import listed
from ..verdicts import Case, Claim
from . import paper

_HEADLINE = ("D-TLDA-1", "D-TLDA-2")
_TOO_FEW_SETTINGS = Verdict(rules.UNTESTABLE, "This setting runs too few values of α and β to tell.")


def _at_papers_weight(runs: pd.DataFrame, name: str) -> pd.DataFrame:
    """Seeds × targets. The rivals have no α."""
    return by_target(runs[(runs.name == name) & (runs.alpha.isna() | (runs.alpha == paper.WEIGHT))])


def _wins(text: str, *pairs: tuple[str, str]) -> Claim:
    """The claim that, in each pair, the first method beats the second."""

    def printed(data: str) -> str:
        means = paper.printed_for(data)
        gains = [f"{means[a] - means[b]:.1f} points over {b}" for a, b in pairs if b in means]
        return f"a gain of {listed(gains)}" if gains else ""

    def judge(runs: pd.DataFrame) -> Verdict:
        scores = {name: _at_papers_weight(runs, name) for pair in pairs for name in pair}
        return rules.all_of([rules.beats(scores[a], scores[b], a, b) for a, b in pairs])

    return Claim(text, printed, judge)


def _printed_headline(data: str) -> str:
    return listed([f"{paper.printed_for(data)[name]}% for {name}" for name in _HEADLINE])


def _headline(runs: pd.DataFrame) -> Verdict:
    data = runs.data.iloc[0]
    if not paper.is_the_papers(data):
        return Verdict(
            rules.UNTESTABLE, "The printed accuracies are for ImageNet, and our images only stand in for it."
        )
    ours = {name: _at_papers_weight(runs, name).mean().mean() for name in _HEADLINE}
    return rules.all_of([rules.level(ours[name], paper.printed_for(data)[name], name) for name in ours])


def _over_weights(runs: pd.DataFrame, name: str) -> pd.DataFrame:
    """Values of α = β × targets."""
    return runs[runs.name == name].pivot_table("accuracy", "alpha", "target")


def _steadier(runs: pd.DataFrame) -> Verdict:
    ours, theirs = _over_weights(runs, "D-TLDA-2"), _over_weights(runs, "TLDA-2")
    return rules.steadier(ours, theirs, "D-TLDA-2", "TLDA-2", "setting") if len(ours) > 2 else _TOO_FEW_SETTINGS


def _best_weight(runs: pd.DataFrame) -> Verdict:
    curve = _over_weights(runs, "D-TLDA-2").mean(axis=1)
    return rules.best_setting(curve, [5, 10], "α = β") if len(curve) > 2 else _TOO_FEW_SETTINGS


CLAIMS = (
    Claim("D-TLDA reaches its headline accuracies", _printed_headline, _headline),
    _wins("The filter improves on TLDA", ("D-TLDA-1", "TLDA-1"), ("D-TLDA-2", "TLDA-2")),
    _wins("The softmax head beats the label layer", ("D-TLDA-2", "D-TLDA-1")),
    _wins("D-TLDA-2 beats TCA and mSDA", ("D-TLDA-2", "TCA (oracle)"), ("D-TLDA-2", "mSDA")),
    _wins("With no oracle: D-TLDA-2 beats TCA at a fixed width", ("D-TLDA-2", "TCA")),
    _wins("D-TLDA-2 beats LR, SVM, NN and ELM", *(("D-TLDA-2", name) for name in paper.PLAIN)),
    Claim("D-TLDA is steadier than TLDA over α and β", lambda data: "", _steadier),
    Claim("α = β of 5 to 10 is best", lambda data: "", _best_weight),
)


def _with_rivals(autoencoders: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """The named `autoencoders`, and the rivals among `runs` on the same tasks and seeds."""
    same = runs.task.isin(autoencoders.task) & runs.seed.isin(autoencoders.seed)
    return pd.concat([autoencoders, runs[same & ~runs.name.isin(paper.VARIANTS)]])


def cases(runs: pd.DataFrame, longer: pd.DataFrame, summed: pd.DataFrame) -> Iterator[Case]:
    """A case for each data set and protocol, and one for each protocol with Eq. 4 as a sum.

    `longer` holds a sub-grid of the autoencoders trained for longer, and `summed` those with Eq. 4 as printed.
    """
    place = ["data", "rows_used"]
    usual = dict(iter(paper.named(runs).groupby(place, sort=False)))
    extended = dict(iter(paper.named(longer).groupby(place, sort=False)))
    for (data, rows), part in usual.items():
        long = extended[data, rows]
        short = part[part.task.isin(long.task) & part.seed.isin(long.seed) & part.alpha.isin(long.alpha)]
        kind = "The paper's setting" if paper.is_the_papers(data) else "A substitute"
        sub_grid = (_with_rivals(short, part), _with_rivals(long, part))
        yield Case(f"{kind}: {benchmark(data).title}", rows, part, sub_grid)
    for (data, rows), part in paper.named(summed).groupby(place, sort=False):
        setting = f"The paper's setting: {benchmark(data).title}, errors summed"
        yield Case(setting, rows, _with_rivals(part, usual[data, rows]))
