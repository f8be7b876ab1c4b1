"""Transfer-learning estimators from the D-TLDA and MultiDTNN papers, in scikit-learn's style."""

from typing import Any

from tlcore.methods import ESTIMATORS, estimator_class

__all__ = list(ESTIMATORS)


def __getattr__(name: str) -> Any:
    if name not in ESTIMATORS:
        raise AttributeError(f"module 'tlcore' has no attribute {name!r}")
    return estimator_class(name)


def __dir__() -> list[str]:
    return __all__
