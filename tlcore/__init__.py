"""Transfer-learning estimators in scikit-learn's style, and an open study of them.

Everything loads on first use, because torch is slow to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tlcore.methods import ESTIMATORS, estimator_class

if TYPE_CHECKING:  # what editors and type checkers see
    from tlcore import adapt as adapt
    from tlcore.api import compare as compare
    from tlcore.api import load_task as load_task
    from tlcore.api import refit as refit
    from tlcore.methods.auto.auto_transfer import AutoTransfer as AutoTransfer
    from tlcore.methods.autoencoders.dtlda import DTLDA as DTLDA
    from tlcore.methods.autoencoders.marginal_filter import MarginalFilter as MarginalFilter
    from tlcore.methods.autoencoders.msda import MSDA as MSDA
    from tlcore.methods.autoencoders.tlda import TLDA as TLDA
    from tlcore.methods.deep.dan import DAN as DAN
    from tlcore.methods.deep.ddc import DDC as DDC
    from tlcore.methods.deep.deep_coral import DeepCORAL as DeepCORAL
    from tlcore.methods.deep.dhn import DHN as DHN
    from tlcore.methods.deep.jpda import JPDA as JPDA
    from tlcore.methods.deep.sdt import SDT as SDT
    from tlcore.methods.deep.source_only import SourceOnly as SourceOnly
    from tlcore.methods.ensembles.multidtnn import MultiDTNN as MultiDTNN
    from tlcore.methods.ensembles.stlcf import STLCF as STLCF
    from tlcore.methods.ensembles.task_tradaboost import TaskTrAdaBoost as TaskTrAdaBoost
    from tlcore.methods.shallow.artl import ARTL as ARTL
    from tlcore.methods.shallow.dtlc import DTLC as DTLC
    from tlcore.methods.shallow.elm import ELM as ELM
    from tlcore.methods.shallow.fast_dam import FastDAM as FastDAM
    from tlcore.methods.shallow.imtl import IMTL as IMTL
    from tlcore.methods.shallow.spl import SPL as SPL
    from tlcore.methods.shallow.tca import TCA as TCA
    from tlcore.study.study import load_runs as load_runs

__version__ = "0.2.0"

_FUNCTIONS = {"compare": "api", "load_task": "api", "refit": "api", "load_runs": "study.study"}
_PACKAGES = ("adapt", "data", "report", "study")

if not TYPE_CHECKING:  # hidden from type checkers, so that they catch a mistyped name
    __all__ = [*ESTIMATORS, *_FUNCTIONS]

    def __getattr__(name: str) -> Any:
        if name in ESTIMATORS:
            return estimator_class(name)
        if name in _FUNCTIONS:
            return getattr(import_module(f"tlcore.{_FUNCTIONS[name]}"), name)
        if name in _PACKAGES:
            return import_module(f"tlcore.{name}")
        raise AttributeError(f"module 'tlcore' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, *_PACKAGES, "__version__"]
