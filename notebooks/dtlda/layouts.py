"""The layouts that the paper uses twice, once for the images and once for the texts."""

import string

import pandas as pd
from matplotlib.figure import Figure

from tlcore.report import plots, sheets
from tlcore.study.benchmarks import benchmark
from tlcore.study.statistics import summarise

from . import paper


def domains(census: pd.DataFrame) -> dict[str, sheets.Sheet]:
    """Tables 2 and 3: a tab for each protocol, with a row for each domain as a target."""
    bench, tabs = benchmark(census.data.iloc[0]), {}
    for protocol, part in census.groupby("protocol", sort=False):
        columns = {
            "Own class": part.target.map(bench.domains),
            "Its rows": part.classes.str[0],
            f"Rows of {bench.shared_class}": part.classes.str[1],
            "Rows also in a source": part.shared_rows,
            "Features": part.features,
            "Features in use": part.occupied,
        }
        cells = pd.DataFrame(columns).set_axis(pd.Index(part.target, name="Domain")).sort_index()
        tabs[paper.PROTOCOL_TITLES.get(protocol, protocol)] = sheets.Sheet(cells, prose=True)
    return tabs


def sorted_tasks(runs: pd.DataFrame) -> Figure:
    """Figures 4 and 5: a panel for each protocol and α, in which each variant's tasks are sorted by its mean."""
    runs, line = paper.named(runs), ["protocol", "alpha", "name"]
    ranks = runs.groupby([*line, "task"]).accuracy.mean().groupby(line).rank(method="first").rename("rank")
    runs = runs.join(ranks, on=[*line, "task"])
    letters = dict(zip(runs.alpha.unique(), string.ascii_lowercase, strict=False))
    runs["panel"] = [f"({letters[run.alpha]}) α = β = {run.alpha:g}\n{run.rows_used}" for run in runs.itertuples()]
    runs = runs.sort_values(["protocol", "alpha"], ascending=[False, True], kind="stable")
    columns, height = (4, 2.0) if len(letters) > 2 else (2, 2.6)
    return plots.lines(runs, "rank", "Tasks, by rising accuracy", colours=paper.COLOURS, columns=columns, height=height)


def by_task(runs: pd.DataFrame) -> dict[str, sheets.Sheet]:
    """Tables 5 and 6: a sheet for each protocol, with a row for each task and the paper's own setting first."""
    data, columns = runs.data.iloc[0], ["setting", "name"]
    runs = paper.named(runs).sort_values("alpha", key=lambda alpha: alpha.mask(alpha == paper.WEIGHT, 0), kind="stable")
    runs = runs.assign(setting=runs.alpha.map("α = β = {:g}".format), task=runs.task.map(sheets.arrow))
    printed = pd.DataFrame({"task": "Printed mean", "setting": f"α = β = {paper.WEIGHT:g}", "name": paper.VARIANTS})
    printed = printed.assign(mean=paper.printed_for(data)[paper.VARIANTS].to_numpy(), sd=float("nan"))
    tabs = {}
    # A sheet holds two settings, which is as many as a page has room for.
    settings = list(runs.alpha.unique())
    pairs = {alpha: settings[place - place % 2 :][:2] for place, alpha in enumerate(settings)}
    named_pairs = runs.alpha.map(lambda alpha: ", α = β = " + " and ".join(map("{:g}".format, pairs[alpha])))
    for title, part in runs.groupby(runs.rows_used + (named_pairs if len(settings) > 2 else ""), sort=False):
        lines = [summarise(part, ["task", *columns]), summarise(part.assign(task="Mean"), ["task", *columns])]
        if paper.is_the_papers(data):
            lines.append(printed[printed.setting.isin(part.setting)])
        sheet = sheets.spread(pd.concat(lines), ["task"], columns)
        tabs[title] = sheets.with_best(sheet, ["task"], columns, ["task", "setting"])
    if not paper.is_the_papers(data):
        tabs["Printed, on ImageNet"] = sheets.spread(printed, ["task"], columns)
    return tabs
