"""Turn a grid into a table of results, computing only what is not stored."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from tqdm import tqdm

from tlcore.study import ledger
from tlcore.study.benchmarks import benchmark, task_domains
from tlcore.study.execute import provenance
from tlcore.study.forecast import expected_seconds, forecast, terminal
from tlcore.study.grid import Run, keys_of, listed
from tlcore.study.probes import Probe
from tlcore.study.runner import compute
from tlcore.study.store import Record, Store, own_folder, published_folder
from tlcore.study.table import row, table

# So many failed runs are listed in an error.
_LISTED_FAILURES = 20
#: The outside estimators that this process has run, by their runs' keys, so that a row can be refitted.
outside_estimators: dict[str, Any] = {}


class RunsFailedError(RuntimeError):
    """Some runs raised. The message lists them; the others are stored."""


def stores() -> tuple[Store, Store]:
    """The published records, and the reader's own, which take precedence."""
    return Store(published_folder()), Store(own_folder())


def stored(subjects: Iterable[dict[str, Any]]) -> dict[str, Record]:
    """The records, by key, of the files that would hold the runs or probes with these fields."""
    places = {(s["data"], s["protocol"], s.get("method"), s.get("instrument")): s for s in subjects}.values()
    records: dict[str, Record] = {}
    for store in stores():
        for file in {store.file(subject) for subject in places}:
            records |= store.read(file)
    return records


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
        if ledger.is_dry_run():
            ledger.note("used", list(wanted))
            ledger.note("missing", dict(zip(missing, expected_seconds(missing.values(), stores()), strict=True)))
        elif self.dry_run:
            self._announce(missing, len(wanted))
        else:
            # An outside method's key holds on this installation alone, so its runs are never published.
            ledger.note("used", [key for key, run in wanted.items() if run.estimator is None])
            if missing:
                records |= self._compute(missing, len(wanted))
        fresh = self._fresh()
        distinct = {(key, run.label): run for key, run in zip(keys, runs, strict=True)}
        return table([row(run, key, records.get(key), computed=key in fresh) for (key, _), run in distinct.items()])

    def probe(
        self, instrument: str, data: str, protocols: str | Iterable[str], tasks: str | Iterable[str], backbone: str = ""
    ) -> pd.DataFrame:
        """One row a protocol and task, with what one of `tlcore.study.probes.INSTRUMENTS` measures on its data."""
        named = [task for spec in listed(tasks) for task in benchmark(data).tasks(spec)]
        probes = [Probe(data, protocol, task, instrument, backbone) for protocol in listed(protocols) for task in named]
        wanted = {probe.key(): probe for probe in probes}
        records = self._usable(probe.fields() for probe in probes)
        missing = {key: probe for key, probe in wanted.items() if key not in records}
        if self.dry_run or ledger.is_dry_run():
            return pd.DataFrame(probe.fields() for probe in probes)
        for key, probe in missing.items():
            started = time.perf_counter()
            outcome = {"scores": probe.measure(), "seconds": round(time.perf_counter() - started, 2)}
            records[key] = Store(own_folder()).add(key, probe.fields(), outcome | {"provenance": provenance()})
        ledger.note("used", list(wanted))
        self._note_computed(missing)
        fresh = self._fresh()
        return pd.DataFrame(
            probe.fields()
            | records[key]["scores"]
            | {"target": task_domains(probe.task)[-1], "seed": 0, "key": key, "computed": key in fresh}
            for key, probe in wanted.items()
        )

    def _fresh(self) -> set[str]:
        """The keys computed by this study, or by this build of the book."""
        return self._computed | ledger.keys("computed")

    def _usable(self, subjects: Iterable[dict[str, Any]]) -> dict[str, Record]:
        records = stored(subjects)
        return {key: records[key] for key in records.keys() & self._fresh()} if self.recompute else records

    def _note_computed(self, keys: Collection[str]) -> None:
        self._computed.update(keys)
        ledger.note("computed", list(keys))

    def _announce(self, missing: dict[str, Run], wanted: int) -> None:
        print(forecast(expected_seconds(missing.values(), stores()), wanted, self.jobs), file=terminal(), flush=True)

    def _compute(self, runs: dict[str, Run], wanted: int) -> dict[str, Record]:
        """The records of these runs, of which another notebook may have computed some while this one waited."""
        with ledger.turn_to_compute():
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
        for key, outcome in tqdm(outcomes, "Runs", len(missing), file=terminal(), **bar):
            if "error" in outcome:
                failures.append(f"{missing[key]}: {outcome['error']}")
            else:
                records[key] = store.add(key, missing[key].fields(), outcome)
        if failures:
            shown = "\n".join(failures[:_LISTED_FAILURES])
            raise RunsFailedError(f"{len(failures)} of {len(missing)} runs failed, so nothing is shown:\n{shown}")
        return records
