"""What the notebooks of one build have used, computed and shown. Outside a build, nothing is kept.

Notebooks run side by side, so each has a folder of its own in ``<stage>/tally``, with one file for each kind of entry:
the keys of runs that were ``used`` or ``computed``, the exhibits ``shown``, and in a dry run what is ``missing``.
"""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock


@dataclass(frozen=True)
class Tally:
    """The entries of one `notebook`, or of all. It observes that notebook's studies."""

    stage: Path
    notebook: str = ""
    is_planning: bool = False

    @property
    def folder(self) -> Path:
        return self.stage / "tally" / self.notebook

    def of(self, notebook: str = "") -> "Tally":
        """The tally of another notebook of this build, or of all."""
        return Tally(self.stage, notebook)

    def note(self, kind: str, entry: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / f"{kind}.jsonl").open("a") as stream:
            print(json.dumps(entry), file=stream)

    def entries(self, kind: str) -> list[Any]:
        files = sorted(self.folder.rglob(f"{kind}.jsonl"))
        # What follows the last line end is still being written.
        return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]

    def keys(self, kind: str) -> set[str]:
        """The keys of the runs ``used`` or ``computed`` so far."""
        return {key for entry in self.entries(kind) for key in entry}

    def computed(self) -> set[str]:
        return self.of().keys("computed")

    def turn_to_compute(self) -> AbstractContextManager:
        """Wait until no other notebook computes. One at a time has all the cores, and no run is computed twice."""
        return FileLock(self.stage / "compute.lock")


def begin(stage: str, notebook: str, is_planning: bool) -> None:
    """Keep a notebook's tally in this process. The build calls it in the kernel, before the first cell."""
    from tlcore.study.study import Study

    Study.observer = Tally(Path(stage), notebook, is_planning)


def current() -> Tally | None:
    """The running notebook's tally, or None outside a build."""
    from tlcore.study.study import Study

    return Study.observer if isinstance(Study.observer, Tally) else None
