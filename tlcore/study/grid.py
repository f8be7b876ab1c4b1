"""A run, its key, and grids of runs."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from tlcore.data.cache import fingerprint
from tlcore.data.corpus import Corpus
from tlcore.methods import estimator_class
from tlcore.study.benchmarks import DEFAULT_BACKBONE, benchmark, data_identity, frozen
from tlcore.study.methods import Methods, as_methods, full_params
from tlcore.study.protocols import STUDY_BEHAVIOUR, Split, make_split, parse_protocol
from tlcore.study.user_code import pack

#: The published records of these data sets hold fits on target rows in the data set's own order. tlcore's own methods
#: read nothing from a row's position, and keep that order there. Taking a name out retires that data set's records.
UNSHUFFLED = frozenset({"20news", "vehicles", "office31", "office-caltech", "pacs"})


@dataclass(frozen=True)
class Run:
    """One fit. `backbone` is empty for data sets with fixed features.

    `method` is one of tlcore's names, or the class of an outside `estimator`. `label` is what a table calls it.
    """

    data: str
    protocol: str
    task: str
    method: str
    seed: int = 0
    params: Mapping[str, Any] = field(default_factory=dict)
    backbone: str = ""
    label: str = field(default="", repr=False, compare=False)
    estimator: Any = field(default=None, repr=False)

    @property
    def is_shuffled(self) -> bool:
        return self.estimator is not None or self.data not in UNSHUFFLED

    def split(self, corpus: Corpus) -> Split:
        """The rows of `corpus` that it fits and scores."""
        split = make_split(corpus, benchmark(self.data), self.protocol, self.task, self.seed)
        return split.shuffled(self.seed) if self.is_shuffled else split

    def fields(self) -> dict[str, Any]:
        """What a record holds of the run."""
        names = ("data", "protocol", "task", "method", "seed", "params", "backbone")
        return {name: getattr(self, name) for name in names if name != "backbone" or self.backbone}


def keys_of(runs: Iterable[Run]) -> list[str]:
    """For each run, a hash of everything that its result depends on."""
    identity, code = cache(data_identity), {}
    keys = []
    for run in runs:
        if run.estimator is None:
            method = [run.method, estimator_class(run.method).behaviour, full_params(run.method, run.params)]
        else:
            if id(run.estimator) not in code:
                code[id(run.estimator)] = pack(run.estimator).fingerprint
            method = [run.method, code[id(run.estimator)]]
        trained_part = run.backbone.removesuffix(frozen(run.backbone))
        where = [run.data, run.protocol, run.task, run.seed, trained_part]
        order = "shuffled" if run.is_shuffled else 1  # the published keys of unshuffled runs hold a 1 here
        keys.append(fingerprint([STUDY_BEHAVIOUR, order, where, method, identity(run.data, run.backbone)]))
    return keys


def listed(value: Any) -> list:
    """A name or a mapping as a list of one, and any other collection as a list."""
    return [value] if isinstance(value, str | Mapping) else list(value)


def grid(
    data: str | Iterable[str],
    protocol: str | Iterable[str] | None,
    method: Methods,
    params: Mapping[str, Any] | Iterable[Mapping[str, Any]] = ({},),
    *,
    tasks: str | Iterable[str] = "one",
    seeds: int = 1,
    backbone: str = DEFAULT_BACKBONE,
) -> list[Run]:
    """Every combination of the arguments, which mean what they do in `tlcore.compare`.

    Each of `params` is set on each method. Where neither the method nor the protocol is random, only seed 0 is run.
    """
    if isinstance(seeds, bool) or not isinstance(seeds, int) or seeds < 1:
        raise ValueError(f"seeds must be a whole number of at least 1; got {seeds!r}.")
    methods, runs = as_methods(method, listed(params)), []
    for name in listed(data):
        bench = benchmark(name)
        named_tasks: Sequence[str] = [task for spec in listed(tasks) for task in bench.tasks(spec)]
        for how, entry in itertools.product(listed(protocol or bench.default_protocol), methods):
            random = parse_protocol(how, bench)[0].uses_seed or entry.stochastic
            asked_to_fine_tune = not bench.recipe and backbone != frozen(backbone)
            if asked_to_fine_tune and entry.estimator is not None and not entry.fine_tunes:
                raise ValueError(
                    f"{entry.label} has no backbone to train, so it cannot take {backbone!r}. "
                    f"Use {frozen(backbone)!r}, or build the method on tlcore's DeepClassifier."
                )
            network = "" if bench.recipe else backbone if entry.fine_tunes else frozen(backbone)
            runs += [
                Run(name, how, task, entry.name, seed, entry.params, network, entry.label, entry.estimator)
                for task in named_tasks
                for seed in range(seeds if random else 1)
            ]
    return runs
