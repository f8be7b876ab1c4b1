"""Records of finished runs and of summaries of tasks, as append-only JSON Lines.

Runs are in ``<data>/<method>.<protocol>.jsonl``, and summaries in ``<data>/probes/<kind>.jsonl``. The format calls a
summary a ``probe``, and its kind an ``instrument``.
"""

import glob
import itertools
import json
import os
import platform
import subprocess
import warnings
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib import resources
from pathlib import Path
from typing import Any

from filelock import FileLock

from tlcore.data.cache import DataError, build_once, cache_folder, fingerprint, installed_version, sources_folder

#: Format 1 held only the parameters that a grid had named, and its checksum left out the time and the provenance.
FORMAT = 2
Record = dict[str, Any]
# Publishing continues in ``<method>.<protocol>.2.jsonl`` and so on after this many records, to keep files small.
_RECORDS_A_FILE = 2000
_REMEMBERED_FILES = 32
_CHECKSUM_DIGITS = _PROVENANCE_DIGITS = 6
_PACKAGES = ("tlcore", "numpy", "scipy", "scikit-learn", "torch", "timm", "pillow", "opencv-python-headless", "skada")


class DamagedRecordWarning(UserWarning):
    """A line of a store is not an intact record. It is never used."""


def published_folder() -> Path:
    """The records behind the published book. ``TLCORE_RESULTS`` names others."""
    return Path(os.environ.get("TLCORE_RESULTS") or sources_folder() / "results")


def own_folder() -> Path:
    """The records that the reader has computed."""
    return cache_folder() / "runs"


def stores() -> tuple["Store", "Store"]:
    """The published records, and the reader's own, which take precedence."""
    return Store(published_folder()), Store(own_folder())


@cache
def provenance(device: str = "cpu") -> dict[str, Any]:
    """The commit, package versions and hardware of this process."""
    root, commit, cpuinfo = Path(__file__).parents[2], None, Path("/proc/cpuinfo")
    if (root / ".git").exists():
        described = subprocess.run("git rev-parse --short HEAD", shell=True, cwd=root, capture_output=True, text=True)
        commit = described.stdout.strip() or None
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "commit": commit,
        "python": platform.python_version(),
        "packages": {name: version for name in _PACKAGES if (version := installed_version(name))},
        "processor": next(names, platform.processor()),
        "system": f"{platform.system()} {platform.machine()}",
        "device": device,
    }


def checksum(record: Record) -> str:
    if record["format"] == 1:
        return fingerprint([record["key"], record["run"], record["scores"]])[:_CHECKSUM_DIGITS]
    return fingerprint({name: value for name, value in record.items() if name != "sum"})[:_CHECKSUM_DIGITS]


@cache
def _format_1_defaults() -> dict[str, dict[str, Any]]:
    return json.loads(resources.files(__package__).joinpath("format_1_defaults.json").read_text())


def parameters(record: Record) -> dict[str, Any]:
    """All the parameters of a record's run. Format 1 left out those at the defaults of its day."""
    run = record["run"]
    defaults = _format_1_defaults().get(run["method"], {}) if record["format"] == 1 else {}
    return defaults | run.get("params", {})


def _line(record: Record) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"


def _parse(line: bytes, file: Path) -> Record | None:
    """The line's record, or None if it is torn or was altered."""
    try:
        record = json.loads(line)
        if record["format"] <= FORMAT:
            return record if record["sum"] == checksum(record) else None
    except (ValueError, KeyError, TypeError):
        return None
    raise DataError(f"{file} holds records of format {record['format']}: upgrade tlcore to read them.")


@lru_cache(_REMEMBERED_FILES)
def _parse_lines(content: bytes, file: Path) -> dict[int, Record | None]:
    """Each line's record, by its number. A notebook asks for the same files again and again."""
    return {number: _parse(line, file) for number, line in enumerate(content.splitlines(), 1) if line.strip()}


