# The public names. Type checkers read them here, and so does lazy_loader, which imports each on first use.
from . import adapt as adapt
from . import data as data
from . import report as report
from . import study as study
from .api import compare as compare
from .api import load_task as load_task
from .api import refit as refit
from .methods.auto.auto_transfer import AutoTransfer as AutoTransfer
from .methods.autoencoders.dtlda import DTLDA as DTLDA
from .methods.autoencoders.marginal_filter import MarginalFilter as MarginalFilter
from .methods.autoencoders.msda import MSDA as MSDA
from .methods.autoencoders.tlda import TLDA as TLDA
from .methods.deep.dan import DAN as DAN
from .methods.deep.ddc import DDC as DDC
from .methods.deep.deep_coral import DeepCORAL as DeepCORAL
from .methods.deep.dhn import DHN as DHN
from .methods.deep.jpda import JPDA as JPDA
from .methods.deep.sdt import SDT as SDT
from .methods.deep.source_only import SourceOnly as SourceOnly
from .methods.ensembles.multidtnn import MultiDTNN as MultiDTNN
from .methods.ensembles.stlcf import STLCF as STLCF
from .methods.ensembles.task_tradaboost import TaskTrAdaBoost as TaskTrAdaBoost
from .methods.shallow.artl import ARTL as ARTL
from .methods.shallow.dtlc import DTLC as DTLC
from .methods.shallow.elm import ELM as ELM
from .methods.shallow.fast_dam import FastDAM as FastDAM
from .methods.shallow.imtl import IMTL as IMTL
from .methods.shallow.spl import SPL as SPL
from .methods.shallow.tca import TCA as TCA
from .study.study import load_runs as load_runs

__version__: str
