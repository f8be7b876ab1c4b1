"""Fit a row of a results table again, to get its model."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tlcore.data.cache import fingerprint
from tlcore.study.benchmarks import BENCHMARKS, is_remembered, load, task_domains
from tlcore.study.fitting import fit
from tlcore.study.grid import Run, keys_of
from tlcore.study.methods import NAMES, as_method
from tlcore.study.records import parameters, stored
from tlcore.study.study import outside_estimators
from tlcore.study.tasks import Task, make_task
from tlcore.study.user_code import pack


@dataclass(frozen=True)
class Refit:
    """A run, fitted again.

    Attributes
    ----------
    model : estimator
        The fitted model. It predicts class numbers, whose names are in ``task.classes``.
    task : Task
        What it was fitted and scored on.
    predictions : ndarray
        Its class numbers for the scored rows, to compare with ``task.y_true``.
    accuracy : float
        The percentage of them that are right, rounded as in the record.
    """

    model: Any
    task: Task
    predictions: np.ndarray
    accuracy: float


def _run_of(row: Mapping[str, Any], method: Any) -> Run:
    key = row["key"]
    record = stored([{"data": row["data"], "protocol": row["protocol"], "method": row["method_class"]}]).get(key)
    if record is None:
        raise ValueError(f"No record with the key {key} is stored here. Compute the run with compare first.")
    run = Run(**record["run"] | {"params": parameters(record)})
    estimator = outside_estimators.get(key) if method is None else as_method(method, {}).estimator
    if estimator is None and run.method not in NAMES:
        raise ValueError(f"{run.method} is not one of tlcore's methods, so pass it: refit(row, {run.method}(...)).")
    if run.data not in BENCHMARKS and not is_remembered(run.data):
        raise ValueError(f"{run.data} is your own data, so pass it: refit(row, data=...).")
    return replace(run, estimator=estimator)


def _changed(run: Run) -> ValueError:
    return ValueError(
        f"The code, the parameters or the data of {run.method} have changed since this row was computed, so a "
        "new fit would not be this run. Run compare again."
    )


def refit_row(row: Mapping[str, Any], method: Any, device: str) -> Refit:
    run = _run_of(row, method)
    is_current = keys_of([run]) == [row["key"]]
    # An outside method's key changes with any of the user's files. Its parameters and its score then decide.
    is_alike = run.estimator is not None and fingerprint(as_method(run.estimator, {}).params) == fingerprint(run.params)
    if not is_current and not is_alike:
        raise _changed(run)
    corpus = load(run.data, run.backbone, task_domains(run.task), device)
    task = make_task(corpus, run.split(corpus))
    with nullcontext() if run.estimator is None else pack(run.estimator).opened():
        model, predictions, scores, _ = fit(run, task, device)
    if not is_current and scores["accuracy"] != row["accuracy"]:
        raise _changed(run)
    return Refit(model, task, predictions, scores["accuracy"])