class Store:
    """A folder of records. Any number of processes may read and append at once.

    `damaged` maps each file read so far that holds damaged lines to their numbers.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.damaged: dict[Path, list[int]] = {}

    def file(self, subject: dict[str, Any]) -> Path:
        """Where a run or a summary with these fields is written."""
        if "instrument" in subject:
            return self.folder / subject["data"] / "probes" / f"{subject['instrument']}.jsonl"
        return self.folder / subject["data"] / f"{subject['method']}.{subject['protocol'].partition(':')[0]}.jsonl"

    def read(self, file: Path) -> dict[str, Record]:
        """The intact records of a file and of its continuations, by key. The latest wins."""
        parts = [file, *sorted(file.parent.glob(f"{glob.escape(file.stem)}.[0-9]*.jsonl"))]
        return {record["key"]: record for part in parts if part.exists() for record in self._intact(part)}

    def _intact(self, file: Path) -> list[Record]:
        parsed = _parse_lines(file.read_bytes(), file)
        if damaged := [number for number, record in parsed.items() if record is None]:
            self.damaged[file] = damaged
            warnings.warn(
                f"{file}: {len(damaged):,} damaged or edited records are not used, the first on line {damaged[0]}. "
                "Restore the file, or delete those lines.",
                DamagedRecordWarning,
                stacklevel=1,
            )
        return [record for record in parsed.values() if record is not None]

    def _files(self) -> list[Path]:
        return sorted([*self.folder.glob("*/*.jsonl"), *self.folder.glob("*/probes/*.jsonl")])

    def __iter__(self) -> Iterator[Record]:
        return iter(self.read_all(self._files()))

    def read_all(self, files: list[Path]) -> list[Record]:
        """The intact records of exactly these files, one a key."""
        return list({record["key"]: record for file in files for record in self._intact(file)}.values())

    def provenance(self, name: str) -> dict[str, Any]:
        file = self.folder / "provenance" / f"{name}.json"
        try:
            return json.loads(file.read_text())
        except (OSError, ValueError) as error:
            raise DataError(f"{file} is missing or damaged ({error}). Restore it, or recompute its runs.") from None

    def _keep_provenance(self, provenance: dict[str, Any]) -> str:
        name = fingerprint(provenance)[:_PROVENANCE_DIGITS]
        text = json.dumps(provenance, indent=2) + "\n"
        build_once(self.folder / "provenance" / f"{name}.json", lambda file: file.write_text(text))
        return name

    def add(self, key: str, subject: dict[str, Any], outcome: dict[str, Any]) -> Record:
        """Append the outcome of the run or the summary with the fields `subject`."""
        record = {
            "format": FORMAT,
            "key": key,
            "probe" if "instrument" in subject else "run": subject,
            "scores": outcome["scores"],
            "tolerances": outcome.get("tolerances", {}),
            "seconds": outcome["seconds"],
            "provenance": self._keep_provenance(outcome["provenance"]),
        }
        record = json.loads(_line(record))  # the checksum is of what a reader will see
        record["sum"] = checksum(record)
        file = self.file(subject)
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{file}.lock"), file.open("a+b") as stream:
            stream.seek(max(0, stream.tell() - 1))
            torn = stream.read(1) not in (b"", b"\n")  # by a writer that was killed
            stream.write((b"\n" if torn else b"") + _line(record).encode())
        return record

    def replace(self, keys: set[str], *stores: "Store") -> int:
        """Hold exactly the records with these `keys`, taking each from the last of `stores` that has it intact."""
        chosen = {record["key"]: (record, store) for store in stores for record in store if record["key"] in keys}
        if lost := keys - chosen.keys():
            raise DataError(f"{len(lost):,} of the records to publish are missing or damaged, so nothing was changed.")
        by_file: dict[Path, list[Record]] = {}
        for record, _ in chosen.values():
            by_file.setdefault(self.file(subject_of(record)), []).append(record)
        origins = {record["provenance"]: store for record, store in chosen.values()}
        provenances = [store.provenance(name) for name, store in origins.items()]

        kept = {self.folder / "provenance" / f"{self._keep_provenance(found)}.json" for found in provenances}
        for file, records in by_file.items():
            # By seed first, so that more seeds leave the earlier lines where they are.
            records.sort(key=lambda record: (subject_of(record).get("seed"), json.dumps(subject_of(record))))
            file.parent.mkdir(parents=True, exist_ok=True)
            for number, start in zip(itertools.count(1), range(0, len(records), _RECORDS_A_FILE)):
                part = file if number == 1 else file.with_suffix(f".{number}.jsonl")
                part.with_suffix(".new").write_text("".join(map(_line, records[start : start + _RECORDS_A_FILE])))
                kept.add(part.with_suffix(".new").replace(part))
        for file in {*self._files(), *self.folder.glob("provenance/*")} - kept:
            file.unlink()
        return len(chosen)


def subject_of(record: Record) -> dict[str, Any]:
    """The fields of the record's run or summary."""
    return record["run"] if "run" in record else record["probe"]


def stored(subjects: Iterable[dict[str, Any]]) -> dict[str, Record]:
    """The records, by key, of the files that would hold the runs or summaries with these fields."""
    places = {(s["data"], s["protocol"], s.get("method"), s.get("instrument")): s for s in subjects}.values()
    records: dict[str, Record] = {}
    for store in stores():
        for file in {store.file(subject) for subject in places}:
            records |= store.read(file)
    return records
