"""The MultiDTNN paper's tables and figures of results, and the chapter that takes the method apart."""

import pandas as pd

from tlcore.exhibits import display, plots, printed, sheets
from tlcore.exhibits.display import Exhibit
from tlcore.study.benchmarks import FINE_TUNE, benchmark
from tlcore.study.experiments import MULTI_SOURCE
from tlcore.study.statistics import summarise

PAPER_BACKBONE = f"{FINE_TUNE}alexnet"
NAMES = {"SourceOnly": "CNN (source only)", "DeepCORAL": "D-CORAL"} | {m: f"{m}†" for m in ("DTLC", "STLCF", "IMTL")}
_TABLES = {"office31": 2, "office-caltech": 3, "office-home": 4, "pacs": 4}
_REBUILT = "†\u00a0Reconstructed from an incomplete description. MultiDTNN's equations are reconstructed too."


def named(runs: pd.DataFrame) -> pd.DataFrame:
    titles = runs.data.map(lambda name: benchmark(name).title)
    return runs.assign(name=runs.method.replace(NAMES), title=titles, several=runs.task.str.contains("+", regex=False))


def _with_mean(runs: pd.DataFrame, column: str) -> sheets.Sheet:
    lines = pd.concat(summarise(part, ["name", column]) for part in (runs.assign(**{column: "Mean"}), runs))
    return sheets.with_best(sheets.spread(lines, ["name"], [column]), ["name"], [column], [column])


def _printed(number: int) -> pd.DataFrame:
    paper = printed.MULTIDTNN[printed.MULTIDTNN.table == number]
    return paper.assign(name=paper.method.replace(NAMES).str.rstrip("†"), target=paper.task.str.partition("->")[2])


def _printed_tabs(number: int) -> dict[str, sheets.Sheet]:
    paper = _printed(number).assign(task=lambda p: p.task.map(sheets.arrow))
    cells = paper.assign(text=paper["mean"].map("{:.2f}".format) + paper.sd.map(" ± {:.2f}".format))
    whole = cells.pivot_table("text", "name", "task", aggfunc="first", sort=False)
    several = paper[paper.method.isin(MULTI_SOURCE)].assign(target=lambda p: "→" + p.target)
    ranges = several.pivot_table(
        "mean", "name", "target", aggfunc=lambda v: f"{v.min():.1f} to {v.max():.1f}", sort=False
    )
    return {
        f"Printed, {printed.MULTIDTNN_DATA[number]}": sheets.Sheet(whole, values=paper[["name", "task", "mean", "sd"]]),
        "Printed ranges": sheets.Sheet(ranges),
    }


def accuracy_table(runs: pd.DataFrame) -> Exhibit:
    """Table 2, 3 or 4, from the runs on one data set."""
    runs, data = named(runs).assign(task=lambda r: r.task.map(sheets.arrow)), runs.data.iloc[0]
    one, several = runs[~runs.several], runs[runs.several]
    tabs = {}
    if len(one):
        columns = one[["task", "target"]].drop_duplicates()
        spanning = several[several.method.isin(MULTI_SOURCE)].drop(columns="task").merge(columns, on="target")
        tabs["The paper's layout"] = _with_mean(pd.concat([one, spanning]), "task")
    if len(several):
        pooled = several.name.where(several.method.isin(MULTI_SOURCE), several.name + ", pooled")
        tabs["All sources for all"] = _with_mean(several.assign(name=pooled), "task")
    if len(one):
        means = one.groupby(["name", "target", "task"]).accuracy.transform("mean")
        best = one[means == means.groupby([one.name, one.target]).transform("max")]
        tabs["Best source (oracle)"] = _with_mean(best.assign(target="→" + best.target), "target")
    caption = "Mean ± deviation over seeds (%); deterministic methods run once. "
    caption += "A multi-source method has one value a target, repeated under each of its tasks. "
    if PAPER_BACKBONE not in set(runs.backbone):
        caption += "The printed numbers come from a fine-tuned AlexNet and are not comparable with ours. "
    if data not in _TABLES:
        return display.table(f"margins-{data}", tabs, caption + _REBUILT, runs, runs.title.iloc[0])
    title = f"Accuracy on {runs.title.iloc[0]}"
    return display.table(
        f"multidtnn-table-{_TABLES[data]}",
        tabs | _printed_tabs(_TABLES[data]),
        caption + _REBUILT,
        runs,
        title,
    )


