"""Compute runs in parallel: on this machine with joblib, or on a Dask cluster."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from joblib import Parallel, delayed

from tlcore.data.corpus import Corpus
from tlcore.methods import estimator_class
from tlcore.study.benchmarks import benchmark, load, task_domains
from tlcore.study.code import Parcel
from tlcore.study.execute import execute
from tlcore.study.grid import Run
from tlcore.study.protocols import Split, make_split

Outcomes = Iterator[tuple[str, dict[str, Any]]]
Jobs = Iterator[tuple[str, Run, Parcel, Split]]
# Local workers map arrays of over this size from shared memory, in place of receiving a copy with each run.
_SHARED_ABOVE = "100K"


def compute(runs: Mapping[str, Run], jobs: int = -1, device: str = "cpu", scheduler: str = "") -> Outcomes:
    """Yield each key with its outcome, as it finishes. Each corpus is loaded once, here."""
    groups: dict[tuple[str, str], dict[str, Run]] = {}
    for key, run in runs.items():
        groups.setdefault((run.data, run.backbone), {})[key] = run
    for (data, backbone), group in groups.items():
        domains = {name for run in group.values() for name in task_domains(run.task)}
        corpus = load(data, backbone, domains, "cpu" if scheduler else device)
        if scheduler:
            yield from _on_cluster(_jobs(group, corpus), corpus, device, scheduler)
            continue
        # Each process that used a GPU would open a context of its own there, so this one does all of that work.
        here = {key: run for key, run in group.items() if device != "cpu" and hasattr(_traits(run), "device")}
        others = {key: run for key, run in group.items() if key not in here}
        yield from _on_this_machine(_jobs(others, corpus), corpus, "cpu", jobs if len(others) > 1 else 1)
        yield from _on_this_machine(_jobs(here, corpus), corpus, device, 1)


def _traits(run: Run) -> Any:
    return estimator_class(run.method) if run.estimator is None else run.estimator


def _jobs(runs: Mapping[str, Run], corpus: Corpus) -> Jobs:
    parcels = {id(run.estimator): Parcel(run.estimator) for run in runs.values()}
    for key, run in runs.items():
        split = make_split(corpus, benchmark(run.data), run.protocol, run.task, run.seed)
        yield key, replace(run, estimator=None), parcels[id(run.estimator)], split


def _on_this_machine(jobs: Jobs, corpus: Corpus, device: str, workers: int) -> Outcomes:
    # joblib replaces a worker that has grown, as one does on importing torch; no run is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    parallel = Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=_SHARED_ABOVE)
    features = Corpus(corpus.X, corpus.label[:0], corpus.domain[:0])  # the splits hold the rest
    return parallel(delayed(execute)(key, run, parcel, features, split, device) for key, run, parcel, split in jobs)


def _hold(corpus: Corpus) -> Corpus:
    return corpus


def _on_cluster(jobs: Jobs, corpus: Corpus, device: str, scheduler: str) -> Outcomes:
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
        futures = [
            client.submit(execute, key, run, parcel, held, split, device, pure=False)
            for key, run, parcel, split in jobs
        ]
        for future in as_completed(futures):
            yield future.result()
