"""Run the benchmarks, and write the report that the book's performance page shows."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import book, gpu, growth, interfaces, peers, ratios, rebuild
from tlcore.study.records import provenance, published_folder

USUAL_PARTS = {"peers": peers, "ratios": ratios, "growth": growth, "interfaces": interfaces, "book": book}
# The rebuild takes hours, and few machines have a GPU, so these are measured only when they are named.
PARTS = USUAL_PARTS | {"rebuild": rebuild, "gpu": gpu}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Measure only these of: {', '.join(PARTS)}.")] = None,
    out: Path | None = None,
) -> None:
    if unknown := set(parts or ()) - PARTS.keys():
        raise typer.BadParameter(f"There is no part {min(unknown)!r}.")
    file = out or published_folder() / "benchmarks.json"
    report = json.loads(file.read_text()) if file.exists() else {}
    for name in parts or USUAL_PARTS:
        machine = provenance() | {"cores": len(os.sched_getaffinity(0))}
        report[name] = {"machine": machine, "measured": PARTS[name].measure()}
        print(json.dumps(report[name], indent=1), flush=True)
        file.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    typer.run(main)
