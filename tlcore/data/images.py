"""Read images as people have them: any colour mode, rotated by EXIF, with or without transparency."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tlcore.data.cache import DataError


def read_image(path: Path) -> Image.Image:
    """The upright RGB image, with transparent parts on white."""
    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise DataError(f"Cannot read the image {path}: {error}") from error
    if image.mode.startswith("I;16"):  # a plain conversion would clip 16-bit grey to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def read_pixels(path: Path, size: int) -> np.ndarray:
    """The image squeezed to a square of 8/7 `size` and cropped to its centre: bytes, 3 × size × size."""
    side = size * 8 // 7
    margin = (side - size) // 2
    square = np.asarray(read_image(path).resize((side, side), Image.Resampling.BILINEAR))
    return square[margin : margin + size, margin : margin + size].transpose(2, 0, 1)
