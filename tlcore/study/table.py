"""Runs as a table, with one row a run."""

from pathlib import Path
from typing import Any

import pandas as pd

from tlcore.data.cache import DataError
from tlcore.study.benchmarks import task_domains
from tlcore.study.grid import Run
from tlcore.study.store import Record, Store, parameters, published_folder

_FIRST_COLUMNS = ("data", "protocol", "task", "method", "seed", "accuracy")


def row(run: Run, key: str, record: Record | None, **others: Any) -> dict[str, Any]:
    """A run's fields, scores and parameters. A parameter named like one of the others gets the prefix ``param_``."""
    scores = record["scores"] if record else {}
    cells = {
        "data": run.data,
        "protocol": run.protocol,
        "task": run.task,
        "method": run.label or run.method,
        "seed": run.seed,
        "accuracy": scores.get("accuracy", float("nan")),
        "backbone": run.backbone,
        "target": task_domains(run.task)[-1],
        "method_class": run.method,
        "key": key,
        "seconds": record["seconds"] if record else float("nan"),
        **others,
    }
    cells = scores | cells
    return cells | {f"param_{name}" if name in cells else name: value for name, value in run.params.items()}


def table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    return frame[[*_FIRST_COLUMNS, *frame.columns.drop(list(_FIRST_COLUMNS))]]


def load_runs(folder: str | Path | None = None) -> pd.DataFrame:
    """Every published run, or every run in a `folder` of records, in the table that `compare` gives.

    Examples
    --------
    >>> from tlcore import load_runs
    >>> runs = load_runs()
    >>> sorted(runs.query("data == '20news' and method == 'TLDA' and alpha == 5").protocol.unique())
    ['disjoint', 'paper']
    """
    folder = published_folder() if folder is None else Path(folder).expanduser()
    records = [record for record in Store(folder).read_all(sorted(folder.rglob("*.jsonl"))) if "run" in record]
    if not records:
        raise DataError(f"{folder} holds no records of runs. They are .jsonl files, as in {published_folder()}.")
    return table(
        [row(Run(**record["run"] | {"params": parameters(record)}), record["key"], record) for record in records]
    )
