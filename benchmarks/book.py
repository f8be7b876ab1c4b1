"""Builds of the book from stored runs: afresh, and after an edit."""

import os
import tempfile
from pathlib import Path

from benchmarks.meter import Cost, command, pair
from tlcore.data.cache import sources_folder


def measure() -> list[Cost]:
    """The whole book from stored runs, as `ratios` gives its rows."""
    with tempfile.TemporaryDirectory() as scratch:
        one_by_one = command("book", "--out", Path(scratch, "serial"), "--jobs", 1)
        whole = command("book", "--out", scratch)
        os.utime(sources_folder() / "notebooks/dtlda/newsgroups.ipynb")  # a build goes by the time of change
        edited = command("book", "--out", scratch)
    return [
        pair("tlcore book, from stored runs", "one notebook at a time", whole, one_by_one, "Both start afresh."),
        pair("tlcore book, after an edit to one notebook", "the whole book", edited, whole, "It is dtlda/newsgroups."),
    ]
