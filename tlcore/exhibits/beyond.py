"""The exhibits of the chapter on AutoTransfer."""

import pandas as pd

from tlcore.exhibits import display, plots, sheets
from tlcore.exhibits.display import Exhibit
from tlcore.study.statistics import summarise

SOURCE_ONLY = "Source only (LR)"
_NAMES = {"LR": SOURCE_ONLY, "DTLDA": "D-TLDA-2"}
_SCENARIOS = {
    "unsupervised": "Whole target",
    "disjoint": "Whole target",
    "missing-classes": "Classes missing",
    "long-tailed": "Long-tailed",
    "no-shift": "No shift",
    "misleading-source": "A misleading source",
}


def named(runs: pd.DataFrame) -> pd.DataFrame:
    name = runs.method.replace(_NAMES)
    if "adapter" in runs:
        name = name.where(runs.adapter.isna(), "skada " + runs.adapter)
    return runs.assign(
        name=name,
        scenario=runs.protocol.str.removeprefix("disjoint-").map(_SCENARIOS),
        kind=runs.backbone.map(lambda backbone: "Images" if backbone else "Text"),
    )


def comparison(runs: pd.DataFrame, goals: dict[str, float]) -> Exhibit:
    """`runs` has a ``setting`` column; `goals` holds the accuracy that each setting was meant to reach."""
    runs, place = named(runs), (["name"], ["setting"])
    sheet = sheets.with_best(sheets.results(runs, *place), *place, ["setting"])
    reached = runs[runs.method == "AutoTransfer"].groupby("setting").accuracy.mean()
    cells = sheet.cells.copy()
    cells.loc["Goal for AutoTransfer"] = {
        s: f"{g:g}: {'met' if reached[s] >= g else 'missed'}" for s, g in goals.items()
    }
    assert sheet.bold is not None
    sheet = sheets.Sheet(cells, sheet.bold.reindex(cells.index, fill_value=False), sheet.values, prose=True)
    caption = (
        "Mean accuracy (%) with one setting a method, the same features and the same splits. "
        "skada's methods take dense rows, so they get the leading singular directions, as SPL and AutoTransfer do; "
        "its subspace has 100 components, and its entropic penalty is 0.1, to suit unit rows."
    )
    return display.table("auto-comparison", sheet, caption, runs, "Accuracy without target labels")


def gains(runs: pd.DataFrame) -> pd.DataFrame:
    """Each run's `gain` over source-only logistic regression on the same split."""
    runs, split = named(runs), ["data", "protocol", "task", "seed"]
    plain = runs[runs.name == SOURCE_ONLY].set_index(split).accuracy.rename("plain")
    return runs[runs.name != SOURCE_ONLY].join(plain, on=split).assign(gain=lambda r: r.accuracy - r.plain)


def harm(runs: pd.DataFrame) -> Exhibit:
    place = (["kind", "scenario"], ["name"])
    sheet = sheets.spread(summarise(gains(runs), [*place[0], *place[1]], "gain"), *place, signed=True)
    caption = "Points over source-only logistic regression, on Office-31 and five text tasks. The goal: at least −1."
    return display.table("auto-harm", sheet, caption, runs, "When the assumptions fail")


def ablation(variants: dict[str, pd.DataFrame]) -> Exhibit:
    runs = named(pd.concat(part.assign(variant=name) for name, part in variants.items()))
    sheet = sheets.results(runs.sort_values("kind", kind="stable"), ["kind", "scenario"], ["variant"])
    caption = "Mean accuracy (%); text has five tasks. Screening matters only where a source misleads."
    return display.table(
        "auto-ablation",
        sheets.Sheet(sheet.cells, None, sheet.values, True),
        caption,
        runs,
        "What each check adds",
    )


def many_sources(runs: pd.DataFrame) -> Exhibit:
    runs = named(runs).assign(sources=lambda r: r.protocol.str.partition(":")[2].astype(int))
    both = pd.concat(
        [runs.assign(panel=plots.ACCURACY), runs.assign(panel="Seconds on one core", accuracy=runs.seconds)]
    )
    drawing = plots.lines(both, "sources", "Sources", ylabel="", sharey=False)
    caption = (
        "The same source rows are dealt into more and more sources, and three in ten, rounded down, are mislabelled."
    )
    return display.figure("auto-sources", drawing, caption, runs, "Many sources, some misleading")
