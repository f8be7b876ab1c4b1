"""The files that ``tlcore compare`` writes."""

from pathlib import Path

import pandas as pd

from tlcore.data.cache import scratch
from tlcore.report import plots, sheets, style
from tlcore.report.spreadsheets import as_text
from tlcore.study.benchmarks import BENCHMARKS

OUTPUTS = ("runs.csv", "table.tex", "plot.pdf", "plot.svg")


def _caption(runs: pd.DataFrame) -> str:
    data, seeds = runs.data.iloc[0], runs.groupby("method").seed.nunique()
    where = f" on {BENCHMARKS[data].title}" if data in BENCHMARKS else ""
    sentences = [
        f"Accuracy (%){where} under the {runs.protocol.iloc[0]} protocol, with the best of each column in bold."
    ]
    if seeds.max() > 1:
        sentences.append(f"Each cell is the mean ± the standard deviation over {seeds.max()} seeds.")
    if seeds.min() < seeds.max():
        sentences.append("A method that draws no random numbers runs once.")
    return " ".join(sentences)


def write_comparison(runs: pd.DataFrame, out: Path) -> sheets.Sheet:
    """Write the runs, their table and their plot into the folder `out`, and return the table."""
    shown = runs.assign(name=runs.method, task=runs.task.map(sheets.arrow))
    sheet = sheets.methods_by(shown, "task")
    drawing = plots.dots(shown, "task")
    with scratch(out / OUTPUTS[0]) as folder:
        # convert_dtypes keeps a whole number whole in a column that some methods leave empty.
        runs.map(as_text).convert_dtypes().rename(columns=as_text).to_csv(folder / "runs.csv", index=False)
        (folder / "table.tex").write_text(sheet.latex_table(_caption(runs)), encoding="utf-8")
        for form in ("pdf", "svg"):
            (folder / f"plot.{form}").write_bytes(style.saved(drawing, form))
        for name in OUTPUTS:
            (folder / name).replace(out / name)
    return sheet
