"""A folder of images or of text files as a domain, with a subfolder for each class."""

from pathlib import Path

import pandas as pd

from tlcore.adapt.options import Columns
from tlcore.adapt.reading.base import Expected, UserDomain, within_limits
from tlcore.adapt.reading.labels import label_key
from tlcore.adapt.reading.text import read_text
from tlcore.data.archives import walk
from tlcore.data.cache import DataError
from tlcore.data.images import SUFFIXES

_TEXT_SUFFIXES = ("", "txt", "text", "md", "rst", "eml", "html", "htm")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


def is_image(file: Path) -> bool:
    return file.suffix.lower().removeprefix(".") in SUFFIXES


def _labels(path: Path, files: list[Path], labelled: bool, expected: Expected) -> list[str]:
    """Each file's class: its top folder, below any levels that wrap every class."""
    whole = [file.relative_to(path).parts[:-1] for file in files]
    folders = whole
    while len({parts[0] for parts in folders if parts}) == 1 and any(len(parts) > 1 for parts in folders):
        folders = [parts[1:] for parts in folders]
    if not labelled:  # the sources' classes show which level is meant
        known = ([part for part in parts if label_key(part) in expected.classes] for parts in whole)
        return [(named or parts or [""])[0] for named, parts in zip(known, folders, strict=True)]
    if not any(folders):
        raise DataError(f"{path} has no subfolders. A source needs one for each class.")
    deep = next((parts for parts in folders if len(parts) > 1), None)
    if deep and {parts[0].lower() for parts in folders if parts} <= _SPLITS:
        raise DataError(
            f"{path} has folders within folders, such as {'/'.join(deep)}, and the outer ones are not classes. "
            "Give each as a source of its own."
        )
    return [parts[0] if parts else "" for parts in folders]


def read_folder(path: Path, options: Columns, labelled: bool, expected: Expected) -> UserDomain:
    every: list[Path] = []
    for file in walk(path):
        every.append(file)
        within_limits(path, rows=len(every))
    images = list(filter(is_image, every))
    texts = [file for file in every if file.suffix.lower().lstrip(".0123456789") in _TEXT_SUFFIXES]
    # A text named like an image is its caption.
    image_names = {name for image in images for name in (image.stem, image.name)}
    holds_images = len(images) >= sum(file.stem not in image_names for file in texts)
    files = images if holds_images else texts
    if not files:
        raise DataError(f"{path} holds no images and no text files.")
    ids = [file.relative_to(path).as_posix() for file in files]
    domain = UserDomain(path, "images", files, ids, _labels(path, files, labelled, expected))
    if skipped := sorted(set(every) - set(files)):
        what = "images" if holds_images else "texts"
        domain.note(f"passed over {len(skipped):,} files that are not {what}, such as {skipped[0].name}.")
    if not holds_images:
        within_limits(path, sum(file.stat().st_size for file in files))
        contents, notes = zip(*(read_text(file, options.encoding) for file in files), strict=True)
        for note in sorted(set(notes) - {""}):
            domain.note(f"{notes.count(note):,} files, such as {ids[notes.index(note)]}, were {note}")
        domain.kind, domain.values = "columns", pd.DataFrame({options.text or "text": contents}, index=ids)
    return domain
