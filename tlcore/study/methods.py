"""The methods that a study compares: tlcore's own, known by name, and any other scikit-learn classifier."""

import difflib
import itertools
import json
import numbers
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.pipeline import Pipeline

from tlcore.methods import BASELINES, CLASSIFIERS, estimator_class
from tlcore.methods.base import TransferClassifier
from tlcore.methods.settings import check_settings
from tlcore.study.user_code import loaded

NAMES = (*CLASSIFIERS, *BASELINES)
#: A study sets these parameters of tlcore's estimators itself, from a run's seed, device and backbone.
SET_BY_THE_STUDY = ("random_state", "device", "backbone")
#: A method's name, an estimator, a list of either, or a mapping from a table's labels to either.
Methods = Any


@dataclass(frozen=True)
class Method:
    """A method with all its parameters. `estimator` is None for tlcore's own, which `name` and `params` rebuild."""

    label: str
    name: str
    params: dict[str, Any]
    estimator: Any = None

    @property
    def _traits(self) -> Any:
        return estimator_class(self.name) if self.estimator is None else self.estimator

    @property
    def stochastic(self) -> bool:
        """Whether the seed may matter. It is taken to, unless the class sets ``stochastic = False``."""
        return getattr(self._traits, "stochastic", True)

    @property
    def fine_tunes(self) -> bool:
        ours = self.estimator is None or isinstance(self.estimator, TransferClassifier)
        return ours and hasattr(self._traits, "backbone")


def known_name(name: str) -> str:
    """The method that `name` means, whatever its letter case and hyphens."""
    by_spelling = {known.lower().replace("-", ""): known for known in NAMES}
    spelling = name.lower().replace("-", "")
    if spelling not in by_spelling:
        close = difflib.get_close_matches(spelling, by_spelling, 1)
        hint = f" Did you mean {by_spelling[close[0]]!r}?" if close else ""
        raise ValueError(f"Unknown method {name!r}.{hint} Choose from: {', '.join(NAMES)}.")
    return by_spelling[spelling]


def full_params(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """All the parameters of one of tlcore's methods, checked, and spelt one way: 10 and 10.0 are the same run."""
    return dict(_full_params(name, json.dumps(plain(given))))


@cache
def _full_params(name: str, text: str) -> dict[str, Any]:
    given, model = json.loads(text), estimator_class(name)()
    defaults = {key: value for key, value in model.get_params().items() if key not in SET_BY_THE_STUDY}
    if unknown := given.keys() - defaults.keys():
        raise ValueError(f"{name} has no parameter {min(unknown)!r} that a run may set. It has: {', '.join(defaults)}.")
    check_settings(model.set_params(**given))
    return {
        key: float(value) if isinstance(defaults[key], float) else value for key, value in (defaults | given).items()
    }


def plain(value: Any) -> Any:
    """A parameter as JSON can hold it. Estimators and other objects become their description."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, numbers.Real):
        return value if isinstance(value, int) or np.isfinite(float(value)) else str(value)
    if isinstance(value, list | tuple):
        return (tuple if isinstance(value, tuple) else list)(map(plain, value))
    if isinstance(value, Mapping):
        return {str(key): plain(part) for key, part in value.items()}
    return getattr(value, "__qualname__", None) or " ".join(repr(value).split())


def seed_parameters(estimator: Any) -> list[str]:
    """The names of every ``random_state`` in an estimator, those of its parts too."""
    return [name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"]


def _own_name(estimator: Any) -> str | None:
    """The name under which tlcore lists exactly this estimator's class, if it does."""
    cls = type(estimator)
    if not cls.__module__.startswith("tlcore.methods.") or getattr(estimator, "backbone", None) is not None:
        return None
    return next((name for name in NAMES if BASELINES.get(name, name) == cls.__name__), None)


def _description(estimator: Any) -> str:
    """The class's name or, for a pipeline, those of its steps. skada wraps each step, as its `base_estimator`."""
    if not isinstance(estimator, Pipeline):
        return type(estimator).__name__
    steps = (getattr(step, "base_estimator", step) for _, step in estimator.steps if hasattr(step, "fit"))
    return " + ".join(map(_description, steps))


def as_method(method: Any, params: Mapping[str, Any], label: str = "") -> Method:
    """A name or an estimator, with `params` set on it."""
    if isinstance(method, str):
        name = known_name(method)
        return Method(label or name, name, full_params(name, params))
    if isinstance(method, type):
        raise ValueError(f"Give an estimator, not its class: write {method.__name__}().")
    if not all(hasattr(method, needed) for needed in ("fit", "predict", "get_params")):
        raise ValueError(
            f"{method!r} is not a scikit-learn classifier. It needs fit and predict, and get_params, "
            "which it gets by inheriting from sklearn.base.BaseEstimator."
        )
    if isinstance(method, BaseEstimator) and is_regressor(method):
        raise ValueError(f"{method!r} is a regressor, and a study compares classifiers.")
    if own := _own_name(method):
        given = {key: value for key, value in method.get_params().items() if key not in SET_BY_THE_STUDY}
        return as_method(own, given | dict(params), label)
    estimator = clone(method).set_params(**params)
    seeds = seed_parameters(estimator)
    estimator.set_params(**dict.fromkeys(seeds))
    shown = {key: plain(value) for key, value in estimator.get_params().items() if key not in seeds}
    name = type(estimator).__name__
    return Method(label or _description(estimator), name, shown, estimator)


def _describes_objects(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_describes_objects, value))
    return isinstance(value, str) and value.endswith((")", ">"))


