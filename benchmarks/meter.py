"""Time and peak memory of a block, in a process of its own."""

import ctypes
import multiprocessing
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

Cost = dict[str, Any]


def megabytes(field: str = "VmHWM") -> float:
    """This process's peak memory, or another field of its status."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


@contextmanager
def meter() -> Iterator[Cost]:
    """Fills the dictionary with the block's ``seconds``, and its peak ``mb`` above the start."""
    ctypes.CDLL(None).malloc_trim(0)  # else the block could reuse freed memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
    cost: Cost = {}
    before, started = megabytes("VmRSS"), time.perf_counter()
    yield cost
    cost.update(seconds=round(time.perf_counter() - started, 6), mb=round(megabytes() - before, 1))


def timed(function: Callable[..., Any], *arguments: Any) -> Cost:
    """The wall time of one call."""
    started = time.perf_counter()
    function(*arguments)
    return {"seconds": round(time.perf_counter() - started, 6)}


def command(*words: object) -> Cost:
    """The wall time of ``tlcore`` with these arguments. Its progress and its errors are shown."""
    program = Path(sys.executable).with_name("tlcore")
    return timed(partial(subprocess.run, check=True, stdout=subprocess.DEVNULL), [program, *map(str, words)])


def pair(work: str, peer: str, ours: Cost, theirs: Cost, check: str) -> Cost:
    """A row of the report: one piece of work at its two costs, and how we know that it is the same work."""
    return {"work": work, "peer": peer, "ours": ours, "theirs": theirs, "check": check}


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """The function's result, from a fresh process in which the large libraries are already imported."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "tlcore.study.study"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()
