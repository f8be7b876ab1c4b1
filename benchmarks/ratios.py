"""Work that could be far dearer than its nearest neighbour, timed beside that neighbour."""

import time
import warnings
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import tlcore
from benchmarks import autoencoder, inputs
from benchmarks.meter import Cost, apart, meter, pair, timed
from tlcore.data import sift
from tlcore.data.images import read_image
from tlcore.data.vision import load_images
from tlcore.methods.autoencoders.autoencoder import Autoencoder
from tlcore.methods.numerics import search
from tlcore.methods.numerics.domains import split_domains
from tlcore.methods.numerics.folds import folds
from tlcore.methods.shallow import artl
from tlcore.methods.shallow.baselines import Forest
from tlcore.study.benchmarks import benchmark

_POSTS, _MANY_POSTS = 4000, 12_000
_DEEP_STEPS = 300
_IMAGES = 300


def _fit(model: Any, task: inputs.Input) -> Cost:
    with meter() as cost:
        model.fit(*task)
    return cost


def _tlda_step() -> list[Cost]:
    warnings.simplefilter("ignore")
    tlcore.TLDA(max_iter=2).fit(*inputs.dense(100))  # imports
    steps = {}
    for classes in (2, 4):
        model, task = tlcore.TLDA(random_state=0), inputs.text(_POSTS, classes)
        steps[classes] = {"seconds": _fit(model, task)["seconds"] / model.n_iter_}
    X, y, domain = task
    data, _ = split_domains(model.scaler_(X), y, domain, None)
    factors = (1 / len(y), model.alpha, model.beta, model.gamma)
    point = torch.cat([torch.from_numpy(weights).flatten() for weights in model.weights_.values()])
    exact = Autoencoder(data, model.n_components, factors, torch.device("cpu"))(point)[0]
    error = abs(model.history_[-1]["objective"] / exact - 1)
    check = f"A whole fit over its steps, on {X.shape[0]:,} × {X.shape[1]:,}. The objective is off by {error:.0e}."
    return [pair("A TLDA step on four classes of text", "two classes", steps[4], steps[2], check)]


def _deep_step() -> list[Cost]:
    tasks, rows = (inputs.text(_POSTS, 4), inputs.dense(_POSTS, 2048)), []
    for method in (tlcore.SourceOnly, tlcore.DAN):
        method(max_iter=5).fit(*tasks[1])
        text, dense = ({"seconds": _fit(method(max_iter=_DEEP_STEPS), t)["seconds"] / _DEEP_STEPS} for t in tasks)
        check = f"A fit of {_DEEP_STEPS} steps over their number, with {tasks[0][0].shape[1]:,} words."
        rows.append(pair(f"A {method.__name__} step on text", "2,048 dense features", text, dense, check))
    return rows


def _ten_times_the_rows() -> list[Cost]:
    small, large, rows = inputs.dense(5000), inputs.dense(50_000), []
    X, y, domain = large
    search.approximate_neighbours(X[:100], X[:100], 1)  # imports
    for method in (tlcore.ARTL, tlcore.IMTL):
        approximate, exact = method(), method()
        before, after = _fit(method(), small), _fit(approximate, large)
        with patch.object(search, "MOST_EXACT_PAIRS", np.inf):
            seconds = _fit(exact, large)["seconds"]
        ours, true = (100 * model.score(X[domain < 0], y[domain < 0]) for model in (approximate, exact))
        check = f"Accuracy is {ours:.2f}. With exact neighbours it is {true:.2f}, and the fit takes {seconds:.1f} s."
        rows.append(pair(f"{method.__name__} on 50,000 rows", "5,000 rows", after, before, check))
    return rows


def _many_posts() -> list[Cost]:
    task, iterated, factorised = inputs.text(_MANY_POSTS, 2), tlcore.ARTL(), tlcore.ARTL()
    ours = _fit(iterated, task)
    with patch.object(artl, "_MOST_FACTORISED", np.inf):
        plain = _fit(factorised, task)
    check = f"{np.mean(iterated.predict(task[0]) == factorised.predict(task[0])):.2%} of the labels agree."
    return [pair(f"ARTL on {_MANY_POSTS:,} posts", "with a factorisation", ours, plain, check)]


