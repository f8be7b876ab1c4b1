"""The papers' 24 exhibits from the raw data, as one command. It takes about two hours on two cores."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from benchmarks.meter import Cost, command
from tlcore import load_runs
from tlcore.book.contents import front, notebook_file
from tlcore.book.parameters import defaults
from tlcore.chapters import judging
from tlcore.chapters.contents import PAPER_EXHIBITS
from tlcore.data.cache import sources_folder
from tlcore.study.records import published_folder


def measure() -> Cost:
    """The wall time of a build that starts with an empty cache, and how its results compare with the published ones."""
    notebooks = dict.fromkeys(notebook for notebook, _ in PAPER_EXHIBITS.values())
    arguments = ["book", "--recompute", *(word for name in notebooks for word in ("--notebook", name))]
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "cache")
        with patch.dict(os.environ, TLCORE_CACHE=str(cache)):
            cost = command(*arguments, "--out", Path(scratch, "book"))
        return {"command": " ".join(["tlcore", *arguments]), **cost, **against_the_published(cache)}


def against_the_published(cache: Path) -> Cost:
    """How the runs in this cache differ from the published ones, and which verdicts they change."""
    with tempfile.TemporaryDirectory() as empty:
        published, rebuilt = _verdicts(Path(empty)), _verdicts(cache)
    both = published[["claim", "setting", "case"]].assign(published=published.outcome, rebuilt=rebuilt.outcome)
    return {
        "data": _by_data_set(load_runs(cache / "runs"), load_runs(published_folder())),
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


def _by_data_set(recomputed: pd.DataFrame, published: pd.DataFrame) -> list[Cost]:
    """For each data set, the time of its fits, and how many points their accuracies lie from the published ones."""
    before = published.set_index("key").accuracy.loc[recomputed.key]
    runs = recomputed.assign(change=recomputed.accuracy - before.to_numpy())
    return [
        {
            "data": data,
            "runs": len(own),
            "fit_seconds": round(own.seconds.sum(), 1),
            "same_accuracy": int((own.change == 0).sum()),
            "mean_change": round(own.change.mean(), 4),
            "largest_change": round(max(own.change, key=abs), 2),
        }
        for data, own in runs.groupby("data")
    ]
