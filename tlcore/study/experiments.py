"""The grids that several notebooks share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tlcore.study.benchmarks import benchmark
from tlcore.study.grid import Run, grid

#: Five tasks in which each domain is once the source and once the target, for sweeps beyond the paper.
FIVE_TASKS = ("D1->D2", "D2->D3", "D3->D4", "D4->D5", "D5->D1")
#: The values from which the D-TLDA paper draws α and β. MultiDTNN's λ spans the same range.
NINE_VALUES = (0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0, 50.0, 100.0)
ONE_SOURCE = ("SourceOnly", "DTLC", "STLCF", "DAN", "SDT", "DHN", "ARTL", "DeepCORAL", "DDC")
MULTI_SOURCE = ("TaskTrAdaBoost", "FastDAM", "IMTL", "MultiDTNN")
_MSDA_SEEDS = 3

Names = str | Sequence[str]


def tied(weights: Iterable[float], **others: Any) -> list[dict[str, Any]]:
    """Settings with α = β."""
    return [{"alpha": weight, "beta": weight, **others} for weight in weights]


def filtered(data: Names, protocols: Names, settings: Sequence[Mapping] = ({},), **options: Any) -> list[Run]:
    """D-TLDA as the paper has it: u alone decides what stays."""
    return grid(data, protocols, "DTLDA", [{"min_fraction": 0, **s} for s in settings], **options)


def autoencoders(data: Names, protocols: Names, settings: Sequence[Mapping] = ({},), **options: Any) -> list[Run]:
    """TLDA and D-TLDA. Each fit gives both heads, so these are the paper's four variants."""
    plain = [{name: value for name, value in s.items() if name != "u"} for s in settings]
    return grid(data, protocols, "TLDA", plain, **options) + filtered(data, protocols, settings, **options)


def dtlda_rivals(data: Names, protocols: Names, *, seeds: int, tasks: Names = "one") -> list[Run]:
    """The six methods that the D-TLDA paper compares with. One TCA fit gives all eight widths."""
    return (
        grid(data, protocols, "TCA", {"n_components": 80}, seeds=seeds, tasks=tasks)
        + grid(data, protocols, "MSDA", seeds=min(seeds, _MSDA_SEEDS), tasks=tasks)
        + grid(data, protocols, ["LR", "SVM", "NN", "ELM"], seeds=seeds, tasks=tasks)
    )


def thirteen(
    data: Names, protocol: str, methods: Sequence[str] = ONE_SOURCE + MULTI_SOURCE, **options: Any
) -> list[Run]:
    """Single-source methods on every pair of domains, and all methods with the other domains as sources."""
    single = [method for method in methods if method not in MULTI_SOURCE]
    return grid(data, protocol, single, **options) + grid(data, protocol, methods, tasks="others", **options)


def trade_offs(data: Sequence[str], protocol: str, values: Sequence[float] = NINE_VALUES, **options: Any) -> list[Run]:
    """MultiDTNN over λ, on the first target of each data set's table."""
    settings = [{"trade_off": value} for value in values]
    return [
        run
        for name in data
        for run in grid(name, protocol, "MultiDTNN", settings, tasks=benchmark(name).tasks("others")[:1], **options)
    ]


def paper_grids(
    seeds: int = 20,
    images: str = "vehicles",
    datasets: Sequence[str] = ("office31", "office-caltech", "pacs"),
    backbone: str = "resnet50",
) -> tuple[list[Run], list[Run], list[Run]]:
    """The runs of the 24 exhibits: D-TLDA's, MultiDTNN's tables, and its sweep of λ, which stop at ten seeds."""
    protocols = ("paper", "disjoint")
    options: dict[str, Any] = {"seeds": min(seeds, 10), "backbone": backbone}
    first = (
        autoencoders("20news", protocols, tied([5.0, 10.0]), seeds=seeds)
        + autoencoders(images, protocols, tied(NINE_VALUES[1:]), seeds=seeds)
        + dtlda_rivals(["20news", images], protocols, seeds=seeds)
    )
    return first, thirteen(datasets, "unsupervised", **options), trade_offs(datasets, "unsupervised", **options)
