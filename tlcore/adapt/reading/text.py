"""Turn a file's bytes into text."""

import codecs
import gzip
import zlib
from pathlib import Path

from bs4 import UnicodeDammit

from tlcore.adapt.reading import base
from tlcore.data.cache import DataError

# Text in these encodings would also pass for UTF-8.
_LIKE_UTF_8 = ("utf-16", "utf-32", "utf-7", "iso2022")


def read_text(path: Path, encoding: str = "") -> tuple[str, str]:
    """The text of a file, which may be gzipped, and a note that names its encoding if that is not UTF-8."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            content = stream.read(base.MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"Cannot read {path} as gzip: {error}") from None
    base.within_limits(path, len(content))
    if not content:
        return "", ""
    given = codecs.lookup(encoding).name if encoding else ""
    tried = [given] if given.startswith(_LIKE_UTF_8) else ["utf-8", given or "windows-1252"]
    decoded = UnicodeDammit(content, user_encodings=tried)
    text, used = decoded.unicode_markup, codecs.lookup(decoded.original_encoding or "utf-8").name
    if text is None or "\0" in text or (given and used != given and not used.startswith("utf")):
        raise DataError(f"{path} is not text in {encoding or 'UTF-8'}. Name its encoding with --encoding.")
    if used == "utf-8":
        return text, ""
    doubt = "" if given or used.startswith("utf") else ", which is a guess. If letters look wrong, set --encoding"
    return text, f"read as {decoded.original_encoding}{doubt}."
