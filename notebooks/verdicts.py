"""Judge claims in several settings, and lay the verdicts out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from tlcore.report.sheets import Sheet
from tlcore.study import statistics as rules
from tlcore.study.statistics import Verdict

from . import exhibit

# Each outcome's sign, and the class that colours it.
_LOOKS = {
    rules.HOLDS: ("✓", "holds"),
    rules.EXCEEDED: ("✓", "holds"),
    rules.FAILS: ("✗", "fails"),
    rules.OPEN: ("?", "open"),
    rules.NO_PEAK: ("?", "open"),
    rules.DEPENDS: ("?", "open"),
    rules.UNTESTABLE: ("–", "open"),
}


class Claim(NamedTuple):
    """`printed` gives the paper's own value of the quantity that `judge` measures, for a data set's name."""

    text: str
    printed: Callable[[str], str]
    judge: Callable[[pd.DataFrame], Verdict]


class Case(NamedTuple):
    """The runs behind one column of verdicts. `setting` names its tab, and `column` the column.

    `sub_grid` holds a part of those runs, and the same part trained for longer.
    """

    setting: str
    column: str
    runs: pd.DataFrame
    sub_grid: tuple[pd.DataFrame, pd.DataFrame] | None = None


def judge(claims: Sequence[Claim], cases: Iterable[Case]) -> pd.DataFrame:
    """One row for each claim in each case."""
    rows = []
    for case in cases:
        for claim in claims:
            verdict = claim.judge(case.runs)
            if case.sub_grid and verdict.outcome != rules.UNTESTABLE:
                usual, longer = case.sub_grid
                verdict = rules.whatever_the_training(verdict, claim.judge(usual), claim.judge(longer))
            place = {"claim": claim.text, "setting": case.setting, "case": case.column}
            rows.append(place | {"printed": claim.printed(case.runs.data.iloc[0])} | verdict._asdict())
    return pd.DataFrame(rows)


def _sheet(judged: pd.DataFrame) -> Sheet:
    signs = judged.outcome.map(lambda outcome: _LOOKS[outcome][0])
    shown = judged.assign(text=signs + " " + judged.outcome + ": " + judged.evidence)
    cells = shown.pivot_table("text", "claim", "case", aggfunc="first", sort=False)
    # The columns' printed values are listed in their order, unless they are all the same.
    cells["Printed"] = judged.groupby("claim").printed.agg(
        lambda texts: " / ".join(texts if texts.nunique() > 1 else texts[:1])
    )
    return Sheet(cells.replace(r"(?<![A-Z])-(?=\d)", "−", regex=True), values=judged, prose=True)


def table(anchor: str, title: str, judged: pd.DataFrame, caption: str, runs: pd.DataFrame) -> exhibit.Exhibit:
    """A tab for each setting, with a row for each claim."""
    tabs = {str(setting): _sheet(part) for setting, part in judged.groupby("setting", sort=False)}
    plain = exhibit.table(anchor, tabs, caption, runs, title)
    body = plain.body
    for outcome, (sign, look) in _LOOKS.items():
        body = body.replace(f"{sign} {outcome}: ", f'<span class="verdict {look}">{sign} {outcome}</span>')
    return replace(plain, body=body)
