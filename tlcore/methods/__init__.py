"""The estimators: one folder a family, and one file a method."""

from importlib import import_module
from typing import Any

import tlcore

#: The public estimators: those names in ``tlcore/__init__.pyi`` that begin with a capital.
ESTIMATORS = tuple(sorted((name for name in dir(tlcore) if name[0].isupper()), key=str.lower))
CLASSIFIERS = tuple(name for name in ESTIMATORS if name != "MarginalFilter")

#: Other libraries' classifiers that a study can name, and the classes in `shallow.baselines` that wrap them.
BASELINES = {
    "Commonest": "Commonest",
    "LR": "LR",
    "FilteredLR": "FilteredLR",
    "SVM": "SVM",
    "NN": "NN",
    "Forest": "Forest",
    "1-NN": "NearestNeighbour",
    "skada": "Skada",
}


def estimator_class(name: str) -> Any:
    """The estimator or the baseline called `name`."""
    if name in BASELINES:
        return getattr(import_module(f"{__name__}.shallow.baselines"), BASELINES[name])
    return getattr(tlcore, name)
