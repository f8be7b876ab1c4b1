"""Compute one run. This is all that a worker does."""

import platform
import subprocess
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from tlcore.data.corpus import Corpus
from tlcore.methods.base import Scoring
from tlcore.methods.shallow.baselines import method_class
from tlcore.study.benchmarks import benchmark, trained_part
from tlcore.study.grid import Run
from tlcore.study.measures import measure
from tlcore.study.probes import PROBES
from tlcore.study.protocols import make_split

_PACKAGES = ("tlcore", "numpy", "scipy", "scikit-learn", "torch", "timm", "pillow", "opencv-python-headless", "skada")


def _version(package: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=package)), None)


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
        "packages": {name: version for name in _PACKAGES if (version := _version(name))},
        "processor": next(names, platform.processor()),
        "system": f"{platform.system()} {platform.machine()}",
        "device": device,
    }


@cache
def _thread_pools(with_torch: bool) -> ThreadpoolController:
    if with_torch:
        import torch

        torch.get_num_threads()  # torch sets its own thread count on first use, which would undo the limit
    return ThreadpoolController()


@contextmanager
def _one_thread(with_torch: bool) -> Iterator[None]:
    """Rounding depends on the thread count, so a run always has one, whatever runs beside it."""
    with _thread_pools(with_torch).limit(limits=1):
        if not with_torch:
            yield
            return
        import torch

        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _scores(run: Run, corpus: Corpus, device: str) -> tuple[dict[str, Any], float]:
    split = make_split(corpus, benchmark(run.data), run.protocol, run.task, run.seed)
    if run.method in PROBES:
        return PROBES[run.method](corpus, split), 0.0
    model = method_class(run.method)(**run.params, random_state=run.seed)
    if hasattr(model, "device"):
        model.set_params(device=device)
    if (part := trained_part(run.backbone)) is not None:
        model.set_params(backbone=part)
    # The thread's own time is not inflated by whatever else the machine runs.
    clock = time.thread_time if device == "cpu" else time.perf_counter
    with _one_thread(hasattr(model, "device")):
        X, started = corpus.X[split.rows], clock()
        model.fit(X, split.visible_labels, split.domain, split.given)
        scoring = Scoring(X[split.scored], split.truth[split.scored], split.scored[split.domain < 0])
        return measure(model, model.predict(scoring.X), scoring), clock() - started


def execute(key: str, run: Run, corpus: Corpus, device: str = "cpu") -> tuple[str, dict[str, Any]]:
    """`key`, with the run's scores, time and provenance, or with the error that it raised."""
    try:
        scores, seconds = _scores(run, corpus, device)
    except Exception as error:  # reported with the run's parameters once the rest have finished
        return key, {"error": "".join(traceback.format_exception_only(error)).strip()}
    return key, {"scores": scores, "seconds": round(seconds, 2), "provenance": provenance(device)}
