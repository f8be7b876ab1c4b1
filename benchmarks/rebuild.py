"""The papers' 24 exhibits from the raw data, as one command. It takes about two hours on two cores."""

import os
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from benchmarks.meter import Cost, command
from tlcore.book.contents import front, notebook_file
from tlcore.chapters import judging
from tlcore.chapters.contents import PAPER_EXHIBITS
from tlcore.data.cache import sources_folder
from tlcore.notebook import defaults
from tlcore.study.store import Record, Store, published_folder


def measure() -> Cost:
    """The wall time of a build that starts with an empty cache, and how its results compare with the published ones."""
    notebooks = dict.fromkeys(notebook for notebook, _ in PAPER_EXHIBITS.values())
    arguments = ["book", "--recompute", *(word for name in notebooks for word in ("--notebook", name))]
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "cache")
        cost = command(*arguments, "--out", Path(scratch, "book"), variables={"TLCORE_CACHE": str(cache)})
        return {"command": " ".join(["tlcore", *arguments]), **cost, **against_the_published(cache)}


def against_the_published(cache: Path) -> Cost:
    """How the runs in this cache differ from the published ones, and which verdicts they change."""
    with tempfile.TemporaryDirectory() as empty:
        published, rebuilt = _verdicts(Path(empty)), _verdicts(cache)
    both = published[["claim", "setting", "case"]].assign(published=published.outcome, rebuilt=rebuilt.outcome)
    return {
        "data": _by_data_set(list(Store(cache / "runs")), list(Store(published_folder()))),
        "verdicts": len(both),
        "changed_verdicts": both[both.published != both.rebuilt].to_dict("records"),
    }


def _verdicts(cache: Path) -> pd.DataFrame:
    """The front page's verdicts, with the runs in this cache taking the place of their published records."""
    page = defaults(notebook_file(sources_folder(), front(sources_folder())))
    with patch.dict(os.environ, TLCORE_CACHE=str(cache)):
        first = judging.dtlda_runs(page["data"], page["seeds"], page["sweep_seeds"])
        second = judging.multidtnn_runs(page["datasets"], page["backbone"], page["seeds"])
    return pd.concat([judging.on_dtlda(first), judging.on_multidtnn(second)], ignore_index=True)


def _by_data_set(recomputed: Sequence[Record], published: Sequence[Record]) -> list[Cost]:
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
