"""Run every benchmark, and write the report that the book's performance page shows."""

import json
import os
from pathlib import Path

import typer

from benchmarks import book, growth, interfaces, peers, ratios
from tlcore.study.execute import provenance
from tlcore.study.store import published_folder


def main(out: Path | None = None) -> None:
    report: dict = {
        "command": "python -m benchmarks",
        "machine": provenance() | {"cores": len(os.sched_getaffinity(0))},
    }
    parts = {"peers": peers, "ratios": ratios, "growth": growth, "interfaces": interfaces, "book": book}
    for name, part in parts.items():
        report[name] = part.measure()
        print(json.dumps(report[name], indent=1), flush=True)
    (out or published_folder() / "benchmarks.json").write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    typer.run(main)
