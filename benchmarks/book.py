"""Builds of the book from stored runs: afresh, and after an edit."""

import os
import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.meter import Cost, command, pair, timed
from tlcore.book.building import build
from tlcore.book.kernel import Kernel
from tlcore.data.cache import sources_folder

_run = Kernel.run


def _in_a_new_kernel(kernel: Kernel, *arguments: Any) -> Any:
    with Kernel() as new:
        return _run(new, *arguments)


def measure() -> list[Cost]:
    """The whole book from stored runs, as `ratios` gives its rows."""
    with tempfile.TemporaryDirectory() as scratch:
        one_by_one = command("book", "--out", Path(scratch, "serial"), "--jobs", 1)
        whole = command("book", "--out", scratch)
        os.utime(sources_folder() / "notebooks/dtlda/newsgroups.ipynb")  # a build goes by the time of change
        edited = command("book", "--out", scratch)
        with patch.object(Kernel, "run", _in_a_new_kernel):
            unshared = timed(build, Path(scratch, "unshared"))
    return [
        pair("tlcore book, from stored runs", "a new kernel for each notebook", whole, unshared, "Both start afresh."),
        pair("tlcore book, from stored runs", "one notebook at a time", whole, one_by_one, "Both start afresh."),
        pair("tlcore book, after an edit to one notebook", "the whole book", edited, whole, "It is dtlda/newsgroups."),
    ]
