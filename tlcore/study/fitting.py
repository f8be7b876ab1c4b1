"""Fit and score one run. This is all that a worker does."""

import inspect
import math
import random
import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from tlcore.data.corpus import Corpus
from tlcore.methods import estimator_class
from tlcore.methods.base import Scoring, TransferClassifier
from tlcore.methods.numerics.tables import TableEncoder, needs_encoding
from tlcore.study.benchmarks import BENCHMARKS, trained_part
from tlcore.study.grid import Run
from tlcore.study.methods import plain, seed_parameters
from tlcore.study.protocols import Split
from tlcore.study.records import provenance
from tlcore.study.tasks import Task, make_task
from tlcore.study.user_code import Parcel

# An accuracy may always move by this many rows, which on a small target is more than a point.
_ROWS_OF_PLAY = 2


def _new_model(run: Run, device: str) -> Any:
    """The run's estimator, unfitted, with the run's seed."""
    model = estimator_class(run.method)(**run.params) if run.estimator is None else clone(run.estimator)
    model.set_params(**dict.fromkeys(seed_parameters(model), run.seed))
    if isinstance(model, TransferClassifier) and hasattr(model, "device"):
        model.set_params(device=device)
    if (part := trained_part(run.backbone)) is not None:
        model.set_params(backbone=part)
    return model


@contextmanager
def _seeded_globally(seed: int) -> Iterator[None]:
    """Seed the global generators, for an estimator that draws from them, and put them back afterwards."""
    generators: list[tuple[Any, Any, Any]] = [
        (random.getstate, random.setstate, random.seed),
        (np.random.get_state, np.random.set_state, np.random.seed),
    ]
    if torch := sys.modules.get("torch"):
        generators.append((torch.get_rng_state, torch.set_rng_state, torch.manual_seed))
    states = [get_state() for get_state, _, _ in generators]
    for _, _, set_seed in generators:
        set_seed(seed)
    try:
        yield
    finally:
        for (_, set_state, _), state in zip(generators, states, strict=True):
            set_state(state)


@cache
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    """Finding the libraries' thread pools is slow, so it is done again only when more modules have been imported."""
    return ThreadpoolController()


@contextmanager
def _one_thread(needs_torch: bool) -> Iterator[None]:
    """Rounding depends on the thread count, so a run always has one, whatever runs beside it."""
    torch = import_module("torch") if needs_torch else sys.modules.get("torch")
    with ExitStack() as stack:
        if torch:  # torch sets its own thread count on first use, so it is asked before the limit is set
            stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.enter_context(_thread_pools(len(sys.modules)).limit(limits=1))
        if torch:
            torch.set_num_threads(1)
        yield


def _routing(model: Any) -> MetadataRouter | None:
    """How a pipeline, a search or the like hands arguments on to its parts. None for a plain estimator."""
    try:
        routing = get_routing_for_object(model)
    except NotImplementedError:  # a few of scikit-learn's own ensembles cannot route yet
        return None
    return routing if isinstance(routing, MetadataRouter) else None


def _takes(model: Any, method: str, argument: str) -> bool:
    """Whether the model's `method` names the argument, or hands it to a part that has requested it."""
    if argument in inspect.signature(getattr(model, method)).parameters:
        return True
    routing = _routing(model)
    return routing is not None and bool(routing.consumes(method, [argument]))


def _request_domains(model: Any) -> None:
    """Let a part whose methods name `sample_domain` have it. Its author need not know of metadata routing."""
    for part in model.get_params().values():
        if hasattr(part, "fit") and not isinstance(part, type) and has_fit_parameter(part, "sample_domain"):
            for method in ("fit", "transform", "predict"):
                named = hasattr(part, method) and "sample_domain" in inspect.signature(getattr(part, method)).parameters
                if named and hasattr(part, f"set_{method}_request"):
                    getattr(part, f"set_{method}_request")(sample_domain=True)


def _fit_and_predict(model: Any, task: Task) -> np.ndarray:
    """Fit the model, and return its class numbers for the scored rows.

    A model that takes no `sample_domain` is fitted on the labelled rows alone.
    """
    with sklearn.config_context(enable_metadata_routing=True):
        _request_domains(model)
        adapts = _takes(model, "fit", "sample_domain")
    if not adapts:
        model.fit(task.rows(~task.scored), task.y[~task.scored])
        return _checked(model, model.predict(task.rows(task.scored)), task)
    with sklearn.config_context(enable_metadata_routing=True):
        given = {"sample_domain": task.sample_domain.copy()}
        if task.labelled_target.any() and _takes(model, "fit", "labelled_target"):
            given["labelled_target"] = task.labelled_target
        X = task.rows(task.scored)  # taken first, in case the fit overwrites its input
        model.fit(task.X, task.y.copy(), **given)
        where = {"sample_domain": task.sample_domain[task.scored]} if _takes(model, "predict", "sample_domain") else {}
        return _checked(model, model.predict(X, **where), task)


