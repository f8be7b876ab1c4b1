"""Loaders of the image data sets. Each takes a folder or an archive, or finds or downloads its own."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from tlcore.data import sift
from tlcore.data.cache import DataError, build_once, cache_folder, fingerprint, read_cached
from tlcore.data.catalog import IMAGENET_VEHICLES, OFFICE_CALTECH_CLASSES, TINY_VEHICLES
from tlcore.data.corpus import Corpus
from tlcore.data.fetch import fetch

Source = str | Path | None


def _corpus(files: dict[str, Path]) -> Corpus:
    domain, label, _ = np.array([name.split("/") for name in files]).T
    return Corpus(np.array(list(files.values())), label, domain)


def load_images(name: str, path: Source = None) -> Corpus:
    """The image paths of ``office31``, ``office-home`` or ``pacs`` (60 images a class and domain)."""
    return _corpus(fetch(name, path).files)


def load_office_caltech(office: Source = None, caltech: Source = None) -> Corpus:
    """The image paths of Office-Caltech-10: Caltech's, and Office-31's for the ten shared classes."""
    files = fetch("office31", office).files | {
        f"caltech/{name}": path for name, path in fetch("caltech10", caltech).files.items()
    }
    return _corpus({n: path for n, path in files.items() if n.split("/")[1] in OFFICE_CALTECH_CLASSES})


def load_vehicles(name: str = "tiny-imagenet-200", path: Source = None) -> Corpus:
    """Six vehicle classes of ``tiny-imagenet-200`` or ``imagenet``, as counts of 1,000 SIFT words."""
    copy = fetch(name, path)
    file = build_once(
        cache_folder() / "features" / f"sift-{fingerprint([copy.identity, sift.RECIPES[name]])}.npz",
        lambda file: sp.save_npz(file, sift.bag_of_words(list(copy.files.values()))),
    )
    label = np.array([(TINY_VEHICLES | IMAGENET_VEHICLES)[name.split("/")[0]] for name in copy.files])
    return Corpus(sp.csr_array(read_cached(file, sp.load_npz)), label, np.full(len(label), name))


def load_surf(path: Source = None) -> Corpus:
    """Office-Caltech's 800 SURF bins as the literature uses them: row shares, z-scored in each domain."""
    from scipy.io import loadmat
    from sklearn.preprocessing import normalize, scale

    parts = {domain: loadmat(file) for domain, file in fetch("office-caltech-surf", path).files.items()}
    return Corpus(
        np.vstack([scale(normalize(part["fts"].astype(float), "l1")) for part in parts.values()]),
        np.concatenate([part["labels"].ravel() for part in parts.values()]).astype(str),
        np.repeat(list(parts), [len(part["fts"]) for part in parts.values()]),
    )


def load_pixel_pair(name: str, domains: tuple[str, str], path: Source = None) -> Corpus:
    """The grey pixels of ``usps-mnist`` (digits, 16 × 16) or ``coil`` (objects, 32 × 32), in two named domains."""
    from pymatreader import read_mat

    (file,) = fetch(name, path).files.values()
    arrays = read_mat(file)  # one column an image
    return Corpus(
        np.vstack([arrays["Xs"].T, arrays["Xt"].T]).astype(np.float32),
        np.concatenate([arrays["Ys"], arrays["Yt"]]).astype(int).astype(str),
        np.repeat(domains, [len(arrays["Ys"]), len(arrays["Yt"])]),
    )


def load_solar() -> Corpus:
    """The image paths of solar cells that are more likely defective or not. The domains are two kinds of silicon."""
    package = find_spec("elpv_dataset")
    if package is None or package.origin is None:
        raise DataError("The solar cells come with elpv-dataset: install tlcore with its 'suite' extra.")
    folder = Path(package.origin).with_name("data")
    file, chance, silicon = np.loadtxt(folder / "labels.csv", dtype=str).T
    label = np.where(chance.astype(float) > 1 / 2, "defective", "working")
    return Corpus(np.array([folder / name for name in file]), label, silicon)
