"""A run, its key, and grids of runs."""

import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from tlcore.data.cache import fingerprint
from tlcore.methods.settings import check_settings
from tlcore.methods.shallow.baselines import method_class
from tlcore.study.benchmarks import FINE_TUNE, benchmark, frozen, task_domains
from tlcore.study.probes import PROBES
from tlcore.study.protocols import parse_protocol

#: Raise this when a change to protocols, measures or shared scaling alters every method's records.
STUDY_BEHAVIOUR = 1
_SET_BY_THE_STUDY = ("random_state", "device", "backbone")


@dataclass(frozen=True)
class Run:
    """One fit. `backbone` is empty for data sets with fixed features."""

    data: str
    protocol: str
    task: str
    method: str
    seed: int = 0
    params: Mapping[str, Any] = field(default_factory=dict)
    backbone: str = ""

    def key(self, data_identity: Sequence[str]) -> str:
        """A hash of everything that the result depends on."""
        method = _resolved(self.method, json.dumps(self.params))
        where = [self.data, self.protocol, self.task, self.seed, self.backbone.startswith(FINE_TUNE)]
        return fingerprint([STUDY_BEHAVIOUR, where, method, data_identity])


@cache
def _resolved(method: str, params: str) -> list:
    """The method's name, behaviour version and full, checked parameters."""
    given = json.loads(params)
    if method in PROBES:
        return [method, given]
    model = method_class(method)()
    defaults = {name: value for name, value in model.get_params().items() if name not in _SET_BY_THE_STUDY}
    if unknown := given.keys() - defaults.keys():
        raise ValueError(
            f"{method} has no parameter {min(unknown)!r} that a run may set. It has: {', '.join(defaults)}."
        )
    check_settings(model.set_params(**given))
    return [method, model.behaviour, {n: type(default)(given.get(n, default)) for n, default in defaults.items()}]


def _listed(value: Any) -> list:
    return [value] if isinstance(value, str | Mapping) else list(value)


def grid(
    data: str | Iterable[str],
    protocol: str | Iterable[str],
    method: str | Iterable[str],
    params: Mapping[str, Any] | Iterable[Mapping[str, Any]] = ({},),
    *,
    tasks: str | Iterable[str] = "one",
    seeds: int = 1,
    backbone: str = "resnet50",
) -> list[Run]:
    """Every combination of the arguments.

    `tasks` are names such as ``A+D->W``, or ``one`` for every ordered pair of domains, or ``others``
    for each target with the other domains as sources. Where neither the method nor the protocol is
    random, only seed 0 is run. A `backbone` such as ``finetune:alexnet`` is fine-tuned by the deep
    methods and frozen for the others.
    """
    if not isinstance(seeds, int) or seeds < 1:
        raise ValueError(f"seeds must be a whole number of at least 1; got {seeds!r}.")
    runs = []
    for name, how, which, setting in itertools.product(*map(_listed, (data, protocol, method, params))):
        bench = benchmark(name)
        _resolved(which, json.dumps(setting))
        random = parse_protocol(how, bench)[0].uses_seed or (which not in PROBES and method_class(which).stochastic)
        deep = which not in PROBES and hasattr(method_class(which), "backbone")
        network = "" if bench.recipe else backbone if deep else frozen(backbone)
        runs += [
            Run(name, how, task, which, seed, dict(setting), network)
            for task in _tasks(name, tasks)
            for seed in range(seeds if random else 1)
        ]
    return runs


def _tasks(data: str, tasks: str | Iterable[str]) -> list[str]:
    bench = benchmark(data)
    named = [t for task in _listed(tasks) for t in (bench.tasks(task) if task in {"one", "others"} else [task])]
    for task in named:
        domains = task_domains(task)
        if not task.endswith(f"->{domains[-1]}") or len(set(domains) & bench.domains.keys()) != len(domains):
            raise ValueError(
                f"{bench.title} has no task {task!r}. Write one like {bench.tasks()[0]!r}, "
                f"from the distinct domains {', '.join(bench.domains)}."
            )
    return named
