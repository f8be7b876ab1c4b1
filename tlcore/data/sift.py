"""Images as bags of dense-SIFT words."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from tqdm import tqdm

from tlcore.data.images import read_image

#: What this module does to each data set. It is part of the key of cached features and of runs.
RECIPES = {"tiny-imagenet-200": "dense SIFT, 1000 words, seed 0", "imagenet": "shrunk, dense SIFT, 1000 words, seed 0"}
# In pixels: the spacing of the grid, which is a quarter of a patch, and the longest side that an image is read at.
_STEP, _LONGEST_SIDE = 4, 320
_STEPS_ACROSS = 32
_CODEBOOK_SAMPLE = 100_000
_LLOYD_ROUNDS = 15
# So many descriptors meet the codebook at a time, so that their distances stay in the cache.
_BLOCK = 512


def dense_sift(path: Path) -> np.ndarray:
    """Upright 128-byte descriptors of 16-pixel patches, on a regular grid.

    A large image is first shrunk, so that about 32 steps of the grid span its shorter side. Patches then cover the same
    share of every such image, and each costs the same.
    """
    import cv2

    image = read_image(path).convert("L")
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    factor = _STEP / max(_STEP, min(image.size) // _STEPS_ACROSS)
    grey = np.asarray(image.resize([max(4 * _STEP, round(side * factor)) for side in image.size]))
    rows, columns = (range(2 * _STEP, side - 2 * _STEP + 1, _STEP) for side in grey.shape)
    # OpenCV's descriptor spans six times the keypoint's size.
    points = [cv2.KeyPoint(x, y, 4 * _STEP / 6, 0) for y in rows for x in columns]
    return np.asarray(cv2.SIFT.create().compute(grey, points)[1], dtype=np.uint8)


def multiplies_bytes() -> bool:
    """Whether the processor has instructions for products of bytes, and this version of torch says so."""
    import torch

    return hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_vnni"))


def _nearest(descriptors: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """Each descriptor's nearest centre. Both are moved by −128 into signed bytes, which changes no distance.

    The products are exact either way, but bytes multiply several times as fast as floats.
    """
    import torch

    rows, centres = ((part.astype(np.int16) - 128).astype(np.int8) for part in (descriptors, codebook))
    offset, blocks = (centres.astype(np.int32) ** 2).sum(axis=1, dtype=np.int32), range(0, len(rows), _BLOCK)
    if multiplies_bytes():
        as_tensor, columns = torch.from_numpy(rows), torch.from_numpy(centres.T.copy())
        products = (torch._int_mm(as_tensor[start : start + _BLOCK], columns).numpy() for start in blocks)
    else:
        offset, as_floats = offset.astype(np.float32), centres.T.astype(np.float32)
        products = (rows[start : start + _BLOCK].astype(np.float32) @ as_floats for start in blocks)
    return np.concatenate([(offset - 2 * block).argmin(axis=1) for block in products])


def bag_of_words(paths: Sequence[Path], n_words: int = 1000, seed: int = 0) -> sp.csr_array:
    """Word counts, one row an image, over a k-means codebook learnt from the images without labels.

    The centres are rounded to integers. Every distance is then exact in single precision, and the
    codebook does not depend on the BLAS or the number of threads, as scikit-learn's would.
    """
    described = [dense_sift(path) for path in tqdm(paths, desc="SIFT", unit="image", delay=2)]
    descriptors = np.concatenate(described)
    sample = descriptors[np.random.RandomState(seed).permutation(len(descriptors))[:_CODEBOOK_SAMPLE]]
    codebook = sample[:n_words].astype(np.float32)
    for _ in range(_LLOYD_ROUNDS):
        members = _count(_nearest(sample, codebook), np.arange(len(sample)), (len(codebook), len(sample)))
        sizes = members.sum(axis=1)[:, None]
        codebook = np.where(sizes > 0, np.rint(members @ sample / np.maximum(sizes, 1)), codebook)
    image = np.repeat(np.arange(len(paths)), [len(rows) for rows in described])
    return _count(image, _nearest(descriptors, codebook), (len(paths), n_words))


def _count(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    return sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
