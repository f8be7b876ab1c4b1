"""The grids that several chapters on MultiDTNN run."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from tlcore import DAN, DDC, DHN, SDT, DeepCORAL, MultiDTNN, SourceOnly, compare
from tlcore.study.benchmarks import benchmark

from .paper import MULTI_SOURCE, ONE_SOURCE

#: The range in which the paper searches λ.
NINE_VALUES = [0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0, 50.0, 100.0]


def thirteen(
    data: list[str],
    methods: Sequence[str] = (*ONE_SOURCE, *MULTI_SOURCE),
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Single-source methods on every pair of domains, and all methods with the other domains as sources.

    `settings` are parameters of MultiDTNN.
    """
    every = [MultiDTNN(**settings or {}) if method == "MultiDTNN" else method for method in methods]
    single = [method for method in methods if method not in MULTI_SOURCE]
    pairs = [compare(single, data, tasks="one", **options)] if single else []
    return pd.concat([*pairs, compare(every, data, tasks="others", **options)], ignore_index=True)


def joined(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables of runs as one, in which a method has its bare name at every setting."""
    return pd.concat(parts, ignore_index=True).assign(method=lambda runs: runs.method_class)


def first_task(data: str) -> str:
    """The first target of the data set's table, with all other domains as sources."""
    return benchmark(data).tasks("others")[0]


def trade_offs(
    data: list[str], values: Sequence[float] = NINE_VALUES, settings: Mapping[str, Any] | None = None, **options: Any
) -> pd.DataFrame:
    """MultiDTNN at each λ, on the first task of each data set."""
    models = [MultiDTNN(**{**(settings or {}), "trade_off": value}) for value in values]
    return joined([compare(models, name, tasks=first_task(name), **options) for name in data])


def longer(settings: Mapping[str, Any]) -> dict[str, Any]:
    """These settings of the deep methods, with four times the steps."""
    return {**settings, "max_iter": 4 * SourceOnly(**settings).max_iter}


def deep_methods(data: list[str], settings: Mapping[str, Any], values: Sequence[float], **options: Any) -> pd.DataFrame:
    """The deep methods on a part of the tables: one seed, and every task that has a data set's first target.

    `settings` are parameters that they all share. MultiDTNN runs at each of the `values` of λ.
    """
    networks = [method(**settings) for method in (SourceOnly, DAN, SDT, DHN, DeepCORAL, DDC)]
    ensembles = [MultiDTNN(**settings, trade_off=value) for value in values]
    parts = []
    for name in data:
        sources, target = first_task(name).split("->")
        tasks = [*(f"{source}->{target}" for source in sources.split("+")), first_task(name)]
        parts.append(compare(networks, name, tasks=tasks, seeds=1, **options))
        parts.append(compare(ensembles, name, tasks=first_task(name), seeds=1, **options))
    return joined(parts)


def trained_longer(data: list[str], **options: Any) -> pd.DataFrame:
    """`deep_methods` at four times their usual steps, with MultiDTNN at its own λ and at both ends of the range."""
    return deep_methods(data, longer({}), (NINE_VALUES[0], MultiDTNN().trade_off, NINE_VALUES[-1]), **options)
