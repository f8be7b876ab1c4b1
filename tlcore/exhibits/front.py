"""The front page's tables: the verdicts, and the index of exhibits."""

from dataclasses import replace
from html import escape

import pandas as pd
from IPython.display import HTML

from tlcore.exhibits import display, sheets
from tlcore.exhibits.contents import PAPER_EXHIBITS, label_of
from tlcore.exhibits.display import Exhibit
from tlcore.study.statistics import FAILS, HOLDS, OPEN

_SIGNS = {HOLDS: "✓", FAILS: "✗", OPEN: "?"}


def verdicts(anchor: str, title: str, judged: pd.DataFrame, caption: str, runs: pd.DataFrame) -> Exhibit:
    """A tab for each setting, with a row for each claim."""
    tabs = {}
    for setting, part in judged.groupby("setting", sort=False):
        evidence = part.evidence.str.replace(r"-(?=\d+\.)", "−", regex=True)
        text = part.assign(text=part.outcome.map(_SIGNS) + " " + part.outcome + ": " + evidence)
        cells = text.pivot_table("text", "claim", "case", aggfunc="first", sort=False)
        cells.insert(0, "Printed", part.groupby("claim").printed.first())
        tabs[setting] = sheets.Sheet(cells, values=part, prose=True)
    exhibit = display.table(anchor, tabs, caption, runs, title)
    body = exhibit.body
    for outcome, sign in _SIGNS.items():
        body = body.replace(
            f"{sign} {outcome}: ", f'<span class="verdict {outcome.split()[0]}">{sign} {outcome}</span>'
        )
    return replace(exhibit, body=body)


def exhibit_index() -> HTML:
    """Links to the papers' 24 exhibits."""
    lists = []
    for paper, prefix in (("D-TLDA", "dtlda"), ("MultiDTNN", "multidtnn")):
        items = "".join(
            f'<li><a href="notebooks/{notebook}.html#{anchor}">{label_of(anchor)}</a>: {escape(title)}</li>'
            for anchor, (notebook, title) in PAPER_EXHIBITS.items()
            if anchor.startswith(prefix)
        )
        lists.append(f"<div><p><strong>{paper}</strong></p><ul>{items}</ul></div>")
    return HTML(f'<div class="exhibit-index">{"".join(lists)}</div>')
