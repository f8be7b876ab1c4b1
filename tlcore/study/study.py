"""Turn a grid into a table of results, computing only what is not stored."""

import os
import statistics
import sys
import time
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TextIO

import pandas as pd
from joblib import effective_n_jobs
from tqdm import tqdm

from tlcore.data.cache import DataError
from tlcore.study.benchmarks import benchmark, task_domains
from tlcore.study.grid import Run, keys_of, listed
from tlcore.study.records import Record, Store, own_folder, parameters, provenance, published_folder, stored, stores
from tlcore.study.tasks import SUMMARY_KINDS, Summary
from tlcore.study.workers import compute

_FIRST_COLUMNS = ("data", "protocol", "task", "method", "seed", "accuracy")
# What is assumed for a run whose method has never been timed.
_GUESSED_SECONDS = 1.0
# So many failed runs are listed in an error.
_LISTED_FAILURES = 20
#: The outside estimators that this process has run, by their runs' keys, so that a row can be refitted.
outside_estimators: dict[str, Any] = {}


class RunsFailedError(RuntimeError):
    """Some runs raised. The message lists them; the others are stored."""


class Observer:
    """Hears what the studies of this process use and compute. This one does nothing; a build has its own."""

    #: Whether studies only say what they lack.
    is_planning = False

    def note(self, kind: str, entry: Any) -> None:
        """The keys that were ``used`` or ``computed``, or the expected seconds of each that is ``missing``."""

    def computed(self) -> set[str]:
        """The keys that count as just computed, beside a study's own."""
        return set()

    def turn_to_compute(self) -> AbstractContextManager:
        return nullcontext()


