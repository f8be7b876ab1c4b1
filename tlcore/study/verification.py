"""Check the published records against the code and the data. The rule has three parts:

1. Every record is intact, and has the key that its run would get today.
2. Every stored score of a recomputed run comes back, in the same shape, within the tolerance that its record states.
3. The median change of each method's accuracy is at most `MOST_SHIFT` points.
"""

import random
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from tlcore.data.backbones import SECONDS_AN_IMAGE
from tlcore.data.fetch import fetch
from tlcore.methods import estimator_class
from tlcore.study.benchmarks import benchmark, frozen, task_domains
from tlcore.study.grid import Run, keys_of
from tlcore.study.records import DamagedRecordWarning, Record, Store, parameters, subject_of
from tlcore.study.tasks import Summary
from tlcore.study.workers import compute

#: Another processor's rounding scatters single runs, but does not move their median by this many points.
MOST_SHIFT = 1.5
# That median is taken over at least this many runs of each method.
_RUNS_A_METHOD = 5
# A budget allows for a machine this much slower than the records'.
_SLOWDOWN = 3
# Each run costs at least this many seconds, and a domain of unknown size is taken to have this many images.
_OVERHEAD, _USUAL_IMAGES = 0.05, 1000


def sample(records: list[Record], budget: float, seed: int) -> list[Record]:
    """Each method's few cheapest runs, then random ones while the budget, in seconds, lasts."""
    runs = {record["key"]: Run(**record["run"]) for record in records}
    sizes = {
        (run.data, task_domains(run.task)[-1]): record["scores"]["rows"]
        for record in records
        if (run := runs[record["key"]]).protocol == "unsupervised"
    }
    extracted: set[tuple[str, str, str]] = set()

    def domains_to_extract(run: Run) -> set[tuple[str, str, str]]:
        return {(run.backbone, run.data, name) for name in task_domains(run.task) if run.backbone} - extracted

    def cost(record: Record) -> float:
        run = runs[record["key"]]
        images = sum(sizes.get((data, name), _USUAL_IMAGES) for _, data, name in domains_to_extract(run))
        an_image = SECONDS_AN_IMAGE.get(frozen(run.backbone), max(SECONDS_AN_IMAGE.values()))
        return _OVERHEAD + record["seconds"] + images * an_image

    chosen: dict[str, Record] = {}
    left = budget / _SLOWDOWN

    def choose(record: Record) -> None:
        nonlocal left
        chosen[record["key"]], left = record, left - cost(record)
        extracted.update(domains_to_extract(runs[record["key"]]))

    for method in sorted({run.method for run in runs.values()}):
        for record in sorted((r for r in records if r["run"]["method"] == method), key=cost)[:_RUNS_A_METHOD]:
            choose(record)
    for record in random.Random(seed).sample(records, len(records)):
        if record["key"] not in chosen and cost(record) <= left:
            choose(record)
    return list(chosen.values())


def _current_keys(records: list[Record]) -> list[str | None]:
    """The key that each record's run has today, or None if it can no longer be run."""
    try:
        return list(keys_of(Run(**record["run"] | {"params": parameters(record)}) for record in records))
    except (KeyError, ValueError):
        return [None] if len(records) == 1 else [key for record in records for key in _current_keys([record])]


def _absent_packages(run: dict[str, Any]) -> list[str]:
    """The optional packages that the run's method or data need, and that are not installed."""
    needed = (*estimator_class(run["method"]).requires, *benchmark(run["data"]).requires)
    return [package for package in needed if not _is_installed(package)]


@cache
def _is_installed(package: str) -> bool:
    return find_spec(package) is not None


def _agree(stored: Any, found: Any, tolerance: float) -> bool:
    """Whether two scores have one shape, and numbers within the `tolerance`. NaN agrees with nothing."""
    if isinstance(stored, list) and isinstance(found, list):
        return len(stored) == len(found) and all(_agree(*pair, tolerance) for pair in zip(stored, found, strict=True))
    if isinstance(stored, int | float) and isinstance(found, int | float):
        return abs(stored - found) <= tolerance
    return bool(stored == found != "nan")  # a record spells NaN as text


