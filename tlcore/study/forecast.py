"""Say how much is about to be computed, and show its progress."""

import os
import statistics
import sys
from collections.abc import Collection, Sequence
from functools import cache
from typing import TextIO

from joblib import effective_n_jobs

from tlcore.study.grid import Run
from tlcore.study.store import Store

# What is assumed for a run whose method has never been timed.
_GUESSED_SECONDS = 1.0


def terminal() -> TextIO:
    """Where progress is written.

    Plain papermill shows nothing of a kernel's `sys.stderr`. What a kernel writes to the process's own stream
    reaches both the terminal and the notebook, except on Windows.
    """
    in_kernel = type(sys.stderr).__module__.startswith("ipykernel")
    return sys.__stderr__ if in_kernel and os.name == "posix" and sys.__stderr__ else sys.stderr


def expected_seconds(runs: Collection[Run], stores: Sequence[Store]) -> list[float | None]:
    """For each run, the mean time of the stored ones most like it. None if its method has never been timed."""

    @cache
    def stored(data: str, method: str) -> list[dict]:
        files = ((store, sorted(store.folder.glob(f"{data}/{method}.*.jsonl"))) for store in stores)
        return [record for store, found in files for record in store.read_all(found)]

    @cache
    def typical(data: str, method: str, backbone: str, steps: object) -> float | None:
        records = stored(data, method) or stored("*", method)
        alike = [record for record in records if record["run"].get("backbone", "") == backbone] or records
        alike = [record for record in alike if str(record["run"].get("params", {}).get("max_iter")) == steps] or alike
        return statistics.fmean(record["seconds"] for record in alike) if alike else None

    return [typical(run.data, run.method, run.backbone, str(run.params.get("max_iter"))) for run in runs]


def _duration(seconds: float) -> str:
    for unit, size in (("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"


def forecast(expected: Collection[float | None], wanted: int, jobs: int) -> str:
    """A sentence on the missing runs, given the time that is `expected` of each, out of `wanted` runs in all."""
    if not expected:
        return f"All {wanted:,} runs are stored, so nothing needs computing."
    workers = min(effective_n_jobs(jobs), len(expected))
    seconds = sum(_GUESSED_SECONDS if time is None else time for time in expected)
    sentence = (
        f"{len(expected):,} of {wanted:,} runs are missing. They will take about {_duration(seconds / workers)} "
        f"on {workers} worker{'s' if workers > 1 else ''}, once the data is loaded."
    )
    if untimed := sum(time is None for time in expected):
        sentence += f" That guesses a second each for {untimed:,} of them, whose method has not been timed yet."
    return sentence
