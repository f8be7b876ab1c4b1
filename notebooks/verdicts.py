"""Judge claims in several settings, and lay the verdicts out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple

import pandas as pd

from tlcore.report.sheets import Sheet
from tlcore.study import statistics as rules
from tlcore.study.statistics import Verdict

from . import exhibit, links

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
    """The runs behind one column of verdicts. `setting` names its group, and `column` the column.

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


def _anchors(paper: str, judged: pd.DataFrame) -> dict[str, str]:
    return {claim: f"evidence-{paper}-{number}" for number, claim in enumerate(judged.claim.unique(), 1)}


def _card(row: pd.Series, anchor: str) -> str:
    sign, look = _LOOKS[row.outcome]
    printed = f' <span class="printed">The paper prints {escape(row.printed)}.</span>' if row.printed else ""
    says_so_itself = "paper prints" in row.evidence or row.outcome == rules.UNTESTABLE
    return (
        f'<div class="case"><b>{escape(row.case)}:</b> <span class="verdict {look}">{sign} {row.outcome}</span>'
        f'<p><span class="evidence">{escape(row.evidence)}</span>{"" if says_so_itself else printed} '
        f'<a href="{links.to("beyond/evidence", anchor, start=links.FRONT)}">Evidence</a></p></div>'
    )


def cards(paper: str, title: str, judged: pd.DataFrame, caption: str, runs: pd.DataFrame) -> exhibit.Exhibit:
    """For each setting, each claim with a card for each case, which links to the table of its numbers."""
    anchors, settings = _anchors(paper, judged), {}
    for setting, part in judged.groupby("setting", sort=False):
        settings[str(setting)] = "".join(
            f'<p class="claim"><b>{list(anchors).index(str(claim)) + 1}. {escape(str(claim))}.</b></p>'
            + '<div class="cases">'
            + "".join(_card(row, anchors[str(claim)]) for _, row in own.iterrows())
            + "</div>"
            for claim, own in part.groupby("claim", sort=False)
        )
    files = {"csv": judged.drop(columns="measures").to_csv(index=False).encode()}
    return exhibit.Exhibit(f"verdicts-{paper}", title, exhibit.folds(settings), caption, files, runs)


def evidence(paper: str, judged: pd.DataFrame, runs: pd.DataFrame) -> Iterator[exhibit.Exhibit]:
    """For each claim, a table of the numbers behind its verdicts."""
    for number, (claim, anchor) in enumerate(_anchors(paper, judged).items(), 1):
        rows = [
            {"Setting": f"{row.setting.partition(': ')[2]}; {row.case}".removeprefix("; ")}
            | measures
            | {"Verdict": row.outcome}
            for row in judged[judged.claim == claim].itertuples()
            for measures in row.measures or (dict[str, str](),)
        ]
        cells = pd.DataFrame(rows).set_index("Setting").fillna({"Runs used": "All"}).fillna("–")
        cells = cells[sorted(cells, key=lambda name: {"Runs used": -1, "Verdict": 1}.get(name, 0))]
        sheet = Sheet(cells.replace(r"^-", "−", regex=True), prose=True)
        yield exhibit.table(anchor, sheet, "", runs, f"Claim {number}. {claim}")
