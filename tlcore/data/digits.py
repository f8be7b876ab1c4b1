"""A small transfer task from data that ships with scikit-learn."""

import numpy as np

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
