"""Panels of lines or bars, with the deviation over seeds."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from tlcore.report import style
from tlcore.study.statistics import summarise

# A line of more points than this has no markers.
_MOST_MARKERS = 25
_BELOW: dict[str, Any] = {"lw": 2.2, "ms": 5.5, "zorder": 2}
_ABOVE: dict[str, Any] = {"lw": 1.2, "ms": 3, "zorder": 3, "dashes": (3, 1.5)}
ACCURACY = "Accuracy (%)"


def _panels(names: Sequence[str], columns: int, height: float, sharey: Any) -> tuple[Figure, dict[str, Any]]:
    columns = min(columns, len(names))
    rows = math.ceil(len(names) / columns)
    figure = style.new_figure(height * rows + 0.5)
    axes = figure.subplots(rows, columns, sharey=sharey, squeeze=False).ravel()
    for unused in axes[len(names) :]:
        unused.remove()
    for name, ax in zip(names, axes, strict=False):
        ax.set_title(name, loc="left")
    return figure, dict(zip(names, axes, strict=False))


@style.styled()
def lines(
    runs: pd.DataFrame,
    x: str,
    xlabel: str | Mapping[str, str],
    *,
    value: str = "accuracy",
    ylabel: str | Mapping[str, str] = ACCURACY,
    log: bool | Sequence[str] = False,
    columns: int = 2,
    height: float = 2.6,
    sharey: Any = True,
    colours: Mapping[str, str] | None = None,
) -> Figure:
    """`value` against `x`: a panel for each ``panel``, and a line with its band for each ``name``.

    The labels and `log` may be given for each panel. Names that `colours` does not fix take the free ones in turn.
    """
    summary = summarise(runs, ["panel", "name", x], value)
    figure, axes = _panels(list(summary.panel.unique()), columns, height, sharey)
    names, handles = list(summary.name.unique()), {}
    fixed = {name: colour for name, colour in (colours or {}).items() if name in names}
    free = itertools.cycle(colour for colour in style.COLOURS if colour not in fixed.values())
    colours = {name: fixed.get(name) or next(free) for name in names}
    for (panel, name), line in summary.sort_values(x).groupby(["panel", "name"]):
        ax = axes[panel]
        marker = style.MARKERS[names.index(name) % len(style.MARKERS)] if len(line) <= _MOST_MARKERS else ""
        # Lines often coincide. Every second one is thin, dashed and drawn on top, so that the one below still shows.
        look = _ABOVE if names.index(name) % 2 else _BELOW
        (handles[name],) = ax.plot(line[x], line["mean"], color=colours[name], marker=marker, **look)
        ax.fill_between(line[x], line["mean"] - line.sd, line["mean"] + line.sd, color=colours[name], alpha=0.2, lw=0)
    for panel, ax in axes.items():
        ax.grid(axis="y")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        if log is True or (log and panel in log):
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_locator(NullLocator())
        place = ax.get_subplotspec()
        if isinstance(xlabel, Mapping) or place.is_last_row():
            ax.set_xlabel(xlabel[panel] if isinstance(xlabel, Mapping) else xlabel)
        if place.is_first_col():
            ax.set_ylabel(ylabel[panel] if isinstance(ylabel, Mapping) else ylabel)
    if len(names) > 1:
        figure.legend([handles[name] for name in names], names, loc="outside upper center", ncols=min(len(names), 5))
    return figure


@style.styled()
def bars(summary: pd.DataFrame, colours: Mapping[str, str], outlined: Collection[str] = ()) -> Figure:
    """A panel for each ``panel``, and a bar with its deviation for each ``name``. `outlined` panels are not filled."""
    names = list(summary.name.unique())
    figure, axes = _panels(list(summary.panel.unique()), 3, 0.3 * len(names) + 0.4, True)
    for panel, part in summary.groupby("panel"):
        ax, places = axes[panel], [names.index(name) for name in part.name]
        own = [colours.get(name, style.GREY) for name in part.name]
        look = {"fill": False, "edgecolor": own, "lw": 1.4} if panel in outlined else {"color": own}
        ax.barh(
            places,
            part["mean"],
            0.68,
            xerr=part.sd.fillna(0),
            error_kw={"ecolor": style.INK, "lw": 1},
            **look,
        )
        for place, mean, sd in zip(places, part["mean"], part.sd.fillna(0), strict=True):
            ax.text(mean + sd + 1.5, place, f"{mean:.1f}", va="center")
        ax.set(xlim=(0, 112), xticks=range(0, 101, 25), xlabel=ACCURACY, ylim=(len(names) - 0.5, -0.5))
        ax.set_yticks(range(len(names)), names)
    return figure


@style.styled()
def dots(runs: pd.DataFrame, column: str) -> Figure:
    """A row for the mean and for each value of `column`, with a dot and its deviation for each ``name``."""
    everything = runs.assign(**{column: "Mean"})
    summary = pd.concat([summarise(everything, ["name", column]), summarise(runs, ["name", column])])
    rows, names = list(summary[column].unique()), list(summary.name.unique())
    legend_columns = 4
    figure = style.new_figure(
        0.8 + len(rows) * (0.15 + 0.07 * len(names)) + 0.2 * math.ceil(len(names) / legend_columns)
    )
    ax = figure.subplots()
    handles: list[Any] = []
    # Within a row, each name has a height of its own, so that no dot hides another.
    offsets = np.linspace(-0.4, 0.4, len(names) + 2)[1:-1]
    for number, (name, offset) in enumerate(zip(names, offsets, strict=True)):
        own = summary[summary.name == name]
        turn, place = divmod(number, len(style.COLOURS))
        look: dict[str, Any] = {
            "fmt": style.MARKERS[(place + turn) % len(style.MARKERS)],
            "color": style.COLOURS[place],
            "ms": 4.5,
        }
        handles.append(ax.errorbar(own["mean"], own[column].map(rows.index) + offset, xerr=own.sd.fillna(0), **look))
    for boundary in np.arange(len(rows) - 1) + 0.5:
        ax.axhline(boundary, color=style.GREY, lw=0.5, alpha=0.5)
    ax.set(xlabel=ACCURACY, ylim=(len(rows) - 0.5, -0.5))
    ax.set_yticks(range(len(rows)), rows)
    ax.grid(axis="x")
    figure.legend(handles, names, loc="outside upper center", ncols=legend_columns)
    return figure


@style.styled()
def gain_map(gains: pd.DataFrame, limit: float) -> Figure:
    """A cell for each value, blue for a gain and red for a loss. The colours are full at ± `limit`."""
    figure = style.new_figure(1.5 + 0.27 * len(gains))
    ax = figure.subplots()
    ax.imshow(gains, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
    for (row, column), gain in np.ndenumerate(gains.to_numpy()):
        text = f"{gain:+.0f}".replace("-", "−") if abs(gain) >= 0.5 else "0"
        ax.text(column, row, text, ha="center", va="center", color="white" if abs(gain) > 0.6 * limit else "black")
    ax.set_yticks(range(len(gains)), gains.index)
    ax.set_xticks(range(gains.shape[1]), gains.columns, rotation=40, ha="left", rotation_mode="anchor")
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.set_frame_on(False)
    return figure


@style.styled()
def against_truth(runs: pd.DataFrame) -> Figure:
    """Each run's ``estimate`` over its ``accuracy``: a panel for each ``panel``, and a colour for each ``name``."""
    figure, axes = _panels(list(runs.panel.unique()), 3, 2.6, True)
    names, handles = list(runs.name.unique()), {}
    for (panel, name), own in runs.groupby(["panel", "name"], sort=False):
        place = names.index(name)
        look: dict[str, Any] = {"color": style.COLOURS[place], "ms": 3, "alpha": 0.6, "mew": 0}
        (handles[name],) = axes[panel].plot(own.accuracy, own.estimate, style.MARKERS[place], **look)
    for ax in axes.values():
        ax.plot([0, 100], [0, 100], color=style.GREY, lw=0.8, zorder=1)
        ax.set(xlim=(0, 102), ylim=(0, 102), xlabel="True accuracy (%)")
        if ax.get_subplotspec().is_first_col():
            ax.set_ylabel("Estimate (%)")
    figure.legend([handles[name] for name in names], names, loc="outside upper center", ncols=len(names), markerscale=2)
    return figure
