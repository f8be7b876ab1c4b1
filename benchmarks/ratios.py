"""Work that could be far dearer than its nearest neighbour, timed beside that neighbour."""

import time
import warnings
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

import tlcore
from benchmarks import inputs
from benchmarks.meter import Cost, apart, meter, pair
from tlcore.data import sift
from tlcore.data.fetch import fetch
from tlcore.methods.autoencoders.autoencoder import Autoencoder
from tlcore.methods.numerics import search
from tlcore.methods.numerics.domains import split_domains
from tlcore.methods.shallow.baselines import Forest
from tlcore.study.benchmarks import benchmark

_POSTS = 4000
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


def _sift_words() -> list[Cost]:
    paths = list(fetch("tiny-imagenet-200").files.values())[:_IMAGES]
    sift.bag_of_words(paths[:10])  # imports
    with meter() as usual:
        words = sift.bag_of_words(paths)
    with patch.object(sift, "multiplies_bytes", return_value=False), meter() as floats:
        same = sift.bag_of_words(paths)
    check = f"{(words != same).nnz} counts differ. Without AVX-512 VNNI instructions, both sides multiply floats."
    return [pair(f"SIFT words of {_IMAGES} small images", "in floats", usual, floats, check)]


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


def measure() -> list[Cost]:
    parts = (_tlda_step, _deep_step, _ten_times_the_rows, _sift_words, _auto_transfer)
    return [row for part in parts for row in apart(part)]
