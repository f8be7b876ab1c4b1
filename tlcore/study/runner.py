"""Compute runs in parallel: on this machine with joblib, or on a Dask cluster."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from joblib import Parallel, delayed

from tlcore.data.corpus import Corpus
from tlcore.study.benchmarks import load, task_domains
from tlcore.study.execute import execute
from tlcore.study.grid import Run
from tlcore.study.probes import SKETCH

Outcomes = Iterator[tuple[str, dict[str, Any]]]


def compute(runs: Mapping[str, Run], jobs: int = -1, device: str = "cpu", scheduler: str = "") -> Outcomes:
    """Yield each key with its outcome, as it finishes. Each corpus is loaded once, here."""
    groups: dict[tuple[str, str, bool], dict[str, Run]] = {}
    for key, run in runs.items():
        groups.setdefault((run.data, run.backbone, run.method == SKETCH), {})[key] = run
    for (data, backbone, few), group in groups.items():
        domains = {name for run in group.values() for name in task_domains(run.task)}
        corpus = load(data, backbone, domains, "cpu" if scheduler else device, few=few)
        if scheduler:
            yield from _on_cluster(group, corpus, device, scheduler)
        else:
            # joblib replaces a worker that has grown, as one does on importing torch; no run is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            # Workers map the corpus's arrays from shared memory.
            parallel = Parallel(
                jobs if len(group) > 1 else 1, return_as="generator_unordered", batch_size=1, max_nbytes="20K"
            )
            yield from parallel(delayed(execute)(key, run, corpus, device) for key, run in group.items())


def _hold(corpus: Corpus) -> Corpus:
    return corpus


def _on_cluster(runs: Mapping[str, Run], corpus: Corpus, device: str, scheduler: str) -> Outcomes:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise ValueError("A scheduler needs Dask: install tlcore with its 'dask' extra.") from None

    with Client(scheduler) as client:
        # As a task's argument the corpus stays with the scheduler, which can hand it out again if every
        # worker that held it dies. Scattered data would be lost.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            held = client.submit(_hold, corpus, pure=False)
        futures = [client.submit(execute, key, run, held, device, pure=False) for key, run in runs.items()]
        for future in as_completed(futures):
            yield future.result()
