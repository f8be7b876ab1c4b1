"""The D-TLDA paper's tables and figures of results."""

import string

import pandas as pd

from tlcore.exhibits import display, plots, printed, sheets
from tlcore.exhibits.display import Exhibit
from tlcore.study.benchmarks import benchmark
from tlcore.study.statistics import summarise

VARIANTS = ["TLDA-1", "TLDA-2", "D-TLDA-1", "D-TLDA-2"]
TRANSFER = ["TCA", "TCA (oracle)", "mSDA"]
PLAIN = ["LR", "SVM", "NN", "ELM"]
PROTOCOL_TITLES = {"paper": "Shared rows (paper)", "disjoint": "Disjoint rows"}
_NAMES = {"TLDA": "TLDA-2", "DTLDA": "D-TLDA-2", "MSDA": "mSDA", "FilteredLR": "LR with the filter"}
_RECONSTRUCTED = "Algorithm 1 and this exhibit's form are reconstructed."
_DEFAULT_TCA_WIDTH = 30


def named(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a reported number, with the paper's `name` for it.

    An autoencoder gives one for each head. TCA gives its default width, and the width that is best
    on average over the targets' labels, which is how the paper chose.
    """
    runs = runs.assign(name=runs.method.replace(_NAMES), rows_used=runs.protocol.replace(PROTOCOL_TITLES))
    parts = [runs[runs.method != "TCA"]]
    if "label_head" in runs:
        both = runs[runs.label_head.notna()]
        parts.insert(0, both.assign(name=both.name.str[:-1] + "1", accuracy=both.label_head))
    for _, tca in runs[runs.method == "TCA"].groupby(["data", "protocol"]):
        widths = pd.DataFrame(tca.by_width.tolist(), tca.index).rename(columns=lambda i: 10 * (i + 1))
        parts.append(tca.assign(accuracy=widths[_DEFAULT_TCA_WIDTH]))
        parts.append(tca.assign(name="TCA (oracle)", accuracy=widths[widths.mean().idxmax()]))
    order = {name: place for place, name in enumerate(TRANSFER + PLAIN + VARIANTS)}
    return (
        pd.concat(parts)
        .sort_index()
        .sort_values("name", key=lambda n: n.map(order), kind="stable")
        .reset_index(drop=True)
    )


def printed_for(runs: pd.DataFrame) -> tuple[pd.Series, bool]:
    """The paper's means for this kind of data, and whether ours come from the same data."""
    data = runs.data.iloc[0]
    return printed.DTLDA["20 Newsgroups" if data.startswith("20news") else "ImageNet"], data in {
        "20news",
        "imagenet",
    }


def domains(anchor: str, census: pd.DataFrame) -> Exhibit:
    """Tables 2 and 3."""
    bench = benchmark(census.data.iloc[0])
    census = census.drop_duplicates(["protocol", "target"])
    tabs = {
        PROTOCOL_TITLES.get(protocol, protocol): sheets.Sheet(
            pd.DataFrame(
                {
                    "Own class": [bench.domains[name] for name in part.target],
                    "Its rows": [classes[0] for classes in part.classes],
                    f"Rows of {bench.shared_class}": [classes[1] for classes in part.classes],
                    "Rows also in a source": part.shared_rows.tolist(),
                    "Features": part.features.tolist(),
                    "Features in use": part.occupied.tolist(),
                },
                index=pd.Index(part.target, name="Domain"),
            ).sort_index(),
            prose=True,
        )
        for protocol, part in census.groupby("protocol", sort=False)
    }
    caption = "Each domain as a target. Our copy of the paper lacks this table, so its form is ours."
    return display.table(anchor, tabs, caption, census)


def task_figure(anchor: str, runs: pd.DataFrame) -> Exhibit:
    """Figures 4 and 5."""
    runs = named(runs)
    means = runs.groupby(["protocol", "alpha", "name", "task"]).accuracy.mean()
    ranks = means.groupby(["protocol", "alpha", "name"]).rank(method="first").rename("rank")
    letters = dict(zip(runs.alpha.unique(), string.ascii_lowercase, strict=False))
    runs = runs.join(ranks, on=["protocol", "alpha", "name", "task"])
    runs["panel"] = [f"({letters[a]}) α = β = {a:g}, {p}" for a, p in zip(runs.alpha, runs.protocol, strict=True)]
    many = len(letters) > 2
    runs = runs.sort_values(["protocol", "alpha"], ascending=[False, True], kind="stable")
    drawing = plots.lines(
        runs, "rank", "Tasks, by rising accuracy", columns=4 if many else 2, height=1.9 if many else 2.5
    )
    caption = f"Each variant's tasks are sorted by its mean; bands are one deviation over seeds. {_RECONSTRUCTED}"
    return display.figure(anchor, drawing, caption, runs)


def task_table(anchor: str, runs: pd.DataFrame) -> Exhibit:
    """Tables 5 and 6."""
    runs = named(runs).sort_values("alpha", key=lambda a: a * (a != printed.DTLDA_SETTING), kind="stable")
    runs = runs.assign(setting=runs.alpha.map("α = β = {:g}".format), task=runs.task.map(sheets.arrow))
    (paper, same_data), columns = printed_for(runs), ["setting", "name"]
    theirs = pd.DataFrame({"task": "Printed mean", "setting": f"α = β = {printed.DTLDA_SETTING:g}", "name": VARIANTS})
    theirs = theirs.assign(mean=paper[VARIANTS].to_numpy(), sd=float("nan"))
    tabs = {}
    for title, part in runs.groupby("rows_used", sort=False):
        lines = [summarise(part, ["task", *columns]), summarise(part.assign(task="Mean"), ["task", *columns])]
        lines += [theirs[theirs.setting.isin(part.setting)]] * same_data
        sheet = sheets.spread(pd.concat(lines), ["task"], columns)
        tabs[title] = sheets.with_best(sheet, ["task"], columns, ["task", "setting"])
    if not same_data:
        tabs["Printed, on ImageNet"] = sheets.spread(theirs, ["task"], columns)
    caption = f"Mean ± deviation over seeds (%), the paper's setting first, the best variant in bold. {_RECONSTRUCTED}"
    return display.table(anchor, tabs, caption, runs)


def _with_printed(runs: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series, str]:
    paper, _ = printed_for(runs)
    return named(runs), paper.rename({"TCA": "TCA (oracle)"}), f"Printed, {paper.name}"


def comparison(anchor: str, runs: pd.DataFrame, rivals: list[str]) -> Exhibit:
    """Figures 6 to 9."""
    runs, paper, panel = _with_printed(runs)
    shown = [*rivals, *VARIANTS[2 * (rivals == PLAIN) :]]
    runs = runs[runs.name.isin(shown)]
    theirs = pd.DataFrame({"panel": panel, "name": paper.index, "mean": paper.to_numpy(), "sd": 0.0})
    ours = summarise(runs.assign(panel=runs.rows_used), ["panel", "name"])
    caption = "Mean over the tasks, with one deviation over seeds; outlines are the paper's figures. "
    if "TCA" in rivals:
        caption += (
            f"TCA keeps {_DEFAULT_TCA_WIDTH} components; its oracle keeps the number that scores best on the targets. "
        )
        caption += f"mSDA is run on {runs[runs.name == 'mSDA'].seed.nunique()} of the disjoint splits. "
    return display.figure(
        anchor, plots.bars(pd.concat([ours, theirs[theirs.name.isin(shown)]])), caption + _RECONSTRUCTED, runs
    )


def margins(runs: pd.DataFrame) -> Exhibit:
    """Table 4."""
    tabs = {}
    for data, part in runs.groupby("data", sort=False):
        part, paper, panel = _with_printed(part)
        means = {
            title: ours.groupby("name", sort=False).accuracy.mean()
            for title, ours in part.groupby("rows_used", sort=False)
        }
        lines = pd.DataFrame(
            {"over": rival, "from": title, "name": name, "mean": values[name] - value, "sd": float("nan")}
            for title, values in (means | {panel: paper}).items()
            for name in VARIANTS[2:]
            for rival, value in values.drop(VARIANTS[2:]).items()
        )
        title, apart = benchmark(data).title, (lines["from"] == panel) & (not printed_for(part)[1])
        for name, rows in {title: ~apart, panel: apart}.items():
            if rows.any():
                tabs[name] = sheets.spread(lines[rows], ["over"], ["from", "name"], signed=True)
    caption = (
        f"Differences of mean accuracy, in points; printed margins follow from the printed means. {_RECONSTRUCTED}"
    )
    return display.table("dtlda-table-4", tabs, caption, runs)


def sensitivity(sweeps: dict[str, pd.DataFrame]) -> Exhibit:
    """Accuracy against each parameter that is a key of `sweeps`."""
    symbols = {"alpha": "α", "beta": "β", "n_components": "k"}
    runs = pd.concat(
        named(part).assign(x=lambda r, n=name: r[n], symbol=symbols[name]) for name, part in sweeps.items()
    )
    runs = runs.assign(panel=runs.symbol + ", " + runs.protocol).sort_values("protocol", ascending=False, kind="stable")
    labels = dict(zip(runs.panel, runs.symbol, strict=True))
    drawing = plots.lines(
        runs, "x", labels, log=[p for p in labels if labels[p] != "k"], columns=len(sweeps), height=2.3
    )
    caption = f"One parameter moves while the others keep their defaults. Means of {runs.task.nunique()} tasks."
    return display.figure("sensitivity-settings", drawing, caption, runs, "α, β and k apart")


def means(runs: pd.DataFrame) -> pd.Series:
    """Mean accuracy by protocol and name, for use in prose."""
    return named(runs).groupby(["protocol", "name"]).accuracy.mean()
