"""The papers' 24 exhibits from the raw data, as one command. It takes about two hours on two cores."""

import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tlcore.chapters.contents import PAPER_EXHIBITS

from benchmarks.meter import Cost, command
from tlcore.study.store import Record, Store, published_folder

NOTEBOOKS = tuple(dict.fromkeys(notebook for notebook, _ in PAPER_EXHIBITS.values()))


def measure(notebooks: Sequence[str] = NOTEBOOKS) -> Cost:
    """The wall time of a build that starts with an empty cache, and how its runs compare with the published ones."""
    arguments = ["book", "--recompute", *(word for name in notebooks for word in ("--notebook", name))]
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "cache")
        cost = command(*arguments, "--out", Path(scratch, "book"), variables={"TLCORE_CACHE": str(cache)})
        rows = by_data_set(list(Store(cache / "runs")), list(Store(published_folder())))
    return {"command": " ".join(["tlcore", *arguments]), **cost, "data": rows}


def by_data_set(recomputed: Sequence[Record], published: Sequence[Record]) -> list[Cost]:
    """For each data set, the time of its fits, and how many points their accuracies lie from the published ones."""
    accuracies = {record["key"]: record["scores"]["accuracy"] for record in published if "run" in record}
    runs = [record for record in recomputed if "run" in record]
    rows = []
    for data in sorted({record["run"]["data"] for record in runs}):
        own = [record for record in runs if record["run"]["data"] == data]
        changes = [record["scores"]["accuracy"] - accuracies[record["key"]] for record in own]
        rows.append(
            {
                "data": data,
                "runs": len(own),
                "fit_seconds": round(sum(record["seconds"] for record in own), 1),
                "same_accuracy": changes.count(0),
                "mean_change": round(statistics.fmean(changes), 4),
                "largest_change": round(max(changes, key=abs), 2),
            }
        )
    return rows
