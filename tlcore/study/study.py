"""Turn a grid into a table of results, computing only what is not stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

import pandas as pd
from tqdm import tqdm

from tlcore.study import ledger
from tlcore.study.benchmarks import data_identity, task_domains
from tlcore.study.grid import Run
from tlcore.study.runner import compute
from tlcore.study.store import Record, Store, own_folder, published_folder


class RunsFailedError(RuntimeError):
    """Some runs raised. The message lists them; the others are stored."""


def keyed(runs: Iterable[Run]) -> dict[str, Run]:
    """The distinct runs, by key."""
    identity = cache(data_identity)
    return {run.key(identity(run.data, run.backbone)): run for run in runs}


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
    """

    jobs: int = -1
    device: str = "cpu"
    scheduler: str = ""
    recompute: bool = False
    _computed: set[str] = field(default_factory=set, repr=False)

    def run(self, runs: Iterable[Run]) -> pd.DataFrame:
        """One row a run: its fields, its parameters, its scores, and whether it was `computed` just now."""
        wanted = keyed(runs)
        if not wanted:
            raise ValueError("The grid is empty: a list of methods, tasks or settings has no entry.")
        fresh = self._computed | ledger.keys("computed")
        records = self._stored(wanted)
        if self.recompute:
            records = {key: record for key, record in records.items() if key in fresh}
        missing = {key: run for key, run in wanted.items() if key not in records}
        records |= self._compute(missing)
        self._computed |= missing.keys()
        ledger.note(used=list(wanted), computed=list(missing))
        return pd.DataFrame(
            {**vars(run), **run.params, **records[key]["scores"], "target": task_domains(run.task)[-1]}
            | {"key": key, "seconds": records[key]["seconds"], "computed": key in fresh or key in missing}
            for key, run in wanted.items()
        )

    @staticmethod
    def _stored(wanted: dict[str, Run]) -> dict[str, Record]:
        records: dict[str, Record] = {}
        one_a_file = {(run.data, run.method, run.protocol): run for run in wanted.values()}.values()
        for store in (Store(published_folder()), Store(own_folder())):
            for file in {store.file(run) for run in one_a_file}:
                records |= store.read(file)
        return records

    def _compute(self, missing: dict[str, Run]) -> dict[str, Record]:
        store, records, failures = Store(own_folder()), {}, []
        outcomes = compute(missing, self.jobs, self.device, self.scheduler)
        for key, outcome in tqdm(outcomes, "Runs", len(missing), unit="run", mininterval=2, delay=2, smoothing=0.05):
            if "error" in outcome:
                failures.append(f"{missing[key]}: {outcome['error']}")
            else:
                records[key] = store.add(key, missing[key], outcome)
        if failures:
            shown = "\n".join(failures[:20])
            raise RunsFailedError(f"{len(failures)} of {len(missing)} runs failed, so nothing is shown:\n{shown}")
        return records
