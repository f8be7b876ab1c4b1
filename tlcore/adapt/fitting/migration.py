"""Open a ``model.joblib`` of an earlier format, so that it gives the predictions that it gave when it was written."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from tlcore.adapt.columns.numbers import Number
from tlcore.adapt.columns.pipeline import Pipeline
from tlcore.adapt.columns.schema import Schema
from tlcore.adapt.columns.simple import Text
from tlcore.adapt.fitting.classifiers import stages
from tlcore.adapt.fitting.earlier_scorers import Clusters, Linear, Vote, Votes
from tlcore.adapt.options import Columns, column_key
from tlcore.methods.auto.auto_transfer import AutoTransfer

# Format 1 names its classes by modules directly in `tlcore.methods`. They now lie in these families.
_FAMILIES = {
    "autoencoders": ("dtlda", "marginal_filter", "msda", "tlda"),
    "deep": ("dan", "ddc", "deep_coral", "dhn", "jpda", "network", "sdt", "source_only"),
    "shallow": ("artl", "dtlc", "elm", "fast_dam", "imtl", "spl", "tca"),
    "ensembles": ("boosting", "multidtnn", "stlcf", "task_tradaboost"),
    "auto": ("auto_transfer",),
    "numerics": ("linalg", "scaling"),
}
_MOVED = {
    f"tlcore.methods.{name}": f"tlcore.methods.{family}.{name}" for family, names in _FAMILIES.items() for name in names
}
# Earlier files name modules directly in `tlcore.adapt`. They now lie in these stages.
_STAGES = {
    "columns": ("pipeline", "space", "words"),
    "fitting": ("classifiers", "earlier_scorers", "model"),
    "checking": ("strays",),
}
_MOVED |= {f"tlcore.adapt.{name}": f"tlcore.adapt.{stage}.{name}" for stage, names in _STAGES.items() for name in names}
_MOVED["tlcore.data.user"] = "tlcore.adapt.options"
for _name in ("prototypes", "auto.prototypes", "auto.clusters", "auto.votes"):
    _MOVED[f"tlcore.methods.{_name}"] = "tlcore.adapt.fitting.earlier_scorers"


class _Forward(ModuleType):
    """Stands for a module that has moved, and imports it only if a class is asked for."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(_MOVED[self.__name__]), name)


@contextmanager
def earlier_modules() -> Iterator[None]:
    """Meanwhile, a pickle may name the modules of earlier formats."""
    sys.modules.update({name: _Forward(name) for name in _MOVED})
    try:
        yield
    finally:
        for name in _MOVED:
            sys.modules.pop(name, None)


def _upgrade_scaling(classifier: Any) -> None:
    """Give a fitted classifier's parts the attributes that they have gained, at the values that format 1 implied."""
    scaler = classifier.scaler_
    scaler.bounds = None  # wild cells were not pulled in
    scaler.row_power = float(scaler.kind in {"counts", "rows"})
    if hasattr(classifier, "projection_"):
        classifier.projection_.constant = float(vars(classifier.projection_).pop("lifted"))


def _upgrade_auto_transfer(classifier: Any) -> None:
    """It was one linear model or one set of prototypes, which becomes its only vote."""
    parts = vars(classifier)
    projection = parts.pop("projection_")
    scorer = Linear(parts.pop("coef_")) if "coef_" in parts else Clusters(projection, parts.pop("prototypes_"), 1.0)
    classifier.votes_ = [Vote(1.0, scorer)]


def _upgrade_pipeline(earlier: Any, options: Columns) -> Pipeline:
    """Its columns were all numbers, whose format was guessed from each file and whose % signs were dropped."""
    if earlier.kind == "texts":
        name = options.text or "text"
        return Pipeline("columns", "", Schema({column_key(name): Text(name)}), [earlier.counter])
    numbers = {key: Number(name, decimal=None, unit=None, percent=1.0) for key, name in earlier.columns.items()}
    schema = Schema({**numbers}) if earlier.kind == "columns" else None
    return Pipeline(earlier.kind, earlier.backbone, schema, width=earlier.width, fill=vars(earlier).get("fill"))


def _upgrade_format_1(model: Any) -> None:
    classifier = model.classifier
    _upgrade_scaling(classifier)
    classifier.encoder_ = None  # it was fitted on a matrix
    for member in getattr(classifier, "members_", ()):
        classifier._share_input_handling(member)
    if isinstance(classifier, AutoTransfer):
        _upgrade_auto_transfer(classifier)
    model.pipeline, model.examples = _upgrade_pipeline(model.pipeline, model.columns), None


def upgrade(model: Any) -> None:
    """Give a model of an earlier format the parts that today's code reads."""
    if model.format == 1:
        _upgrade_format_1(model)
    for stage in stages(model.classifier):
        if isinstance(stage, AutoTransfer):
            stage.scorer_, stage.sharpness_, stage.decision_bias_ = (
                Votes(stage.__dict__.pop("votes_")),
                1.0,
                np.zeros(1),
            )
