"""Compute runs in parallel: on this machine with joblib, or on a Dask cluster."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from joblib import Parallel, delayed

from tlcore.data.corpus import Corpus
from tlcore.methods import estimator_class
from tlcore.study.benchmarks import load, task_domains
from tlcore.study.fitting import outcome
from tlcore.study.grid import Run
from tlcore.study.protocols import Split
from tlcore.study.user_code import Parcel, pack

Outcomes = Iterator[tuple[str, dict[str, Any]]]
Jobs = Iterator[tuple[str, Run, Parcel | None, Split]]
# Local workers map arrays of over this size from shared memory, in place of receiving a copy with each run.
_SHARED_ABOVE = "100K"


def compute(runs: Mapping[str, Run], jobs: int = -1, device: str = "cpu", scheduler: str = "") -> Outcomes:
    """Yield each key with its outcome, as it finishes. Each corpus is loaded once, here."""
    outside = {id(run.estimator): run.estimator for run in runs.values() if run.estimator is not None}
    parcels = {number: pack(estimator) for number, estimator in outside.items()}

    def stays_here(run: Run) -> bool:
        if (parcel := parcels.get(id(run.estimator))) and parcel.content is None:
            return True
        # Each process that used a GPU would open a context of its own there, so this one does all of that work.
        return device != "cpu" and not scheduler and hasattr(_traits(run), "device")

    def as_jobs(keys: list[str], corpus: Corpus) -> Jobs:
        for key in keys:
            run = runs[key]
            yield key, replace(run, estimator=None), parcels.get(id(run.estimator)), run.split(corpus)

    groups: dict[tuple[str, str], list[str]] = {}
    for key, run in runs.items():
        groups.setdefault((run.data, run.backbone), []).append(key)
    for (data, backbone), keys in groups.items():
        domains = {name for key in keys for name in task_domains(runs[key].task)}
        corpus = load(data, backbone, domains, "cpu" if scheduler else device)
        here, sent = ([key for key in keys if stays_here(runs[key]) == wanted] for wanted in (True, False))
        if scheduler:
            yield from _on_cluster(as_jobs(sent, corpus), corpus, device, scheduler)
        else:
            yield from _on_this_machine(as_jobs(sent, corpus), corpus, "cpu", jobs if len(sent) > 1 else 1)
        yield from _on_this_machine(as_jobs(here, corpus), corpus, device, 1)


def _traits(run: Run) -> Any:
    return estimator_class(run.method) if run.estimator is None else run.estimator


def _on_this_machine(jobs: Jobs, corpus: Corpus, device: str, workers: int) -> Outcomes:
    # joblib replaces a worker that has grown, as one does on importing torch; no run is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    parallel = Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=_SHARED_ABOVE)
    features = Corpus(corpus.X, corpus.label[:0], corpus.domain[:0])  # the splits hold the rest
    return parallel(delayed(outcome)(key, run, parcel, features, split, device) for key, run, parcel, split in jobs)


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
            client.submit(outcome, key, run, parcel, held, split, device, pure=False)
            for key, run, parcel, split in jobs
        ]
        for future in as_completed(futures):
            yield future.result()