def _sift_at_full_size(path: Path) -> np.ndarray:
    """The same patches as `sift.dense_sift` describes, without shrinking the image."""
    import cv2

    image = read_image(path).convert("L")
    image.thumbnail((320, 320))
    step = max(4, min(image.size) // 32)
    columns, rows = (range(2 * step, side - 2 * step + 1, step) for side in image.size)
    points = [cv2.KeyPoint(x, y, 4 * step / 6, 0) for y in rows for x in columns]
    return cv2.SIFT.create().compute(np.asarray(image), points)[1].astype(np.uint8)


def _sift_words() -> list[Cost]:
    office = load_images("office31")
    paths, labels = list(office.X[: 3 * _IMAGES : 3]), office.label[: 3 * _IMAGES : 3]
    sift.bag_of_words(paths[:3])  # imports
    with meter() as ours:
        words = sift.bag_of_words(paths)
    with patch.multiple(sift, multiplies_bytes=lambda: False, dense_sift=_sift_at_full_size), meter() as plain:
        plain_words = sift.bag_of_words(paths)
    scores = [
        100 * cross_val_score(LinearSVC(), normalize(X.toarray() ** 0.5), labels).mean() for X in (words, plain_words)
    ]
    check = f"A linear classifier of the words scores {scores[0]:.1f} against {scores[1]:.1f}."
    return [pair(f"SIFT words of {_IMAGES} Office-31 images", "at full size, in floats", ours, plain, check)]


def _auto_transfer() -> list[Cost]:
    rows = []
    for name in ("mushrooms", "hotel"):
        task = tlcore.load_task(name, benchmark(name).tasks("one")[0])
        times = {}
        for method in (tlcore.AutoTransfer, Forest):
            started = time.perf_counter()
            for seed in range(3):
                method(random_state=seed).fit(task.X, task.y, task.sample_domain)
            times[method] = {"seconds": (time.perf_counter() - started) / 3}
        check = f"{len(task.y):,} rows. The forest is the suite's."
        rows.append(pair(f"AutoTransfer on {benchmark(name).title}", "a random forest", *times.values(), check))
    return rows


def _our_own_plumbing() -> list[Cost]:
    """The pieces that scikit-learn offers too. They stay only while they are much the faster."""
    _, y, _ = inputs.dense(20_000)
    original, rng = np.arange(len(y)) // 2, np.random.RandomState(0)
    ours = timed(folds, y, original, 4, rng)
    theirs = timed(list, StratifiedGroupKFold(4, shuffle=True, random_state=0).split(y, y, original))
    rows = [pair(f"Stratified folds of {len(y):,} rows", "StratifiedGroupKFold", ours, theirs, "Pairs stay together.")]
    X = normalize(inputs.text(_POSTS, 2)[0])
    ours, theirs = timed(search.graph_neighbours, X, 11), timed(kneighbors_graph, X, 10)
    return [*rows, pair(f"Neighbours of {_POSTS:,} posts", "kneighbors_graph", ours, theirs, "Both are exact.")]


def _ten_times_the_posts() -> list[Cost]:
    small, large, rows = inputs.text(_POSTS // 10, 2), inputs.text(_POSTS, 2), []
    for method in (tlcore.ARTL, tlcore.MSDA):
        method().fit(*small)  # imports
        check = f"They hold {large[0].shape[1]:,} words, against {small[0].shape[1]:,}."
        costs = _fit(method(), large), _fit(method(), small)
        rows.append(pair(f"{method.__name__} on {_POSTS:,} posts", f"{_POSTS // 10} posts", *costs, check))
    return rows


def measure() -> list[Cost]:
    parts = (_tlda_step, _deep_step, _ten_times_the_rows, _ten_times_the_posts, _many_posts, _sift_words)
    parts += (autoencoder.on_dense_features, _auto_transfer, _our_own_plumbing)
    return [row for part in parts for row in apart(part)]
