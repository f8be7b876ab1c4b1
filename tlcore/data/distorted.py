"""The development set on which the deep methods' settings are chosen. It shares no image with the paper's tables."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from tlcore.data.cache import build_once, cache_folder, fingerprint
from tlcore.data.catalog import TINY_VEHICLES
from tlcore.data.corpus import Corpus
from tlcore.data.fetch import fetch
from tlcore.data.images import read_image

_SIDE = 64  # Tiny ImageNet's
_BRIGHTEST_DIGIT_PIXEL = 16

#: Each domain, and what it does to an image.
DISTORTIONS = {
    "plain": lambda image: image,
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(1)),
    "slanted": lambda image: ImageOps.grayscale(image).rotate(12, Image.Resampling.BILINEAR).convert("RGB"),
    "inked": lambda image: ImageOps.posterize(image, 2),
}


def load_distorted() -> Corpus:
    """The paths of images in sixteen classes, six of vehicles and ten of digits, dealt into four distorted domains."""
    from sklearn.datasets import load_digits

    vehicles, digits = fetch("tiny-imagenet-200"), load_digits()
    label = np.array([*(TINY_VEHICLES[name.split("/")[0]] for name in vehicles.files), *digits.target.astype(str)])
    domain = np.random.RandomState(0).permutation(np.resize(list(DISTORTIONS), len(label)))

    def write(folder: Path) -> None:
        folder.mkdir()
        greys = (digits.images * 255 / _BRIGHTEST_DIGIT_PIXEL).astype(np.uint8)
        drawn = [Image.fromarray(grey).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC) for grey in greys]
        for number, image in enumerate([*map(read_image, vehicles.files.values()), *drawn]):
            DISTORTIONS[domain[number]](image.convert("RGB")).save(folder / f"{number}.png")

    folder = build_once(cache_folder() / "features" / f"distorted-{fingerprint(vehicles.identity)}", write)
    return Corpus(np.array([folder / f"{number}.png" for number in range(len(label))]), label, domain)
