"""Open a ``model.joblib`` of format 1, so that it gives the predictions that it gave when it was written."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

# Format 1 names its classes by modules directly in `tlcore.methods`. They now lie in these families.
_FAMILIES = {
    "autoencoders": ("dtlda", "marginal_filter", "msda", "tlda"),
    "deep": ("dan", "ddc", "deep_coral", "dhn", "jpda", "network", "sdt", "source_only"),
    "shallow": ("artl", "dtlc", "elm", "fast_dam", "imtl", "spl", "tca"),
    "ensembles": ("boosting", "multidtnn", "stlcf", "task_tradaboost"),
    "auto": ("auto_transfer", "prototypes"),
    "numerics": ("linalg", "scaling"),
}
_MOVED = {
    f"tlcore.methods.{name}": f"tlcore.methods.{family}.{name}" for family, names in _FAMILIES.items() for name in names
} | {"tlcore.data.user": "tlcore.adapt.readers.domains"}


class _Forward(ModuleType):
    """Stands for a module that has moved, and imports it only if a class is asked for."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(_MOVED[self.__name__]), name)


@contextmanager
def format_1_modules() -> Iterator[None]:
    """Meanwhile, a pickle may name the modules of format 1."""
    sys.modules.update({name: _Forward(name) for name in _MOVED})
    try:
        yield
    finally:
        for name in _MOVED:
            sys.modules.pop(name, None)


def upgrade_format_1(classifier: Any) -> None:
    """Give a fitted classifier's parts the attributes that they have gained, at the values that format 1 implied."""
    scaler = classifier.scaler_
    scaler.bounds = None  # wild cells were not pulled in
    scaler.row_power = float(scaler.kind in {"counts", "rows"})
    if hasattr(classifier, "projection_"):
        classifier.projection_.constant = float(vars(classifier.projection_).pop("lifted"))
    for member in getattr(classifier, "members_", ()):
        classifier._share_input_handling(member)
