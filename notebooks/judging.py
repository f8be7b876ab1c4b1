"""The runs behind the verdicts on both papers, and the verdicts. The front page and the evidence page share them."""

from typing import Any, NamedTuple

import pandas as pd

from tlcore import compare

from . import verdicts
from .dtlda import claims as dtlda_claims
from .dtlda import grids as dtlda_grids
from .multidtnn import claims as multidtnn_claims
from .multidtnn import grids as multidtnn_grids
from .multidtnn import paper as multidtnn


class Runs(NamedTuple):
    """A paper's runs: those of its exhibits, a part of them trained for `longer`, and one `other` grid.

    That is D-TLDA with Eq. 4 as a sum, and MultiDTNN's sweep of λ.
    """

    exhibits: pd.DataFrame
    longer: pd.DataFrame
    other: pd.DataFrame


def dtlda_runs(images: str, seeds: int, sweep_seeds: int, **how: Any) -> Runs:
    few = {"protocol": dtlda_grids.BOTH, "tasks": dtlda_grids.FIVE_TASKS, "seeds": sweep_seeds, **how}
    summed = compare(dtlda_grids.autoencoders(reconstruction="sum"), "20news", **few)
    return Runs(dtlda_grids.exhibit_runs(images, seeds, **how), dtlda_grids.trained_longer(images, **how), summed)


def multidtnn_runs(datasets: list[str], backbone: str, seeds: int, **how: Any) -> Runs:
    options = {"backbone": backbone, "seeds": min(seeds, multidtnn.RUNS), **how}
    longer = multidtnn_grids.trained_longer(datasets, backbone=backbone, **how)
    return Runs(multidtnn_grids.thirteen(datasets, **options), longer, multidtnn_grids.trade_offs(datasets, **options))


def on_dtlda(runs: Runs) -> pd.DataFrame:
    return verdicts.judge(dtlda_claims.CLAIMS, dtlda_claims.cases(runs.exhibits, runs.longer, runs.other))


def on_multidtnn(runs: Runs) -> pd.DataFrame:
    return verdicts.judge(multidtnn_claims.CLAIMS, multidtnn_claims.cases(runs.exhibits, runs.other, runs.longer))
