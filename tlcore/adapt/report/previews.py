"""A row as the report shows it: a thumbnail, an excerpt, or its first cells."""

import base64
import io
import textwrap
from typing import NamedTuple

from tlcore.adapt.columns.schema import Schema
from tlcore.adapt.columns.simple import Text, Vector
from tlcore.adapt.reading.base import UserDomain, find, spelt
from tlcore.data.images import read_image

_THUMBNAIL_PIXELS = 160
_EXCERPT_CHARACTERS = 240
_CELLS_SHOWN, _CELL_CHARACTERS = 8, 40


class Preview(NamedTuple):
    """`image` is a JPEG in base 64, and `cells` are pairs of a column's name and its value."""

    id: str
    image: str = ""
    excerpt: str = ""
    cells: tuple[tuple[str, str], ...] = ()


def _shortened(text: str, length: int) -> str:
    text = " ".join(text[: 4 * length].split())
    return text if len(text) <= length else (textwrap.wrap(text, length) or [""])[0] + " …"


def preview(domain: UserDomain, row: int, schema: Schema | None) -> Preview:
    if domain.kind == "images":
        image, stream = read_image(domain.values[row]), io.BytesIO()
        image.thumbnail((_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS))
        image.save(stream, "JPEG", quality=70)
        return Preview(domain.ids[row], image=base64.b64encode(stream.getvalue()).decode())
    if schema is None:
        return Preview(domain.ids[row])
    features = [feature for feature in schema.features.values() if not isinstance(feature, Vector)]
    texts = [feature.name for feature in features if isinstance(feature, Text)]
    others = [feature.name for feature in features if not isinstance(feature, Text)][:_CELLS_SHOWN]

    def cell(name: str) -> str:
        own = name if name in domain.values else find(list(domain.values), [name])
        return spelt(domain.values[own].iloc[row : row + 1])[0]

    excerpt = _shortened(" ".join(map(cell, texts)), _EXCERPT_CHARACTERS) or ("(no text)" if texts else "")
    cells = tuple((name, _shortened(cell(name), _CELL_CHARACTERS) or "–") for name in others)
    return Preview(domain.ids[row], excerpt=excerpt, cells=cells)
