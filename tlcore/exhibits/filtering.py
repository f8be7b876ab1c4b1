"""The exhibits of the chapter on why D-TLDA's filter helps."""

import numpy as np
import pandas as pd

from tlcore.exhibits import display, plots, sheets
from tlcore.exhibits.display import Exhibit
from tlcore.exhibits.dtlda import PROTOCOL_TITLES, named
from tlcore.study.benchmarks import benchmark
from tlcore.study.statistics import summarise

_CONTROLS = {
    "paper": "Whole classes, shared rows",
    "overlap:1": "Halves, shared rows",
    "disjoint": "Halves, disjoint",
}


def control(runs: pd.DataFrame) -> Exhibit:
    runs = named(runs).assign(split=lambda r: r.protocol.map(_CONTROLS))
    tabs = {
        benchmark(data).title: sheets.results(part, ["split"], ["name"])
        for data, part in runs.groupby("data", sort=False)
    }
    caption = "Accuracy (%). The last two rows have as many rows as each other, and differ only in the overlap."
    return display.table("filter-control", tabs, caption, runs, "The shared-rows control")


def overlap(runs: pd.DataFrame) -> Exhibit:
    runs = named(runs).assign(shared=lambda r: 100 * r.protocol.str.partition(":")[2].astype(float))
    runs = runs.assign(panel=np.where(runs.name.str.contains("LR"), "Logistic regression", "Autoencoders"))
    drawing = plots.lines(
        runs[~runs.name.str.endswith("-1")], "shared", "Rows of the common class that are in both domains (%)"
    )
    caption = "The number of rows is the same at every point. Bands are one deviation over seeds."
    return display.figure("filter-overlap", drawing, caption, runs, "Accuracy as the overlap grows")


def kept_shares(probes: pd.DataFrame) -> pd.DataFrame:
    """The percentage kept of each kind of word, and of each class's text, by protocol."""
    kinds = {
        "shared": "Words only in the common class",
        "both": "Words in both classes",
        "own": "Words only in the own classes",
    }
    columns = {}
    for protocol, part in probes.groupby("protocol", sort=False):
        counts = {title: np.sum([words[kind] for words in part.words], axis=0) for kind, title in kinds.items()}
        counts["Running text of the own classes"], counts["Running text of the common class"] = np.sum(
            part.tokens.tolist(), axis=0
        )
        columns[protocol] = {title: 100 * kept / total for title, (kept, total) in counts.items()}
    return pd.DataFrame(columns)


def words(probes: pd.DataFrame) -> Exhibit:
    cells = kept_shares(probes).map("{:.0f}% kept".format)
    first = probes.drop_duplicates("protocol").set_index("protocol")
    for side in ("kept", "dropped"):
        cells.loc[f"Most frequent {side}, {sheets.arrow(first.task.iloc[0])}"] = first[side].str.join(", ")
    sheet = sheets.Sheet(cells.rename(columns=PROTOCOL_TITLES), prose=True)
    return display.table("filter-words", sheet, "Counts are pooled over the tasks.", probes, "What the filter keeps")


def threshold(runs: pd.DataFrame, unfiltered: pd.DataFrame) -> Exhibit:
    flat = named(unfiltered).merge(pd.DataFrame({"u": runs.u.unique()}), how="cross")
    runs = pd.concat([flat, named(runs)]).query("name.str.endswith('-2')")
    widths = runs.assign(
        panel="Features kept (thousands)", name=runs.name + ", " + runs.protocol, accuracy=runs.width / 1000
    )
    runs = runs.assign(panel="Accuracy (%)", name=widths.name)
    drawing = plots.lines(pd.concat([runs, widths]), "u", "u", ylabel="", log=True, sharey=False)
    return display.figure(
        "filter-threshold", drawing, "TLDA has no filter, so its lines are flat.", runs, "The sweep of u"
    )


def options(anchor: str, title: str, caption: str, runs: pd.DataFrame, option: str) -> Exhibit:
    """The four variants' accuracy for each value of one parameter."""
    runs = named(runs).sort_values("protocol", ascending=False, kind="stable")
    return display.table(
        anchor, sheets.results(runs, [option], ["rows_used", "name"]), f"Accuracy (%). {caption}", runs, title
    )


def equation_22(runs: pd.DataFrame) -> Exhibit:
    """Eq. 22 is 1 − mean(|true − predicted| / |true|), so each error costs what the labels' coding makes it."""
    runs = named(runs).query("name.str.endswith('-2')")
    own, shared = (100 * runs.wrong.str[i] / runs.rows for i in (0, 1))
    codings = {
        "Share of correct labels": 100 - own - shared,
        "Eq. 22, labels 1 and 2": 100 - own - shared / 2,
        "Eq. 22, labels 2 and 1": 100 - own / 2 - shared,
        "Eq. 22, labels −1 and 1": 100 - 2 * (own + shared),
    }
    scored = pd.concat(runs.assign(score=name, accuracy=values) for name, values in codings.items())
    scored = scored.sort_values("protocol", ascending=False, kind="stable")
    sheet = sheets.spread(summarise(scored, ["score", "rows_used", "name"]), ["score"], ["rows_used", "name"])
    caption = "The own class's label is given first. With the paper's labels, 0 and 1, the formula divides by zero."
    return display.table("filter-equation-22", sheet, caption, runs, "The same predictions under Eq. 22")
