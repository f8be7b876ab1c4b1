"""The performance page, from the benchmarks' own output."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import Markdown

from tlcore.exhibits import display
from tlcore.exhibits.display import Exhibit
from tlcore.exhibits.prose import say
from tlcore.exhibits.sheets import Sheet
from tlcore.study.experiments import paper_grids
from tlcore.study.store import Store, published_folder
from tlcore.study.study import keyed


def load(path: str = "") -> dict[str, Any]:
    return json.loads(Path(path or published_folder() / "benchmarks.json").read_text(encoding="utf-8"))


def _time(seconds: float) -> str:
    return f"{1000 * seconds:.3g}\u00a0ms" if seconds < 0.9995 else f"{seconds:.3g}\u00a0s"


def _cost(cost: dict[str, Any]) -> str:
    return (
        "refused"
        if "refused" in cost
        else _time(cost["seconds"]) + (f", {cost['mb']:,.0f}\u00a0MB" if "mb" in cost else "")
    )


def _goal(goal: str, met: bool) -> str:
    return f"{goal}: {'met' if met else 'missed'}"


def hardware(timings: dict[str, Any]) -> Markdown:
    machine = timings["machine"]
    return say(
        f"Measured with `{timings['command']}` on {machine['cores']} cores of an {machine['processor']},",
        f"with torch {machine['packages']['torch']} and skada {machine['packages']['skada']}.",
        "Memory is the peak above what the imports and the input take.",
    )


def peers(timings: dict[str, Any]) -> Exhibit:
    rows = {}
    for row in timings["peers"]:
        ratio = row["theirs"]["seconds"] / row["ours"]["seconds"]
        rows[row["work"]] = {
            "Ours": _cost(row["ours"]),
            "Peer": f"{row['peer']}: {_cost(row['theirs'])}",
            "Times faster": f"{ratio:.1f}",
            "Goal": _goal(f"{row['goal']:g}", ratio >= row["goal"]),
            "Checks": row["check"],
        }
    sheet = Sheet(pd.DataFrame(rows).T, prose=True)
    return display.table("speed-peers", sheet, "Both sides may use every core.", title="The same work, two ways")


def interfaces(timings: dict[str, Any]) -> Exhibit:
    rows = {
        row["work"]: {
            "Cost": _cost(row),
            "Goal": _goal(_time(row["goal"]), row["seconds"] <= row["goal"]) if "goal" in row else "–",
        }
        for row in timings["interfaces"]
    }
    return display.table("speed-interfaces", Sheet(pd.DataFrame(rows).T, prose=True), "Wall time.", title="Interfaces")


def full_run() -> Markdown:
    """The time of all published runs, from their own records."""
    records = list(Store(published_folder()))
    keys = keyed(run for part in paper_grids() for run in part).keys() & {record["key"] for record in records}
    exhibits = sum(record["seconds"] for record in records if record["key"] in keys) / 3600
    others = sum(record["seconds"] for record in records) / 3600 - exhibits
    return say(
        (
            f"By their records, the {len(keys):,} runs of the 24 exhibits take {exhibits:.1f} core-hours "
            "with features cached,"
        ),
        (
            f"which is {exhibits / 2:.1f} hours on two cores (the goal was 3). "
            f"The other chapters add {others / 2:.1f} hours (the goal was 1)."
        ),
    )


def growth(timings: dict[str, Any]) -> Exhibit:
    rows = {
        name: {f"{int(size):,} rows": _cost(cost) for size, cost in sizes.items()}
        for name, sizes in timings["growth"].items()
    }
    caption = (
        "One fit with default settings, on synthetic rows with 64 features and four classes; "
        "half of them are the target."
    )
    return display.table("speed-growth", Sheet(pd.DataFrame(rows).T), caption, title="Every estimator")
