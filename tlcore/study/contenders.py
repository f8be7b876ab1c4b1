"""The methods that a study compares: tlcore's own, known by name, and any other scikit-learn classifier."""

import difflib
import json
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.pipeline import Pipeline

from tlcore.methods import BASELINES, CLASSIFIERS, estimator_class
from tlcore.methods.base import TransferClassifier
from tlcore.methods.settings import check_settings

NAMES = (*CLASSIFIERS, *BASELINES)
#: A study sets these parameters of tlcore's estimators itself, from a run's seed, device and backbone.
SET_BY_THE_STUDY = ("random_state", "device", "backbone")
#: A method's name, an estimator, a list of either, or a mapping from a table's labels to either.
Methods = Any


@dataclass(frozen=True)
class Contender:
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


def contender(method: Any, params: Mapping[str, Any], label: str = "") -> Contender:
    """A name or an estimator, with `params` set on it."""
    if isinstance(method, str):
        name = known_name(method)
        return Contender(label or name, name, full_params(name, params))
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
        return contender(own, given | dict(params), label)
    estimator = clone(method).set_params(**params)
    seeds = seed_parameters(estimator)
    estimator.set_params(**dict.fromkeys(seeds))
    shown = {key: plain(value) for key, value in estimator.get_params().items() if key not in seeds}
    name = type(estimator).__name__
    return Contender(label or _description(estimator), name, shown, estimator)


def contenders(methods: Methods, settings: Iterable[Mapping[str, Any]] = ({},)) -> list[Contender]:
    """Each method at each of the `settings`."""
    if isinstance(methods, Mapping):
        labelled = [(str(label), method) for label, method in methods.items()]
    elif isinstance(methods, str) or hasattr(methods, "fit") or not isinstance(methods, Iterable):
        labelled = [("", methods)]
    else:
        labelled = [("", method) for method in methods]
    return [contender(method, params, label) for label, method in labelled for params in settings]
