"""Records of finished runs, as append-only JSON Lines: ``<data>/<method>.<protocol>.jsonl``."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock

from tlcore.data.cache import build_once, cache_folder, fingerprint, sources_folder
from tlcore.study.grid import Run

FORMAT = 1
Record = dict[str, Any]


def published_folder() -> Path:
    """The records behind the published book. ``TLCORE_RESULTS`` names others."""
    return Path(os.environ.get("TLCORE_RESULTS") or sources_folder() / "results")


def own_folder() -> Path:
    """The records that the reader has computed."""
    return cache_folder() / "runs"


def checksum(record: Record) -> str:
    return fingerprint([record["key"], record["run"], record["scores"]])[:6]


def _line(record: Record) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"


class Store:
    """A folder of records. Any number of processes may read and append at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def file(self, run: Run) -> Path:
        return self.folder / run.data / f"{run.method}.{run.protocol.partition(':')[0]}.jsonl"

    def read(self, file: Path) -> dict[str, Record]:
        """A file's records by key; the latest wins. A line torn by a kill is passed over."""
        records = {}
        for line in file.read_bytes().splitlines() if file.exists() else ():
            try:
                record = json.loads(line)
            except ValueError:
                continue
            if record["format"] > FORMAT:
                raise ValueError(f"{file} holds records of format {record['format']}: upgrade tlcore to read them.")
            records[record["key"]] = record
        return records

    def __iter__(self) -> Iterator[Record]:
        for file in sorted(self.folder.glob("*/*.jsonl")):
            yield from self.read(file).values()

    def provenance(self, name: str) -> dict[str, Any]:
        return json.loads((self.folder / "provenance" / f"{name}.json").read_text())

    def _keep_provenance(self, provenance: dict[str, Any]) -> str:
        name = fingerprint(provenance)[:6]
        text = json.dumps(provenance, indent=2) + "\n"
        build_once(self.folder / "provenance" / f"{name}.json", lambda file: file.write_text(text))
        return name

    def add(self, key: str, run: Run, outcome: dict[str, Any]) -> Record:
        """Append the outcome of a run."""
        fields = {name: value for name, value in asdict(run).items() if value not in ("", {})}
        record = {"format": FORMAT, "key": key, "run": fields, **outcome}
        record |= {"provenance": self._keep_provenance(outcome["provenance"]), "sum": checksum(record)}
        file = self.file(run)
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{file}.lock"), file.open("a+b") as stream:
            stream.seek(max(0, stream.tell() - 1))
            torn = stream.read(1) not in (b"", b"\n")
            stream.write(b"\n" * torn + _line(record).encode())
        return record

    def replace(self, keys: set[str], *stores: "Store") -> int:
        """Hold exactly the records with these `keys`, sorted, taking each from the last of `stores` that has it."""
        chosen = {r["key"]: (r, store) for store in stores for r in store if r["key"] in keys}
        lines: dict[Path, list[str]] = {}
        kept = set()
        for record, store in sorted(chosen.values(), key=lambda pair: json.dumps(pair[0]["run"])):
            lines.setdefault(self.file(Run(**record["run"])), []).append(_line(record))
            if record["provenance"] not in kept:
                kept.add(self._keep_provenance(store.provenance(record["provenance"])))
        for file, content in lines.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.with_suffix(".new").write_text("".join(content))
            file.with_suffix(".new").replace(file)
        unused = [f for f in self.folder.glob("provenance/*") if f.suffix == ".lock" or f.stem not in kept]
        for file in [*unused, *(set(self.folder.glob("*/*.jsonl")) - lines.keys())]:
            file.unlink()
        return len(chosen)
