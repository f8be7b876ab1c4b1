"""Check the published records against the code and the data."""

import random
import time
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.stats import sem

from tlcore.data.fetch import fetch
from tlcore.study.benchmarks import benchmark, data_identity, task_domains
from tlcore.study.grid import Run
from tlcore.study.probes import SKETCH
from tlcore.study.runner import compute
from tlcore.study.store import Record, Store, checksum

#: Accuracy may move by this many points, or by two rows of a small target.
TOLERANCE = 1.0
#: L-BFGS on a non-convex loss magnifies rounding, so on another processor a run moves as it would under
#: another seed. These methods are judged on several runs together.
_LBFGS = {"TLDA", "DTLDA", "NN"}
_LBFGS_RUNS = 12
_SECONDS_AN_IMAGE = 0.08
_SLOWDOWN = 3  # a budget allows for a machine this much slower than the records'


def drift(record: Record, scores: dict[str, Any]) -> str | None:
    """How recomputed `scores` disagree with the record, if they do."""
    stored = record["scores"]
    if "sketch" in stored:
        gap = np.abs(np.subtract(stored["sketch"], scores["sketch"])).max()
        return f"features moved by {gap:.1f}% of their length" if gap > TOLERANCE else None
    if "accuracy" not in stored:
        return None if stored == scores else f"stored {stored}, recomputed {scores}"
    allowed = np.inf if record["run"]["method"] in _LBFGS else max(TOLERANCE, 201 / stored["rows"])
    for name, limit in {"rows": 0, "accuracy": allowed, "width": 0}.items():
        if name in stored and abs(stored[name] - scores[name]) > limit:
            return f"{name} stored {stored[name]}, recomputed {scores[name]} (allowed: ±{limit:.1f})"
    return None


def joint_drift(changes: list[float]) -> str | None:
    """How an L-BFGS method's changes of accuracy exceed what rounding explains, if they do."""
    typical, bias = np.median(np.abs(changes)), np.mean(changes)
    if len(changes) >= _LBFGS_RUNS and (typical > 4 or abs(bias) > max(1.5, 4 * sem(changes))):
        return f"accuracy moved by a median of {typical:.1f} and a mean of {bias:+.1f} over {len(changes)} runs"
    return None


def sample(records: list[Record], budget: float, seed: int) -> list[Record]:
    """Each method's and each extractor's cheapest run, then random ones while the budget lasts."""
    runs = {record["key"]: Run(**record["run"]) for record in records}
    sizes = {
        (run.data, task_domains(run.task)[-1]): record["scores"].get("rows", 0)
        for record in records
        if (run := runs[record["key"]]).protocol == "unsupervised" and run.method != SKETCH
    }
    extracted: set[tuple[str, str, str]] = set()

    def images_needed(run: Run) -> set[tuple[str, str, str]]:
        domains = task_domains(run.task) if run.backbone and run.method != SKETCH else ()
        return {(run.backbone, run.data, name) for name in domains} - extracted

    def cost(record: Record) -> float:
        images = sum(sizes.get((data, name), 1000) for _, data, name in images_needed(runs[record["key"]]))
        return 0.05 + record["seconds"] + images * _SECONDS_AN_IMAGE

    groups: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        run = runs[record["key"]]
        groups.setdefault((run.method, run.backbone if run.method == SKETCH else ""), []).append(record)
    chosen: dict[str, Record] = {}
    left = budget / _SLOWDOWN

    def choose(record: Record) -> None:
        nonlocal left
        chosen[record["key"]], left = record, left - cost(record)
        extracted.update(images_needed(runs[record["key"]]))

    rng = random.Random(seed)
    for (method, _), group in groups.items():
        choose(min(group, key=cost))
        without_images = [record for record in group if "backbone" not in record["run"]] if method in _LBFGS else []
        for record in rng.sample(without_images, min(len(without_images), _LBFGS_RUNS)):
            choose(record)
    for record in rng.sample(records, len(records)):
        if record["key"] not in chosen and cost(record) <= left:
            choose(record)
    return list(chosen.values())


def verify(store: Store, budget: float, seed: int = 0, jobs: int = -1, say: Callable[[str], Any] = print) -> list[str]:
    """The problems found. Every record's key and checksum are checked; a sample is recomputed."""
    started, records = time.monotonic(), list(store)
    if not records:
        return [f"{store.folder} holds no records."]
    for name in {name for data in {r["run"]["data"] for r in records} for name in benchmark(data).datasets}:
        fetch(name)
    identity, runs, problems = cache(data_identity), {r["key"]: Run(**r["run"]) for r in records}, []
    for record in records:
        run = runs[record["key"]]
        if checksum(record) != record["sum"]:
            problems.append(f"{run}: the record was edited.")
        elif run.key(identity(run.data, run.backbone)) != record["key"]:
            problems.append(f"{run}: stale; its method, defaults, data or weights have changed.")
    if problems:
        return problems

    has_skada = find_spec("skada") is not None
    runnable = [record for record in records if record["run"]["method"] != "skada" or has_skada]
    chosen = {record["key"]: record for record in sample(runnable, budget, seed)}
    done, same = 0, 0
    changes: dict[str, list[float]] = {}
    for key, outcome in compute({key: runs[key] for key in chosen}, jobs):
        if problem := outcome.get("error") or drift(chosen[key], outcome["scores"]):
            problems.append(f"{runs[key]}: {problem}")
        elif runs[key].method in _LBFGS:
            change = outcome["scores"]["accuracy"] - chosen[key]["scores"]["accuracy"]
            changes.setdefault(runs[key].method, []).append(change)
        done, same = done + 1, same + (outcome.get("scores") == chosen[key]["scores"])
        if time.monotonic() - started > budget:
            say(f"The budget ran out before {len(chosen) - done} sampled runs.")
            break
    problems += [f"{method}: {problem}" for method, moved in changes.items() if (problem := joint_drift(moved))]
    say(
        f"Checked {len(records):,} keys and checksums. "
        f"Recomputed {done} runs: {same} identical, {len(problems)} drifted."
    )
    return problems
