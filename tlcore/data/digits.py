"""A small transfer task from data that ships with scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd

from tlcore.data.corpus import Corpus


def load_shifted_digits() -> Corpus:
    """The 8 × 8 digits dealt into four domains: plain, slanted, blurred and inked."""
    from scipy import ndimage
    from sklearn.datasets import load_digits

    digits = load_digits()
    shifts = {
        "plain": lambda image: image,
        "slanted": lambda image: ndimage.rotate(image, 15, reshape=False, order=1),
        "blurred": lambda image: ndimage.gaussian_filter(image, 0.8),
        "inked": lambda image: (image + ndimage.grey_dilation(image, size=(1, 2))) / 2,
    }
    domain = np.random.RandomState(0).permutation(np.resize(list(shifts), len(digits.images)))
    X = np.stack([shifts[name](image).ravel() for name, image in zip(domain, digits.images, strict=True)])
    return Corpus(X / 16, digits.target.astype(str), domain)


def load_marked_digits() -> Corpus:
    """Threes, fives and eights. In the domain "marked", a dot at the left edge gives the digit away by its height.

    In the domain "smudged", that edge holds random ink.
    """
    from sklearn.datasets import load_digits

    digits, rng, chosen = load_digits(), np.random.RandomState(0), [3, 5, 8]
    rows = rng.permutation(np.flatnonzero(np.isin(digits.target, chosen)))
    images, labels, is_marked = digits.images[rows] / 16, digits.target[rows], np.arange(len(rows)) % 2 == 0
    heights = np.arange(8) // 3 == np.searchsorted(chosen, labels)[:, None]
    images[:, :, 0] = np.where(is_marked[:, None], heights, rng.uniform(0.4, 1, heights.shape))
    return Corpus(images.reshape(len(rows), -1), labels.astype(str), np.where(is_marked, "marked", "smudged"))


def write_digit_tables(folder: Path) -> list[Path]:
    """Three of the domains as CSV files, for trying ``tlcore adapt``. The last makes a good target."""
    digits = load_shifted_digits()
    table = pd.DataFrame(digits.X).add_prefix("pixel ").assign(label=digits.label).rename_axis("id")
    files = [folder / f"{name}.csv" for name in ("plain", "blurred", "slanted")]
    for file in files:
        table[digits.domain == file.stem].to_csv(file)
    return files
