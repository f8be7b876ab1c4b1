"""The work that can run on a GPU, beside the same work on the processor. It needs no data set and no download."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch
from PIL import Image
from sklearn.preprocessing import normalize

import tlcore
from benchmarks import inputs
from benchmarks.meter import Cost, pair, timed
from tlcore.data.features import compute_features

_ROWS, _IMAGES = 4000, 512
_OTHER_SIDE = "the processor"


def _words(classes: int) -> inputs.Input:
    """Counts of 20,000 words, of which each text holds about 150, with a drift between the domains."""
    rng, (_, y, domain) = np.random.RandomState(0), inputs.dense(_ROWS)
    topics, drift = rng.dirichlet(np.full(20_000, 0.1), classes), rng.dirichlet(np.full(20_000, 0.1), 3)
    y %= classes
    return sp.csr_array(rng.poisson(10 * topics[y] + 140 * drift[domain]), dtype=np.float32), y, domain


def _fit(name: str, kind: str, task: inputs.Input) -> Cost:
    X, y, domain = task
    costs, accuracies = [], []
    for device in ("cuda", "cpu"):
        model = getattr(tlcore, name)(device=device, random_state=0)
        type(model)(device=device, max_iter=3).fit(*task)  # warms up
        costs.append(timed(model.fit, *task))
        accuracies.append(100 * model.score(X[domain < 0], y[domain < 0]))
    return pair(f"{name} on {kind}", _OTHER_SIDE, *costs, "Accuracy is {:.1f} against {:.1f}.".format(*accuracies))


def _features(backbone: str, paths: list[Path]) -> Cost:
    costs, rows = [], {"cuda": [], "cpu": []}
    for device, found in rows.items():
        list(compute_features(paths[:64], f"random:{backbone}", device))  # warms up
        costs.append(timed(found.extend, compute_features(paths, f"random:{backbone}", device)))
    cosine = (normalize(rows["cuda"]) * normalize(rows["cpu"])).sum(axis=1).min()
    check = f"The weights are untrained. The least cosine between the two sides' features is {cosine:.6f}."
    return pair(f"{backbone} features of {len(paths)} JPEG files", _OTHER_SIDE, *costs, check)


def measure() -> Cost:
    warnings.simplefilter("ignore")
    wide = inputs.dense(_ROWS, 2048)
    rows = [_fit(name, "2,048 dense features", wide) for name in ("SourceOnly", "DAN", "MultiDTNN", "TLDA")]
    rows += [_fit("DAN", "words", _words(4)), *(_fit("TLDA", f"words of {n} classes", _words(n)) for n in (2, 4))]
    with tempfile.TemporaryDirectory() as scratch:
        paths, rng = [Path(scratch, f"{number}.jpg") for number in range(_IMAGES)], np.random.RandomState(0)
        for path in paths:
            Image.fromarray(rng.randint(256, size=(20, 20, 3), dtype=np.uint8)).resize((640, 480)).save(path)
        rows += [_features(backbone, paths) for backbone in ("mobilenet", "resnet50", "dinov2")]
    return {"gpu": torch.cuda.get_device_name(), "threads": torch.get_num_threads(), "rows": rows}