def _told_apart(methods: list[Method]) -> list[Method]:
    """Methods of one label, each with the parameters in which they differ added to it."""
    names = dict.fromkeys(name for method in methods for name in method.params)
    differing = [name for name in names if len({repr(method.params.get(name)) for method in methods}) > 1]
    # A pipeline lists a part's parameters beside the part's whole description, and those say it more briefly.
    brief = [name for name in differing if not any(_describes_objects(method.params.get(name)) for method in methods)]
    found: list[Method] = []
    for method in methods:
        settings = ", ".join(f"{name}={method.params[name]}" for name in brief or differing if name in method.params)
        label = f"{method.label} ({settings})" if settings else method.label
        # Two outside estimators may differ in nothing that a table can show, such as their code.
        taken = {other.label for other in found if method.estimator is not None}
        numbered = (f"{label} #{number}" for number in itertools.count(2))
        found.append(
            replace(method, label=next(name for name in itertools.chain([label], numbered) if name not in taken))
        )
    return found


def as_methods(given: Methods, settings: Sequence[Mapping[str, Any]] = ({},)) -> list[Method]:
    """Each method at each of the `settings`. No two that differ share a label."""
    if isinstance(given, Mapping):
        labelled = [(str(label), method) for label, method in given.items()]
    elif isinstance(given, str) or hasattr(given, "fit") or not isinstance(given, Iterable):
        labelled = [("", given)]
    else:
        labelled = [("", method) for method in given]
    methods = [as_method(method, params, label) for label, method in labelled for params in settings]
    labels = {method.label for method in methods}
    alike = {label: iter(_told_apart([m for m in methods if m.label == label])) for label in labels}
    return [next(alike[method.label]) for method in methods]


def _named_method(text: str) -> tuple[str, Any]:
    """The label and the method that `text` names: ``DAN``, ``mine.py:Mine`` or ``sklearn.svm:LinearSVC``.

    After the colon may stand an estimator, its class, or a function of no arguments that returns one.
    """
    place, _, name = text.rpartition(":")
    if text.endswith(".py"):
        raise ValueError(f"Say which estimator in {text} to use, as in {text}:Mine.")
    if not place:
        return known_name(name), name
    try:
        with loaded(Path(place).expanduser()) if place.endswith(".py") else nullcontext(import_module(place)) as module:
            found = getattr(module, name, None)
            if found is None:
                raise ValueError(f"it defines no {name!r}.")
            is_estimator = hasattr(found, "fit") and not isinstance(found, type)
            return name, found if is_estimator or not callable(found) else found()
    except (Exception, SystemExit) as error:  # the user's code can raise anything, or exit
        kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
        raise ValueError(f"Cannot load {text}: {kind}{error}") from error


def named_methods(texts: Sequence[str]) -> dict[str, Any]:
    """The methods by their labels. Where two have one name, the whole text is the label."""
    found = {text: _named_method(text) for text in texts}
    names = [name for name, _ in found.values()]
    return {name if names.count(name) == 1 else text: method for text, (name, method) in found.items()}