def drift(record: Record, found: dict[str, Any]) -> list[str]:
    """How the scores `found` now disagree with the record's. A score for which it states no tolerance must be equal."""
    subject, allowed = subject_of(record), record.get("tolerances", {})
    return [
        f"{subject}: {name} stored {score}, recomputed {found.get(name)} (allowed: ±{allowed.get(name, 0):g})"
        for name, score in record["scores"].items()
        if not _agree(score, found.get(name), allowed.get(name, 0))
    ]


def shifts(recomputed: list[tuple[Record, dict[str, Any]]]) -> list[str]:
    """The methods whose accuracy has moved as a whole, given records with the scores that are found now."""
    changes: dict[str, list[float]] = {}
    for record, found in recomputed:
        changes.setdefault(record["run"]["method"], []).append(found["accuracy"] - record["scores"]["accuracy"])
    return [
        f"{method}: accuracy moved by a median of {np.median(own):+.1f} over {len(own)} runs (allowed: ±{MOST_SHIFT})"
        for method, own in changes.items()
        if abs(np.median(own)) > MOST_SHIFT
    ]


def _unusable(store: Store, records: list[Record]) -> list[str]:
    """The records that are damaged or, if none is, those that are stale."""
    if store.damaged:
        return [
            f"{file}, line {number}: the record was edited or is damaged."
            for file, numbers in store.damaged.items()
            for number in numbers
        ]
    if not records:
        return [f"{store.folder} holds no records."]
    for name in {name for record in records for name in benchmark(subject_of(record)["data"]).datasets}:
        fetch(name)
    of_runs, of_summaries = ([record for record in records if kind in record] for kind in ("run", "probe"))
    current = [*_current_keys(of_runs), *(Summary(*record["probe"].values()).key() for record in of_summaries)]
    return [
        f"{store.file(subject_of(record))}, key {record['key']}: stale; its code's version, data or weights changed."
        for record, key in zip([*of_runs, *of_summaries], current, strict=True)
        if key != record["key"]
    ]


def _runnable(records: list[Record], say: Callable[[str], Any]) -> list[Record]:
    """The records of runs that can be recomputed here. The others are named."""
    runnable, skipped = [], defaultdict(list)
    for record in records:
        absent = _absent_packages(record["run"])
        if not absent:
            runnable.append(record)
        for package in absent:
            skipped[package].append(record["run"])
    for package, runs in sorted(skipped.items()):
        names = {run["data"] if package in benchmark(run["data"]).requires else run["method"] for run in runs}
        say(f"Skipped the {len(runs):,} runs of {', '.join(sorted(names))}, since {package} is not installed.")
    return runnable


def verify(store: Store, budget: float, seed: int = 0, jobs: int = -1, say: Callable[[str], Any] = print) -> list[str]:
    """The problems found. Every record's checksum and key are checked, and a sample is recomputed."""
    deadline = time.monotonic() + budget
    with warnings.catch_warnings(action="ignore", category=DamagedRecordWarning):
        records = list(store)
    if problems := _unusable(store, records):
        return problems
    summaries = [record for record in records if "probe" in record]
    for record in summaries:
        problems += drift(record, Summary(*record["probe"].values()).measure())

    runnable = _runnable([record for record in records if "run" in record], say)
    chosen, recomputed = {record["key"]: record for record in sample(runnable, budget, seed)}, []
    for key, outcome in compute({key: Run(**record["run"]) for key, record in chosen.items()}, jobs):
        record = chosen.pop(key)
        if "error" in outcome:
            problems.append(f"{record['run']}: {outcome['error']}")
        else:
            recomputed.append((record, outcome["scores"]))
            problems += drift(record, outcome["scores"])
        if time.monotonic() > deadline:
            break
    problems += shifts(recomputed)

    if chosen:
        unchecked = {r["run"]["method"] for r in chosen.values()} - {r["run"]["method"] for r, _ in recomputed}
        names = f", which hold all those of {', '.join(sorted(unchecked))}" if unchecked else ""
        say(f"Skipped {len(chosen)} sampled runs{names}, since the budget ran out.")
    same = sum(record["scores"].items() <= found.items() for record, found in recomputed)
    say(
        f"Checked {len(records):,} keys and checksums, and {len(summaries)} summaries of the data. "
        f"Recomputed {len(recomputed)} runs: {same} identical, {len(problems)} drifted."
    )
    return problems
