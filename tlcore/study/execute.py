"""Compute one run. This is all that a worker does."""

import platform
import subprocess
import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from tlcore.data.cache import installed_version
from tlcore.data.corpus import Corpus
from tlcore.methods.base import Scoring, TransferClassifier
from tlcore.methods.numerics.tables import TableEncoder, needs_encoding
from tlcore.study.benchmarks import BENCHMARKS
from tlcore.study.code import Parcel
from tlcore.study.contenders import plain
from tlcore.study.fitting import fit_and_predict, new_model, seeded_globally
from tlcore.study.grid import Run
from tlcore.study.measures import measure
from tlcore.study.protocols import Split
from tlcore.study.tasks import Task, make_task

_PACKAGES = ("tlcore", "numpy", "scipy", "scikit-learn", "torch", "timm", "pillow", "opencv-python-headless", "skada")


@cache
def provenance(device: str = "cpu") -> dict[str, Any]:
    """The commit, package versions and hardware of this process."""
    root, commit, cpuinfo = Path(__file__).parents[2], None, Path("/proc/cpuinfo")
    if (root / ".git").exists():
        described = subprocess.run("git rev-parse --short HEAD", shell=True, cwd=root, capture_output=True, text=True)
        commit = described.stdout.strip() or None
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "commit": commit,
        "python": platform.python_version(),
        "packages": {name: version for name in _PACKAGES if (version := installed_version(name))},
        "processor": next(names, platform.processor()),
        "system": f"{platform.system()} {platform.machine()}",
        "device": device,
    }


@cache
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    """Finding the libraries' thread pools is slow, so it is done again only when more modules have been imported."""
    return ThreadpoolController()


@contextmanager
def _one_thread(needs_torch: bool) -> Iterator[None]:
    """Rounding depends on the thread count, so a run always has one, whatever runs beside it."""
    torch = import_module("torch") if needs_torch else sys.modules.get("torch")
    with ExitStack() as stack:
        if torch:  # torch sets its own thread count on first use, so it is asked before the limit is set
            stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.enter_context(_thread_pools(len(sys.modules)).limit(limits=1))
        if torch:
            torch.set_num_threads(1)
        yield


def fit(run: Run, task: Task, device: str) -> tuple[Any, np.ndarray, dict[str, Any], float]:
    """The fitted model, its predictions for the scored rows, its scores, and the seconds that all this took."""
    model = new_model(run, device)
    if run.data in BENCHMARKS and needs_encoding(task.X) and not isinstance(model, TransferClassifier):
        task = replace(task, X=TableEncoder(task.X)(task.X))  # the same numbers that tlcore's own methods get
    # The thread's own time is not inflated by whatever else the machine runs.
    clock = time.thread_time if device == "cpu" else time.perf_counter
    with _one_thread(hasattr(model, "device")), seeded_globally(run.seed), warnings.catch_warnings():
        if run.estimator is None:  # the record says how many steps it took
            warnings.simplefilter("ignore", ConvergenceWarning)
        started = clock()
        predictions = fit_and_predict(model, task)
        scoring = Scoring(task.rows(task.scored), task.y_true, task.scored[task.sample_domain < 0])
        return model, predictions, measure(model, predictions, scoring), clock() - started


def execute(
    key: str, run: Run, parcel: Parcel, corpus: Corpus, split: Split, device: str
) -> tuple[str, dict[str, Any]]:
    """`key`, with the run's scores, time and provenance, or with the error that it raised.

    An outside estimator travels in `parcel`, not in `run`.
    """
    try:
        with parcel.opened() as estimator:
            model, _, scores, seconds = fit(replace(run, estimator=estimator), make_task(corpus, split), device)
            tolerances = model.tolerances() if estimator is None else {}
    except (Exception, SystemExit) as error:  # reported with the run's parameters once the rest have finished
        return key, {"error": "".join(traceback.format_exception_only(error)).strip()}
    outcome = {"scores": plain(scores), "seconds": round(seconds, 2), "provenance": provenance(device)}
    return key, outcome | {"tolerances": tolerances}
