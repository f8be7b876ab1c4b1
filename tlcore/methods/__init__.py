"""The estimators, one method a file, and what they share."""

from importlib import import_module
from typing import Any

#: Each public estimator and its module. They load on first use, because torch is slow to import.
ESTIMATORS = {
    "ARTL": "artl",
    "AutoTransfer": "auto_transfer",
    "DAN": "dan",
    "DDC": "ddc",
    "DeepCORAL": "deep_coral",
    "DHN": "dhn",
    "DTLC": "dtlc",
    "DTLDA": "dtlda",
    "ELM": "elm",
    "FastDAM": "fast_dam",
    "IMTL": "imtl",
    "JPDA": "jpda",
    "MarginalFilter": "marginal_filter",
    "MSDA": "msda",
    "MultiDTNN": "multidtnn",
    "SDT": "sdt",
    "SourceOnly": "source_only",
    "SPL": "spl",
    "STLCF": "stlcf",
    "TaskTrAdaBoost": "task_tradaboost",
    "TCA": "tca",
    "TLDA": "tlda",
}
CLASSIFIERS = tuple(name for name in ESTIMATORS if name != "MarginalFilter")


def estimator_class(name: str) -> Any:
    """The estimator called `name`."""
    return getattr(import_module(f"{__name__}.{ESTIMATORS[name]}"), name)
