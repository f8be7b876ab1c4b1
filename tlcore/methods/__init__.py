"""The estimators: one folder a family, and one file a method."""

from importlib import import_module
from typing import Any

#: Each public estimator and its module. They load on first use, because torch is slow to import.
ESTIMATORS = {
    "ARTL": "shallow.artl",
    "AutoTransfer": "auto.auto_transfer",
    "DAN": "deep.dan",
    "DDC": "deep.ddc",
    "DeepCORAL": "deep.deep_coral",
    "DHN": "deep.dhn",
    "DTLC": "shallow.dtlc",
    "DTLDA": "autoencoders.dtlda",
    "ELM": "shallow.elm",
    "FastDAM": "shallow.fast_dam",
    "IMTL": "shallow.imtl",
    "JPDA": "deep.jpda",
    "MarginalFilter": "autoencoders.marginal_filter",
    "MSDA": "autoencoders.msda",
    "MultiDTNN": "ensembles.multidtnn",
    "SDT": "deep.sdt",
    "SourceOnly": "deep.source_only",
    "SPL": "shallow.spl",
    "STLCF": "ensembles.stlcf",
    "TaskTrAdaBoost": "ensembles.task_tradaboost",
    "TCA": "shallow.tca",
    "TLDA": "autoencoders.tlda",
}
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
    return getattr(import_module(f"{__name__}.{ESTIMATORS[name]}"), name)