@dataclass
class Study:
    """How missing runs are computed.

    Parameters
    ----------
    jobs : int
        Worker processes, each with one thread; −1 for one a core.
    device : str
        The torch device of extractors and torch methods.
    scheduler : str
        The address of a Dask scheduler, to use in place of local workers.
    recompute : bool
        Ignore the runs that were stored before this study, or before the book's build, began.
    dry_run : bool
        Say what is missing, and compute nothing.
    """

    #: An `Observer`, or anything with its attributes.
    observer: ClassVar[Any] = Observer()

    jobs: int = -1
    device: str = "cpu"
    scheduler: str = ""
    recompute: bool = False
    dry_run: bool = False
    _computed: set[str] = field(default_factory=set, repr=False)

    def run(self, runs: Iterable[Run]) -> pd.DataFrame:
        """One row a run: its fields, its parameters, its scores, and whether it was `computed` just now."""
        runs = list(runs)
        if not runs:
            raise ValueError("The grid is empty: a list of methods, tasks or settings has no entry.")
        keys = keys_of(runs)
        wanted = dict(zip(keys, runs, strict=True))
        outside_estimators.update({key: run.estimator for key, run in wanted.items() if run.estimator is not None})
        records = self._usable(run.fields() for run in wanted.values())
        missing = {key: run for key, run in wanted.items() if key not in records}
        if self.observer.is_planning:
            self.observer.note("used", list(wanted))
            self.observer.note("missing", dict(zip(missing, _expected_seconds(missing.values()), strict=True)))
        elif self.dry_run:
            self._announce(missing, len(wanted))
        else:
            # An outside method's key holds on this installation alone, so its runs are never published.
            self.observer.note("used", [key for key, run in wanted.items() if run.estimator is None])
            if missing:
                records |= self._compute(missing, len(wanted))
        fresh = self._fresh()
        distinct = {(key, run.label): run for key, run in zip(keys, runs, strict=True)}
        return _table([_row(run, key, records.get(key), computed=key in fresh) for (key, _), run in distinct.items()])

    def summaries(
        self, kind: str, data: str, protocols: str | Iterable[str], tasks: str | Iterable[str], backbone: str = ""
    ) -> pd.DataFrame:
        """One row a protocol and task, with what one of `tlcore.study.tasks.SUMMARY_KINDS` measures on its data."""
        named = [task for spec in listed(tasks) for task in benchmark(data).tasks(spec)]
        summaries = [Summary(data, how, task, kind, backbone) for how in listed(protocols) for task in named]
        wanted = {summary.key(): summary for summary in summaries}
        records = self._usable(summary.fields() for summary in summaries)
        missing = {key: summary for key, summary in wanted.items() if key not in records}
        if self.dry_run or self.observer.is_planning:
            return pd.DataFrame(summary.fields() for summary in summaries)
        for key, summary in missing.items():
            started = time.perf_counter()
            outcome: Record = {"scores": summary.measure(), "seconds": round(time.perf_counter() - started, 2)}
            outcome["tolerances"] = dict.fromkeys(outcome["scores"], SUMMARY_KINDS[kind].tolerance)
            records[key] = Store(own_folder()).add(key, summary.fields(), outcome | {"provenance": provenance()})
        self.observer.note("used", list(wanted))
        self._note_computed(missing)
        fresh = self._fresh()
        return pd.DataFrame(
            summary.fields()
            | records[key]["scores"]
            | {"target": task_domains(summary.task)[-1], "seed": 0, "key": key, "computed": key in fresh}
            for key, summary in wanted.items()
        )

    def _fresh(self) -> set[str]:
        """The keys computed by this study, or by this build of the book."""
        return self._computed | self.observer.computed()

    def _usable(self, subjects: Iterable[dict[str, Any]]) -> dict[str, Record]:
        records = stored(subjects)
        return {key: records[key] for key in records.keys() & self._fresh()} if self.recompute else records

    def _note_computed(self, keys: Collection[str]) -> None:
        self._computed.update(keys)
        self.observer.note("computed", list(keys))

    def _announce(self, missing: dict[str, Run], wanted: int) -> None:
        print(forecast(_expected_seconds(missing.values()), wanted, self.jobs), file=_terminal(), flush=True)

    def _compute(self, runs: dict[str, Run], wanted: int) -> dict[str, Record]:
        """The records of these runs, of which another notebook may have computed some while this one waited."""
        with self.observer.turn_to_compute():
            records = self._usable(run.fields() for run in runs.values())
            if missing := {key: run for key, run in runs.items() if key not in records}:
                self._announce(missing, wanted)
                records |= self._compute_and_store(missing)
                self._note_computed(missing)
        return records

    def _compute_and_store(self, missing: dict[str, Run]) -> dict[str, Record]:
        store, records, failures = Store(own_folder()), {}, []
        outcomes = compute(missing, self.jobs, self.device, self.scheduler)
        bar = {"unit": "run", "mininterval": 2, "delay": 2, "smoothing": 0.05}
        for key, outcome in tqdm(outcomes, "Runs", len(missing), file=_terminal(), **bar):
            if "error" in outcome:
                failures.append(f"{missing[key]}: {outcome['error']}")
            else:
                records[key] = store.add(key, missing[key].fields(), outcome)
        if failures:
            shown = "\n".join(failures[:_LISTED_FAILURES])
            raise RunsFailedError(f"{len(failures)} of {len(missing)} runs failed, so nothing is shown:\n{shown}")
        return records


def _row(run: Run, key: str, record: Record | None, **others: Any) -> dict[str, Any]:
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


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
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
    return _table(
        [_row(Run(**record["run"] | {"params": parameters(record)}), record["key"], record) for record in records]
    )


def _terminal() -> TextIO:
    """Where progress is written.

    Plain papermill shows nothing of a kernel's `sys.stderr`. What a kernel writes to the process's own stream
    reaches both the terminal and the notebook, except on Windows.
    """
    in_kernel = type(sys.stderr).__module__.startswith("ipykernel")
    return sys.__stderr__ if in_kernel and os.name == "posix" and sys.__stderr__ else sys.stderr


def _expected_seconds(runs: Collection[Run]) -> list[float | None]:
    """For each run, the mean time of the stored ones most like it. None if its method has never been timed."""

    @cache
    def of_method(data: str, method: str) -> list[dict]:
        files = ((store, sorted(store.folder.glob(f"{data}/{method}.*.jsonl"))) for store in stores())
        return [record for store, found in files for record in store.read_all(found)]

    @cache
    def typical(data: str, method: str, backbone: str, steps: object) -> float | None:
        records = of_method(data, method) or of_method("*", method)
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
