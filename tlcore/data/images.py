"""Read images as people have them: any colour mode or depth, rotated by EXIF, with or without transparency."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tlcore.data.cache import DataError

_HEIF, _ANY_DEPTH = ("heic", "heif"), ("tif", "tiff", "pgm", "ppm", "pnm")
SUFFIXES = ("jpg", "jpeg", "jpe", "jfif", "png", "bmp", "gif", "webp", "avif", "jp2", "pbm", *_HEIF, *_ANY_DEPTH)
# A PNG file's header holds the bits of a channel at this offset.
_PNG_DEPTH = 24
# A deep image that uses less than this share of its nominal range is stretched to the range that it does use.
_FAINT = 1 / 8


def _suffix(path: Path) -> str:
    return Path(path).suffix.lower().removeprefix(".")


def may_be_deep(path: Path) -> bool:
    """Whether the file may hold more than a byte a channel."""
    if _suffix(path) != "png":
        return _suffix(path) in _ANY_DEPTH
    with Path(path).open("rb") as stream:
        return stream.read(_PNG_DEPTH + 1)[_PNG_DEPTH:] == bytes([16])


def _deep_image(path: Path) -> Image.Image | None:
    """An image of 10 to 32 bits or of floats, brought to bytes. None for any other.

    Files seldom say how many of their bits they use, so white is the first power of two above the brightest pixel.
    """
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    content = np.fromfile(path, np.uint8)
    pixels = cv2.imdecode(content, cv2.IMREAD_UNCHANGED) if content.size else None
    if pixels is None or pixels.dtype == np.uint8:
        return None
    step = int(pixels.dtype.kind != "f")  # whole numbers of 8 bits end at 255, but floats at 1
    pixels = pixels.astype(np.float32) if pixels.ndim == 2 else pixels[:, :, 2::-1].astype(np.float32)  # from BGR
    finite = pixels[np.isfinite(pixels)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    white = 2 ** np.ceil(np.log2(high + step)) if high > 0 else 1
    if low >= 0 and not 0 < high - low < _FAINT * white:
        low, high = 0, white
    scaled = np.nan_to_num((pixels - low) / (high - low or 1), posinf=1, neginf=0)
    return Image.fromarray(np.minimum(256 * scaled, 255).astype(np.uint8))


def read_image(path: Path) -> Image.Image:
    """The upright RGB image, with transparent parts on white."""
    if _suffix(path) in _HEIF:
        import pi_heif

        pi_heif.register_heif_opener()
    try:
        if not (may_be_deep(path) and (image := _deep_image(path))):
            with Image.open(path) as stored:
                image = ImageOps.exif_transpose(stored)
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise DataError(f"Cannot read the image {path}: {error}") from error
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def read_pixels(path: Path, size: int) -> np.ndarray:
    """The image squeezed to a square of 8/7 `size` and cropped to its centre: bytes, 3 × size × size."""
    side = size * 8 // 7
    margin = (side - size) // 2
    square = np.asarray(read_image(path).resize((side, side), Image.Resampling.BILINEAR))
    return square[margin : margin + size, margin : margin + size].transpose(2, 0, 1)
