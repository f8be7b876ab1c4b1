"""Read several labelled domains for a study, as ``tlcore adapt`` would read them."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tlcore.adapt.columns.pipeline import learn_pipeline, stacked
from tlcore.adapt.columns.space import Space
from tlcore.adapt.options import Columns
from tlcore.adapt.reading.arrays import labels_file
from tlcore.adapt.reading.domains import FILE_SUFFIXES, read_domains
from tlcore.adapt.reading.tables import format_of
from tlcore.data.cache import DataError
from tlcore.methods.numerics.tables import TableEncoder
from tlcore.report.comparison import OUTPUTS


def _is_domain(entry: Path) -> bool:
    if entry.is_dir():  # but not the output of an earlier comparison
        return not all((entry / name).exists() for name in OUTPUTS)
    return format_of(entry) in FILE_SUFFIXES and entry.stem.lower() not in {"readme", "license"}


def _domains_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise DataError(f"{folder} is one file. A study needs at least two domains: give several, or their folder.")
    entries = [entry for entry in sorted(folder.iterdir()) if not entry.name.startswith((".", "__", "~$"))]
    label_files = {labels_file(entry) for entry in entries if entry.suffix.lower() == ".npy"}
    entries = [entry for entry in entries if entry not in label_files]
    found = [entry for entry in entries if _is_domain(entry)]
    if skipped := [entry.name for entry in entries if entry not in found]:
        warnings.warn(f"{folder}: these are not taken for domains: {', '.join(skipped)}.", stacklevel=1)
    if len(found) < 2:
        raise DataError(f"A study needs at least two domains, each a file or a folder; {folder} holds {len(found)}.")
    return found


def read_labelled_domains(
    paths: Sequence[Path], columns: Columns | None, backbone: str, device: str
) -> dict[str, tuple[Any, np.ndarray]]:
    """Each domain's features and labels, under its file's name. One path is a folder that holds the domains."""
    paths = _domains_in(paths[0]) if len(paths) == 1 else paths
    names = [path.resolve().name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem for path in paths]
    if twins := [str(path) for path, name in zip(paths, names, strict=True) if names.count(name) > 1]:
        raise DataError(f"A domain is named after its file, so rename one of {' and '.join(twins)}.")
    columns = columns or Columns()
    domains = read_domains(paths, None, columns)
    _, parts = learn_pipeline(domains, len(domains), columns, backbone, device)
    everything = stacked(parts)
    # Any outside method may be among those compared, so the rows become one matrix of numbers.
    if everything.only is everything:
        X = Space(everything, images=False)(everything)
    else:
        X = (
            TableEncoder(everything.only)(everything.only)
            if isinstance(everything.only, pd.DataFrame)
            else everything.only
        )
    found, start = {}, 0
    for name, domain in zip(names, domains, strict=True):
        labels = np.array(domain.labels)
        rows = np.flatnonzero(labels != "")
        found[name], start = (X[start + rows], labels[rows]), start + len(labels)
        for note in domain.notes:
            warnings.warn(note, stacklevel=1)
    return found
