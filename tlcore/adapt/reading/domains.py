"""Read the user's own domains, each a folder, a table, a file of arrays or one image."""

from collections.abc import Sequence
from pathlib import Path

from tlcore.adapt.options import Columns, column_key
from tlcore.adapt.reading.arrays import ARRAY_SUFFIXES, read_arrays
from tlcore.adapt.reading.base import Expected, UserDomain
from tlcore.adapt.reading.folders import is_image, read_folder
from tlcore.adapt.reading.labels import check_labels, clear_missing_labels, label_key, unify_labels
from tlcore.adapt.reading.tables import TABLE_SUFFIXES, format_of, read_table
from tlcore.data.cache import DataError

FILE_SUFFIXES = (*TABLE_SUFFIXES, *ARRAY_SUFFIXES)


def read_domain(path: Path, options: Columns, *, labelled: bool, expected: Expected | None = None) -> UserDomain:
    """The domain at `path`. A `labelled` one must have labels."""
    arguments = (path, options, labelled, expected or Expected())
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    if path.is_dir():
        domain = read_folder(*arguments)
    elif is_image(path):
        domain = UserDomain(path, "images", [path], [path.name], [""])
    elif path.suffix.lower() in ARRAY_SUFFIXES:
        domain = read_arrays(*arguments)
    elif format_of(path) in TABLE_SUFFIXES:
        domain = read_table(*arguments)
    else:
        raise DataError(f"Cannot read {path}: give a folder, an image, or a file ending in {', '.join(FILE_SUFFIXES)}.")
    if not domain.ids:
        raise DataError(f"{path} has no rows.")
    return domain


def read_domains(sources: Sequence[Path], target: Path | None, options: Columns) -> list[UserDomain]:
    """The sources and then any target, with their labels spelt one way."""
    domains = [first := read_domain(sources[0], options, labelled=True)]
    columns = frozenset(map(column_key, first.values) if first.kind == "columns" else ())
    width = first.values.shape[1] if first.kind == "arrays" else None
    domains += [
        read_domain(path, options, labelled=True, expected=Expected(columns, width=width)) for path in sources[1:]
    ]
    for source in domains:
        clear_missing_labels(source, options)
    check_labels(domains)
    if target is not None:
        classes = frozenset(label_key(label) for source in domains for label in set(source.labels))
        domains.append(read_domain(target, options, labelled=False, expected=Expected(columns, classes, width)))
        clear_missing_labels(domains[-1], options, classes)
    unify_labels(domains)
    return domains