def margins(runs: pd.DataFrame) -> Exhibit:
    """Each method's margin over the plain network, and its rank, beside the paper's."""
    runs, columns = named(runs), {}
    for data, part in runs[runs.several == runs.method.isin(MULTI_SOURCE)].groupby("data", sort=False):
        sides = {"Ours": part.groupby("method", sort=False).accuracy.mean()}
        if data in _TABLES:
            title = f"Printed, {printed.MULTIDTNN_DATA[4]}" if data == "pacs" else "Printed"
            sides[title] = _printed(_TABLES[data]).groupby("method")["mean"].mean().reindex(sides["Ours"].index)
        for side, means in sides.items():
            gaps, ranks = (
                means - means.get("SourceOnly", means.iloc[0]),
                means.rank(ascending=False, method="min"),
            )
            columns[benchmark(data).title, side] = gaps.map("{:+.1f}".format) + ranks.map(" ({:.0f})".format)
    caption = (
        "Points of mean accuracy over the first row, with the rank in brackets. As in the paper, the last "
        f"four methods see all sources and the others one, so part of their margin is more data. {_REBUILT}"
    )
    sheet = sheets.Sheet(pd.DataFrame(columns).rename(index=NAMES).fillna("–"))
    return display.table("margins-and-ranks", sheet, caption, runs, "Margins and ranks")


def fine_tuning(runs: pd.DataFrame) -> Exhibit:
    rows = {
        ("Fine-tuned " if run.backbone.startswith(FINE_TUNE) else "Frozen ") + run.backbone.split(":")[-1]: {
            "Task": sheets.arrow(run.task),
            "Each network (%)": ", ".join(f"{accuracy:.1f}" for accuracy in run.members),
            "MultiDTNN (%)": f"{run.accuracy:.1f}",
            "Seconds on one core": f"{run.seconds:.1f}",
        }
        for run in runs.itertuples()
    }
    caption = "One short run of each, which shows that the path works and not what fine-tuning is worth."
    return display.table(
        "margins-fine-tuning", sheets.Sheet(pd.DataFrame(rows).T), caption, runs, "Fine-tuning from images"
    )


def _by_round(runs: pd.DataFrame, column: str, first: int) -> pd.DataFrame:
    """One row a network and round. A network that stopped keeps its last value."""
    networks = runs.explode(column, ignore_index=True).dropna(subset=column)
    rounds = pd.DataFrame(networks[column].tolist(), networks.index).ffill(axis=1)
    long = rounds.rename(columns=lambda i: i + first).melt(var_name="round", ignore_index=False).astype(float)
    return networks[["title", "seed", "target"]].join(long)


def convergence(runs: pd.DataFrame) -> Exhibit:
    """Figure 4."""
    runs = named(runs)
    accuracy, changed = _by_round(runs, "curves", 0), _by_round(runs, "changed", 1)
    curves = pd.concat([accuracy.assign(panel=accuracy.title), changed.assign(panel=changed.title + " ")])
    labels = {
        panel: "Pseudo-labels changed (%)" if panel.endswith(" ") else plots.ACCURACY for panel in curves.panel.unique()
    }
    drawing = plots.lines(
        curves.assign(name="MultiDTNN"), "round", "Round", value="value", ylabel=labels,
        columns=runs.data.nunique(), height=2.1, sharey=False,
    )  # fmt: skip
    caption = (
        "Means over every source's network and every target; round 0 is the pre-trained network, and bands "
        "are one deviation over seeds. Our copy of the paper lacks this figure and its equations, so the form is ours."
    )
    return display.figure("multidtnn-fig-4", drawing, caption, runs)


def trade_off(runs: pd.DataFrame) -> Exhibit:
    """Figure 5."""
    runs = named(runs).assign(panel=lambda r: r.title + ", " + r.task.map(sheets.arrow))
    drawing = plots.lines(runs, "trade_off", "λ", log=True, columns=3, sharey=False)
    caption = (
        "Bands are one deviation over seeds. "
        "Our copy of the paper lacks this figure and its equations, so the form is ours."
    )
    return display.figure("multidtnn-fig-5", drawing, caption, runs)


def label_protocols(runs: pd.DataFrame) -> Exhibit:
    runs = named(runs).sort_values("title", kind="stable")
    caption = f"Mean accuracy over the targets (%), with the other domains as sources. {_REBUILT}"
    return display.table(
        "ablation-labels",
        sheets.results(runs, ["name"], ["title", "protocol"]),
        caption,
        runs,
        "What target labels add",
    )


def parts(variants: dict[str, pd.DataFrame]) -> Exhibit:
    """The first variant is the whole method; its records also give the equal vote and the mean network."""
    (name, whole), *others = variants.items()
    derived = {
        name: whole,
        "No selection: an equal vote": whole.assign(accuracy=whole.equal_vote),
        "One network, on average": whole.assign(accuracy=whole.members.map(lambda scores: sum(scores) / len(scores))),
    }
    runs = named(pd.concat(part.assign(variant=name) for name, part in (derived | dict(others)).items()))
    caption = "Mean accuracy over the targets (%), with no target labels."
    return display.table(
        "ablation-parts", sheets.results(runs, ["variant"], ["title"]), caption, runs, "What each part adds"
    )
