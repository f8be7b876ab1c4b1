"""The study's public functions. They stand above `study` and `adapt`, because their data may be the user's files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from tlcore.study.benchmarks import BENCHMARKS, DEFAULT_BACKBONE, benchmark, frozen, load, own_benchmark, task_domains
from tlcore.study.grid import grid
from tlcore.study.methods import Methods
from tlcore.study.protocols import make_split
from tlcore.study.refit import Refit, refit_row
from tlcore.study.study import Study
from tlcore.study.tasks import Task, make_task

if TYPE_CHECKING:
    from tlcore.adapt import Columns

#: A benchmark's name, a mapping from domains' names to pairs (X, y), a folder of domains, or a list of their paths.
Data: TypeAlias = str | os.PathLike | Mapping[str, tuple[Any, Any]] | Sequence[str | os.PathLike]


def _data_names(data: Data, backbone: str, device: str, columns: "Columns | None") -> list[str]:
    """The names by which runs know `data`. The user's own domains are read, and become a benchmark."""
    if isinstance(data, Mapping):
        return [own_benchmark(data)]
    entries = [data] if isinstance(data, str | os.PathLike) else list(data)
    if all(isinstance(entry, str) and entry in BENCHMARKS for entry in entries):
        return [str(entry) for entry in entries]
    from tlcore.adapt.reading.labelled import read_labelled_domains

    paths = [Path(entry).expanduser() for entry in entries]
    if absent := [path for path in paths if not path.exists()]:
        raise ValueError(
            f"Unknown data {str(absent[0])!r}: no such file or folder, and not one of {', '.join(BENCHMARKS)}."
        )
    title = paths[0].resolve().name if len(paths) == 1 else "own"
    return [own_benchmark(read_labelled_domains(paths, columns, frozen(backbone), device), title)]


def load_task(
    data: Data,
    task: str,
    protocol: str | None = None,
    backbone: str = DEFAULT_BACKBONE,
    seed: int = 0,
    *,
    device: str = "cpu",
    columns: "Columns | None" = None,
) -> Task:
    """The very rows that a run of `compare` fits and scores. The arguments are as there, but each names one thing.

    Examples
    --------
    >>> from tlcore import SPL, load_task
    >>> task = load_task("digits", "plain->slanted")
    >>> model = SPL().fit(task.X, task.y, sample_domain=task.sample_domain)
    >>> model.score(task.X[task.scored], task.y_true) > 0.7
    True
    """
    names = _data_names(data, backbone, device, columns)
    if len(names) != 1:
        raise ValueError("load_task takes one data set.")
    bench = benchmark(names[0])
    if bench.tasks(task) != [task]:
        raise ValueError(f"load_task takes one task, such as {bench.tasks(task)[0]!r}.")
    corpus = load(names[0], "" if bench.recipe else backbone, task_domains(task), device)
    split = make_split(corpus, bench, protocol or bench.default_protocol, task, seed)
    return make_task(corpus, split.shuffled(seed))


def compare(
    methods: Methods,
    data: Data,
    *,
    tasks: str | Iterable[str] = "one",
    protocol: str | Iterable[str] | None = None,
    backbone: str = DEFAULT_BACKBONE,
    seeds: int = 3,
    jobs: int = -1,
    device: str = "cpu",
    scheduler: str = "",
    recompute: bool = False,
    dry_run: bool = False,
    columns: "Columns | None" = None,
) -> pd.DataFrame:
    """Run every method on every task, reusing stored runs. It first says how many are missing, and how long they take.

    Parameters
    ----------
    methods : name, estimator, list or mapping
        tlcore's names, such as ``"DAN"``, or any scikit-learn classifiers, skada's pipelines included. A mapping gives
        each a label; in a list, one estimator at several settings is labelled by those. One whose `fit` takes no
        `sample_domain` is fitted on the labelled rows alone.
    data : name, mapping, folder or list
        A benchmark such as ``"office31"``, or a list of them; a mapping from domains' names to pairs ``(X, y)``; or a
        folder, or a list of paths, whose entries are labelled domains in any form that ``tlcore adapt`` reads.
    tasks : str or list of str
        ``"one"`` is every ordered pair of domains, and ``"others"`` is each target with all other domains as its
        sources. A task can also be named, as in ``"A+D->W"``.
    protocol : str or list of str, optional
        How a task's rows are split and which labels are shown. The default is ``"unsupervised"``, or ``"disjoint"``
        where all domains share a class.
    backbone : str
        The network that turns images into features.
    seeds : int
        The runs of each task. A run's seed replaces every `random_state` in the estimator. Where neither the protocol
        nor the method is random, there is one run.
    jobs, device, scheduler, recompute, dry_run
        As in `tlcore.study.study.Study`. After a dry run, the missing runs have no accuracy.
    columns : tlcore.adapt.Columns, optional
        Which columns of the user's files hold labels, texts and ids.

    Returns
    -------
    DataFrame
        One row a run, with the columns ``data``, ``protocol``, ``task``, ``method``, ``seed`` and ``accuracy`` (in
        percent), any other scores, and every parameter. A parameter whose name is taken gets the prefix ``param_``.

    Examples
    --------
    >>> from tlcore import compare
    >>> from sklearn.naive_bayes import GaussianNB
    >>> runs = compare(["SPL", GaussianNB()], "digits", tasks="plain->slanted", seeds=1, jobs=1)
    >>> runs.method.tolist()
    ['SPL', 'GaussianNB']
    """
    names = _data_names(data, backbone, device, columns)
    runs = grid(names, protocol, methods, tasks=tasks, seeds=seeds, backbone=backbone)
    return Study(jobs, device, scheduler, recompute, dry_run).run(runs)


def refit(
    row: Mapping[str, Any] | pd.Series,
    method: Any = None,
    data: Data | None = None,
    *,
    backbone: str = DEFAULT_BACKBONE,
    device: str = "cpu",
    columns: "Columns | None" = None,
) -> Refit:
    """Fit one row of the table of `compare` or `load_runs` again, and return its model and its predictions.

    A later Python process does not have your estimator or your domains. There, pass them as `method` and `data`, with
    the `backbone` and the `columns` by which they were read. A change that alters the run is an error.

    Examples
    --------
    >>> from tlcore import compare, refit
    >>> runs = compare("ELM", "digits", tasks="plain->slanted", seeds=1, jobs=1)
    >>> refit(runs.iloc[0]).accuracy == runs.accuracy[0].item()
    True
    """
    if data is not None and row["data"] not in _data_names(data, backbone, device, columns):
        raise ValueError(f"This row was computed on other data than that given, which it calls {row['data']!r}.")
    return refit_row(row, method, device)