def _checked(model: Any, predicted: Any, task: Task) -> np.ndarray:
    if isinstance(best := getattr(model, "best_score_", None), float) and np.isnan(best):
        raise ValueError("The search scored no setting, so it took the first. Pass error_score='raise' to see why.")
    predicted = np.asarray(predicted)
    if predicted.shape != task.y_true.shape:
        raise ValueError(f"predict must give one label for each of the {len(task.y_true)} rows; got {predicted.shape}.")
    if not (is_a_class := np.isin(predicted, np.arange(len(task.classes)))).all():
        raise ValueError(
            f"predict must give the class numbers that fit was given, from 0 to {len(task.classes) - 1}; "
            f"got {predicted[~is_a_class].tolist()[0]!r}."
        )
    return predicted


def measure(model: Any, predicted: np.ndarray, scoring: Scoring) -> dict[str, Any]:
    """The scores (%) of the `predicted` class numbers, and any `extra_scores` that the fitted model declares."""
    scores: dict[str, Any] = {
        "accuracy": scoring.accuracy(predicted),
        "balanced_accuracy": scoring.balanced_accuracy(predicted),
        "macro_f1": scoring.macro_f1(predicted),
        "rows": len(scoring.truth),
    }
    if len(getattr(model, "classes_", ())) == 2:
        scores["wrong"] = np.bincount(scoring.truth[predicted != scoring.truth], minlength=2).tolist()
    return scores | (model.extra_scores(scoring) if hasattr(model, "extra_scores") else {})


def tolerances(declared: dict[str, float], truth: np.ndarray) -> dict[str, float]:
    """How far each score may move on another processor, given what the method has `declared` and the true labels."""
    rows, class_sizes = len(truth), np.unique(truth, return_counts=True)[1]
    points = max(declared["accuracy"], 100 * _ROWS_OF_PLAY / rows)
    # A score that has the accuracy's tolerance is an accuracy too.
    allowed = {name: points if limit == declared["accuracy"] else limit for name, limit in declared.items()}
    # At worst, the rows that change all belong to the rarest class.
    by_class = min(100, points * class_sizes.mean() / class_sizes.min())
    allowed |= {"balanced_accuracy": by_class, "macro_f1": by_class, "wrong": 2 * points * rows / 100}
    return {name: math.ceil(1000 * limit) / 1000 for name, limit in allowed.items()}


def fit(run: Run, task: Task, device: str) -> tuple[Any, np.ndarray, dict[str, Any], float]:
    """The fitted model, its predictions for the scored rows, its scores, and the seconds that all this took."""
    model = _new_model(run, device)
    if run.data in BENCHMARKS and needs_encoding(task.X) and not isinstance(model, TransferClassifier):
        task = replace(task, X=TableEncoder(task.X)(task.X))  # the same numbers that tlcore's own methods get
    # The thread's own time is not inflated by whatever else the machine runs.
    clock = time.thread_time if device == "cpu" else time.perf_counter
    with _one_thread(hasattr(model, "device")), _seeded_globally(run.seed), warnings.catch_warnings():
        if run.estimator is None:  # the record says how many steps it took
            warnings.simplefilter("ignore", ConvergenceWarning)
        started = clock()
        predictions = _fit_and_predict(model, task)
        scoring = Scoring(task.rows(task.scored), task.y_true, task.scored[task.sample_domain < 0])
        return model, predictions, measure(model, predictions, scoring), clock() - started


def outcome(
    key: str, run: Run, parcel: Parcel | None, corpus: Corpus, split: Split, device: str
) -> tuple[str, dict[str, Any]]:
    """`key`, with what the run's record holds, or with the error that it raised.

    An outside estimator travels in `parcel`, not in `run`.
    """
    try:
        with parcel.opened() if parcel else nullcontext() as estimator:
            task = make_task(corpus, split)
            model, _, scores, seconds = fit(replace(run, estimator=estimator), task, device)
    except (Exception, SystemExit) as error:  # reported with the run's parameters once the rest have finished
        return key, {"error": "".join(traceback.format_exception_only(error)).strip()}
    found = {"scores": plain(scores), "seconds": round(seconds, 2), "provenance": provenance(device)}
    allowed = {} if parcel else tolerances(model.tolerances(), task.y_true)
    return key, found | {"tolerances": {name: limit for name, limit in allowed.items() if name in scores}}
