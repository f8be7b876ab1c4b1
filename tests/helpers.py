"""Small generated tasks and files."""

import numpy as np
from PIL import Image

from tlcore import TLDA
from tlcore.methods import estimator_class
from tlcore.methods.numerics.domains import Domains


def blobs(classes=3, features=8, rows=60, sources=1, shift=1.0, seed=0, noise=2.0):
    """X, y and sample_domain: Gaussian classes, with each domain moved by its own offset.

    By default the classes overlap, so that a fault in a method shows in its output.
    """
    rng = np.random.RandomState(seed)
    centres = 2 * rng.normal(size=(classes, features))
    domain = np.repeat([*range(sources), -1], rows)
    y = np.tile(np.resize(np.arange(classes), rows), sources + 1)
    offsets = shift * rng.normal(size=(sources + 1, features))
    return centres[y] + offsets[domain] + noise * rng.normal(size=(len(y), features)), y, domain


def counts(classes=2, features=300, rows=80, seed=0):
    """Sparse word counts whose topics drift between the domains."""
    rng = np.random.RandomState(seed)
    topics, drift = rng.dirichlet(np.full(features, 0.1), classes), rng.dirichlet(np.full(features, 0.1), 2)
    y, domain = np.resize(np.arange(classes), 2 * rows), np.repeat([0, -1], rows)
    return rng.poisson(40 * topics[y] + 15 * drift[domain]).astype(float), y, domain


def domains(X, y, domain):
    return Domains(X, np.where(domain < 0, -1, y), domain, int(y.max()) + 1)


def quick(name, **params):
    """The estimator, with few steps if it is a slow one."""
    model = estimator_class(name)()
    few = {"max_iter": 40} if hasattr(model, "device") else {}
    if isinstance(model, TLDA):
        few["tol"] = 0  # stop at max_iter without a warning
    seed = {"random_state": 0} if hasattr(model, "random_state") else {}
    return model.set_params(**few | seed | params)


def write_images(root, folders, count=4, suffix=".jpg", size=40):
    """Noisy stripes, whose colour and width follow the last folder's name."""
    rng = np.random.RandomState(0)
    labels = sorted({folder.split("/")[-1] for folder in folders})
    for folder in folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
        label = labels.index(folder.split("/")[-1])
        for number in range(count):
            pixels = rng.randint(0, 60, (size, size, 3))
            pixels[:: label + 2, :, label % 3] += 190
            Image.fromarray(pixels.astype(np.uint8)).save(root / folder / f"{number}{suffix}")
