"""The files that ``tlcore compare`` writes."""

from pathlib import Path

import pandas as pd

from tlcore.data.cache import scratch
from tlcore.report import plots, sheets, style
from tlcore.report.spreadsheets import as_text

OUTPUTS = ("runs.csv", "table.tex", "plot.pdf", "plot.svg")


def write_comparison(runs: pd.DataFrame, out: Path) -> sheets.Sheet:
    """Write the runs, their table and their plot into the folder `out`, and return the table."""
    shown = runs.assign(name=runs.method, task=runs.task.map(sheets.arrow))
    sheet = sheets.methods_by(shown, "task")
    seeds = runs.seed.nunique()
    caption = (
        f"Accuracy (%) on {runs.data.iloc[0]} under the {runs.protocol.iloc[0]} protocol: "
        + (f"the mean ± the standard deviation over {seeds} seeds. " if seeds > 1 else "one run each. ")
        + (
            "A method that draws no random numbers runs once. "
            if shown.groupby("name").seed.max().min() < seeds - 1
            else ""
        )
        + "The best mean of each column is bold."
    )
    drawing = plots.dots(shown, "task")
    with scratch(out / OUTPUTS[0]) as folder:
        runs.map(as_text).rename(columns=as_text).to_csv(folder / "runs.csv", index=False)
        (folder / "table.tex").write_text(sheet.latex_table(caption), encoding="utf-8")
        for form in ("pdf", "svg"):
            (folder / f"plot.{form}").write_bytes(style.saved(drawing, form))
        for name in OUTPUTS:
            (folder / name).replace(out / name)
    return sheet
