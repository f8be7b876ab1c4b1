"""Check the published records against the code and the data."""

import random
import time
import warnings
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

from tlcore.data.backbones import SECONDS_AN_IMAGE
from tlcore.data.fetch import fetch
from tlcore.methods import estimator_class
from tlcore.study.benchmarks import benchmark, frozen, task_domains
from tlcore.study.drift import Recomputed, disagreements, drift
from tlcore.study.grid import Run, keys_of
from tlcore.study.probes import INSTRUMENTS, Probe
from tlcore.study.runner import compute
from tlcore.study.store import DamagedRecordWarning, Record, Store, parameters, subject_of

# A budget allows for a machine this much slower than the records'.
_SLOWDOWN = 3
# Each run costs at least this many seconds, and a domain of unknown size is taken to have this many images.
_OVERHEAD, _USUAL_IMAGES = 0.05, 1000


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


def _installed(run: dict[str, Any]) -> bool:
    """Whether the optional packages that the run's method and data need are here."""
    return all(map(_present, (*estimator_class(run["method"]).requires, *benchmark(run["data"]).requires)))


@cache
def _present(package: str) -> bool:
    return find_spec(package) is not None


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
    chosen = sample([record for record in of_runs if _installed(record["run"])], budget, seed)
    recomputed, errors = _recompute(chosen, jobs, started + budget)
    problems += errors + disagreements(recomputed)
    done, same = len(recomputed) + len(errors), sum(run.identical for run in recomputed)
    if done < len(chosen):
        say(f"The budget ran out before {len(chosen) - done} sampled runs.")
    say(
        f"Checked {len(records):,} keys and checksums, and {len(probes)} probes of the data. "
        f"Recomputed {done} runs: {same} identical, {len(problems)} drifted."
    )
    return problems


def _recompute(records: list[Record], jobs: int, deadline: float) -> tuple[list[Recomputed], list[str]]:
    """The runs that were recomputed in time, and the errors of those that raised."""
    runs = {record["key"]: Run(**record["run"]) for record in records}
    stored = {record["key"]: record for record in records}
    recomputed, errors = [], []
    for key, outcome in compute(runs, jobs):
        run = runs[key]
        if "error" in outcome:
            errors.append(f"{run}: {outcome['error']}")
        else:
            scores, origin = stored[key]["scores"], stored[key]["provenance"]
            recomputed.append(
                Recomputed(str(run), run.method, scores, outcome["scores"], outcome["tolerances"], origin)
            )
        if time.monotonic() > deadline:
            break
    return recomputed, errors
