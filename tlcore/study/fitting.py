"""Fit any scikit-learn classifier on a task, giving it what it asks for and no more."""

import inspect
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from tlcore.methods import estimator_class
from tlcore.methods.base import TransferClassifier
from tlcore.study.benchmarks import trained_part
from tlcore.study.contenders import seed_parameters
from tlcore.study.grid import Run
from tlcore.study.tasks import Task


def new_model(run: Run, device: str) -> Any:
    """The run's estimator, unfitted, with the run's seed."""
    model = estimator_class(run.method)(**run.params) if run.estimator is None else clone(run.estimator)
    model.set_params(**dict.fromkeys(seed_parameters(model), run.seed))
    if isinstance(model, TransferClassifier) and hasattr(model, "device"):
        model.set_params(device=device)
    if (part := trained_part(run.backbone)) is not None:
        model.set_params(backbone=part)
    return model


@contextmanager
def seeded_globally(seed: int) -> Iterator[None]:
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


def fit_and_predict(model: Any, task: Task) -> np.ndarray:
    """Fit the model, and return its class numbers for the scored rows.

    A model that takes no `sample_domain` is fitted on the labelled rows alone.
    """
    with sklearn.config_context(enable_metadata_routing=True):
        _request_domains(model)
        adapts = _takes(model, "fit", "sample_domain")
    if not adapts:
        model.fit(task.rows(~task.scored), task.y[~task.scored])
        return _checked(model.predict(task.rows(task.scored)), task)
    with sklearn.config_context(enable_metadata_routing=True):
        given = {"sample_domain": task.sample_domain.copy()}
        if task.labelled_target.any() and _takes(model, "fit", "labelled_target"):
            given["labelled_target"] = task.labelled_target
        X = task.rows(task.scored)  # taken first, in case the fit overwrites its input
        model.fit(task.X, task.y.copy(), **given)
        where = {"sample_domain": task.sample_domain[task.scored]} if _takes(model, "predict", "sample_domain") else {}
        return _checked(model.predict(X, **where), task)


def _checked(predicted: Any, task: Task) -> np.ndarray:
    predicted = np.asarray(predicted)
    if predicted.shape != task.y_true.shape:
        raise ValueError(f"predict must give one label for each of the {len(task.y_true)} rows; got {predicted.shape}.")
    if not (is_a_class := np.isin(predicted, np.arange(len(task.classes)))).all():
        raise ValueError(
            f"predict must give the class numbers that fit was given, from 0 to {len(task.classes) - 1}; "
            f"got {predicted[~is_a_class].tolist()[0]!r}."
        )
    return predicted
