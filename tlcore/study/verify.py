"""Check the published records against the code and the data."""

import random
import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.stats import sem

from tlcore.data.backbones import SECONDS_AN_IMAGE
from tlcore.data.fetch import fetch
from tlcore.methods import estimator_class
from tlcore.study.benchmarks import benchmark, frozen, task_domains
from tlcore.study.contenders import NAMES
from tlcore.study.drift import drift
from tlcore.study.grid import Run, keys_of
from tlcore.study.probes import INSTRUMENTS, Probe
from tlcore.study.runner import compute
from tlcore.study.store import DamagedRecordWarning, Record, Store, parameters, subject_of

# A budget allows for a machine this much slower than the records'.
_SLOWDOWN = 3
# Each run costs at least this many seconds, and a domain of unknown size is taken to have this many images.
_OVERHEAD, _USUAL_IMAGES = 0.05, 1000
# Rounding scatters a method's accuracies, but does not shift them. Over at least this many runs, a mean change counts
# as a shift if it is over this many points and this many standard errors.
_RUNS_FOR_A_SHIFT, _SHIFT_POINTS, _SHIFT_ERRORS = 6, 0.5, 4


def shift(changes: list[float]) -> str | None:
    """How one method's changes of accuracy lean one way, if they do."""
    mean = np.mean(changes)
    if len(changes) >= _RUNS_FOR_A_SHIFT and abs(mean) > max(_SHIFT_POINTS, _SHIFT_ERRORS * sem(changes)):
        return f"accuracy moved by a mean of {mean:+.1f} over {len(changes)} runs"
    return None


def sample(records: list[Record], budget: float, seed: int) -> list[Record]:
    """Each method's cheapest run, then random ones while the budget, in seconds, lasts."""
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
        choose(min((record for record in records if record["run"]["method"] == method), key=cost))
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


def _installed(method: str) -> bool:
    return all(find_spec(package) for package in estimator_class(method).requires)


def verify(store: Store, budget: float, seed: int = 0, jobs: int = -1, say: Callable[[str], Any] = print) -> list[str]:
    """The problems found. Every record's checksum and key are checked, and a sample is recomputed."""
    started = time.monotonic()
    with warnings.catch_warnings(action="ignore", category=DamagedRecordWarning):
        records = list(store)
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
    of_runs = [record for record in records if "run" in record]
    of_probes = [record for record in records if "probe" in record]
    probes = [Probe(**record["probe"]) for record in of_probes]
    current = [*_current_keys(of_runs), *(probe.key() for probe in probes)]
    problems = [
        f"{store.file(subject_of(record))}, key {record['key']}: stale; its code's version, data or weights changed."
        for record, key in zip([*of_runs, *of_probes], current, strict=True)
        if key != record["key"]
    ]
    if problems:
        return problems

    for probe, record in zip(probes, of_probes, strict=True):
        tolerances = dict.fromkeys(record["scores"], INSTRUMENTS[probe.instrument].tolerance)
        if problem := drift(record["scores"], probe.measure(), tolerances):
            problems.append(f"{probe}: {problem}")
    runnable = {method for method in NAMES if _installed(method)}
    chosen = sample([record for record in of_runs if record["run"]["method"] in runnable], budget, seed)
    done, same, found = _recompute(chosen, jobs, started + budget)
    problems += found
    if done < len(chosen):
        say(f"The budget ran out before {len(chosen) - done} sampled runs.")
    say(
        f"Checked {len(records):,} keys and checksums, and {len(probes)} probes of the data. "
        f"Recomputed {done} runs: {same} identical, {len(problems)} drifted."
    )
    return problems


def _recompute(records: list[Record], jobs: int, deadline: float) -> tuple[int, int, list[str]]:
    """How many runs were recomputed in time, how many of them were identical, and the problems."""
    runs = {record["key"]: Run(**record["run"]) for record in records}
    stored = {record["key"]: record["scores"] for record in records}
    done, same, problems = 0, 0, []
    changes: dict[str, list[float]] = {}
    for key, outcome in compute(runs, jobs):
        done += 1
        if problem := outcome.get("error") or drift(stored[key], outcome["scores"], outcome["tolerances"]):
            problems.append(f"{runs[key]}: {problem}")
        else:
            same += outcome["scores"] == stored[key]
            changes.setdefault(runs[key].method, []).append(outcome["scores"]["accuracy"] - stored[key]["accuracy"])
        if time.monotonic() > deadline:
            break
    return done, same, problems + [f"{name}: {found}" for name, moved in changes.items() if (found := shift(moved))]
