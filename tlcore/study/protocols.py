"""Which rows a run trains on, which labels it may see, and which rows are scored."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tlcore.data.corpus import Corpus
from tlcore.study.benchmarks import Benchmark, task_domains

# The few-shot protocol shows this many target labels a class. The target-labelled one has this many folds.
_SHOTS, _FOLDS = 3, 5
# The stress tests: the share of the classes that a target keeps, the share kept of its rarest class, and the share of
# many sources that are mislabelled.
_CLASSES_KEPT, _RAREST_SHARE, _MISLABELLED_SHARE = 1 / 3, 0.05, 0.3
#: The share of a thinned class that the skewed protocol keeps. Seeds take these in turn.
SKEWED_SHARES = (1 / 4, 1 / 10, 0)
# With the seed, this picks the random stream that shuffles the target.
_SHUFFLING = 1
#: Raise this when a change to protocols, to shared scaling or to a shared score alters every method's records.
STUDY_BEHAVIOUR = 2


@dataclass(frozen=True)
class Split:
    """Corpus `rows` with their true class numbers. `given` marks target rows whose label is shown."""

    rows: np.ndarray
    truth: np.ndarray
    domain: np.ndarray
    given: np.ndarray
    classes: np.ndarray
    task: str = ""

    @property
    def scored(self) -> np.ndarray:
        return (self.domain < 0) & ~self.given

    @property
    def visible_labels(self) -> np.ndarray:
        """What a method receives: scored rows' labels never leave the study."""
        return np.where(self.scored, -1, self.truth)

    def take(self, keep: np.ndarray) -> "Split":
        return replace(
            self, rows=self.rows[keep], truth=self.truth[keep], domain=self.domain[keep], given=self.given[keep]
        )

    def target_classes(self, rng: np.random.RandomState) -> list[np.ndarray]:
        """The positions of each class's target rows, shuffled."""
        target = self.domain < 0
        return [rng.permutation(np.flatnonzero(target & (self.truth == c))) for c in np.unique(self.truth[target])]

    def with_target(self, positions: list[np.ndarray]) -> "Split":
        return self.take(np.concatenate([np.flatnonzero(self.domain >= 0), *positions]))

    def shuffled(self, seed: int) -> "Split":
        """The sources' rows, then the target's in random order. Data sets are often sorted by class."""
        # The protocols' own draws use the bare seed, and this one must not repeat them.
        rng = np.random.RandomState([seed, _SHUFFLING])
        return self.with_target([rng.permutation(np.flatnonzero(self.domain < 0))])

    def with_given(self, positions: list[np.ndarray]) -> "Split":
        return replace(self, given=np.isin(np.arange(len(self.rows)), np.concatenate(positions)))


def _whole(corpus: Corpus, bench: Benchmark, task: str) -> Split:
    """Every row of every domain. With a shared class, its rows stand in each domain, as class 1."""
    names = [bench.domains[name] for name in task_domains(task)]
    if bench.shared_class:
        parts = [np.flatnonzero(np.isin(corpus.label, [name, bench.shared_class])) for name in names]
    else:
        parts = [np.flatnonzero(corpus.domain == name) for name in names]
    rows = np.concatenate(parts)
    labels = corpus.label[rows] == bench.shared_class if bench.shared_class else corpus.label[rows]
    domain = np.repeat([*range(len(names) - 1), -1], [len(part) for part in parts])
    classes, truth = np.unique(labels, return_inverse=True)
    if bench.shared_class:
        classes = np.array([f"not {bench.shared_class}", bench.shared_class])
    return Split(rows, truth, domain, np.zeros(len(rows), dtype=bool), classes, task)


def _unchanged(split: Split, seed: int, amount: float) -> Split:
    return split


def _halves(split: Split, seed: int, overlap: float) -> Split:
    """Sources take one half of each class and the target the other, slid so that `overlap` of class 1 is shared."""
    keep = []
    for domain in np.unique(split.domain):
        for label in (0, 1):
            rows = np.flatnonzero((split.domain == domain) & (split.truth == label))
            rows, half = np.random.RandomState(seed).permutation(rows), len(rows) // 2
            shared = round(overlap * half) if label == 1 else 0
            start = 0 if domain >= 0 else half - shared
            keep.append(rows[start : start + half])
    return split.take(np.sort(np.concatenate(keep)))


def _few_shot(split: Split, seed: int, amount: float) -> Split:
    classes = split.target_classes(np.random.RandomState(seed))
    return split.with_given([rows[: min(_SHOTS, len(rows) - 1)] for rows in classes])


def _target_labelled(split: Split, seed: int, amount: float) -> Split:
    """Seeds 0 to 4 are the folds of one stratified partition, 5 to 9 those of the next."""
    order = np.concatenate(split.target_classes(np.random.RandomState(seed // _FOLDS)))
    shown = np.delete(order, np.s_[seed % _FOLDS :: _FOLDS])
    n = len(split.rows)
    # The shown rows stand twice: in the target with their labels, and as one more source.
    both = split.with_given([shown]).take(np.concatenate([np.arange(n), shown]))
    both.domain[n:], both.given[n:] = split.domain.max() + 1, False
    return both


def _missing_classes(split: Split, seed: int, amount: float) -> Split:
    """The target keeps a third of the classes, rounded up."""
    rng = np.random.RandomState(seed)
    classes = split.target_classes(rng)
    kept = rng.permutation(len(classes))[: math.ceil(_CLASSES_KEPT * len(classes))]
    return split.with_target([classes[label] for label in kept])


def _thinned(split: Split, classes: list[np.ndarray], shares: np.ndarray) -> Split:
    """The target keeps a share of each of its classes, rounded up."""
    return split.with_target(
        [rows[: math.ceil(share * len(rows))] for rows, share in zip(classes, shares, strict=True)]
    )


def _long_tailed(split: Split, seed: int, amount: float) -> Split:
    """The share kept of each target class falls geometrically from all to a twentieth."""
    rng = np.random.RandomState(seed)
    classes = split.target_classes(rng)
    shares = rng.permutation(np.geomspace(1, _RAREST_SHARE, len(classes)))
    return _thinned(split, classes, shares)


def _skewed(split: Split, seed: int, amount: float) -> Split:
    """Half of the target's classes are thinned: by seed 0 to a quarter, by seed 1 to a tenth, by seed 2 to nothing."""
    # The task takes part in the choice of classes, so that a set's tasks do not all lose the same ones.
    rng = np.random.RandomState([seed, *split.task.encode()])
    classes = split.target_classes(rng)
    thinned = rng.permutation(len(classes)) < len(classes) // 2
    shares = np.where(thinned, SKEWED_SHARES[seed % len(SKEWED_SHARES)], 1)
    return _thinned(split, classes, shares)


def _no_shift(split: Split, seed: int, amount: float) -> Split:
    """Half of each target class becomes the only source."""
    target = split.take(split.domain < 0)
    target.domain[np.concatenate([rows[::2] for rows in target.target_classes(np.random.RandomState(seed))])] = 0
    return target


def _relabel(split: Split, misleading: np.ndarray, rng: np.random.RandomState) -> Split:
    """Give each `misleading` source its own rotation of the labels, so that none is right."""
    truth, n_classes = split.truth.copy(), split.truth.max() + 1
    for source in misleading:
        rows = split.domain == source
        truth[rows] = (truth[rows] + rng.randint(1, n_classes)) % n_classes
    return replace(split, truth=truth)


def _deal(split: Split, count: int, rng: np.random.RandomState) -> Split:
    """Cut the sources into `count` in all, each a stratified part of one real source."""
    domain, real = split.domain.copy(), split.domain.max() + 1
    for source in range(real):
        rows = rng.permutation(np.flatnonzero(split.domain == source))
        rows = rows[np.argsort(split.truth[rows], kind="stable")]
        domain[rows] = np.resize(np.arange(source, max(count, real), real), len(rows))
    return replace(split, domain=domain)


def _misleading_source(split: Split, seed: int, amount: float) -> Split:
    """The first source is cut in two, and one half mislabelled."""
    rng, real = np.random.RandomState(seed), split.domain.max() + 1
    return _relabel(_deal(split, real + 1, rng), np.array([real]), rng)


def _many_sources(split: Split, seed: int, count: float) -> Split:
    """`count` sources, of which three in ten, rounded down, are mislabelled."""
    rng = np.random.RandomState(seed)
    return _relabel(_deal(split, int(count), rng), rng.permutation(int(count))[: int(_MISLABELLED_SHARE * count)], rng)


class Protocol(NamedTuple):
    """`shared_class` says which benchmarks it fits: True, False, or None for all."""

    cut: Callable[[Split, int, float], Split]
    shared_class: bool | None
    amounts: tuple[float, float] | None = None

    @property
    def uses_seed(self) -> bool:
        return self.cut is not _unchanged


def _after_halves(cut: Callable[[Split, int, float], Split]) -> Callable[[Split, int, float], Split]:
    return lambda split, seed, amount: cut(_halves(split, seed, 0), seed, amount)


PROTOCOLS = {
    "paper": Protocol(_unchanged, True),
    "disjoint": Protocol(_halves, True),
    "overlap": Protocol(_halves, True, (0, 1)),
    "disjoint-missing-classes": Protocol(_after_halves(_missing_classes), True),
    "disjoint-long-tailed": Protocol(_after_halves(_long_tailed), True),
    "disjoint-skewed": Protocol(_after_halves(_skewed), True),
    "unsupervised": Protocol(_unchanged, False),
    "few-shot": Protocol(_few_shot, False),
    "target-labelled": Protocol(_target_labelled, False),
    "missing-classes": Protocol(_missing_classes, False),
    "long-tailed": Protocol(_long_tailed, False),
    "skewed": Protocol(_skewed, False),
    "misleading-source": Protocol(_misleading_source, False),
    "sources": Protocol(_many_sources, False, (2, 100)),
    "no-shift": Protocol(_no_shift, None),
}


def parse_protocol(text: str, bench: Benchmark) -> tuple[Protocol, float]:
    """The protocol named by text such as ``disjoint`` or ``overlap:0.5``, and its amount."""
    fitting = {n: p for n, p in PROTOCOLS.items() if p.shared_class in {None, bool(bench.shared_class)}}
    name, _, amount = text.partition(":")
    if protocol := fitting.get(name):
        if not amount and not protocol.amounts:
            return protocol, 0.0
        numeric = amount.replace(".", "", 1).isdigit()
        if numeric and protocol.amounts and protocol.amounts[0] <= float(amount) <= protocol.amounts[1]:
            return protocol, float(amount)
    options = (f"{n}:<{p.amounts[0]} to {p.amounts[1]}>" if p.amounts else n for n, p in fitting.items())
    raise ValueError(f"{bench.title} has no protocol {text!r}. Choose from: {', '.join(options)}.")


def make_split(corpus: Corpus, bench: Benchmark, protocol: str, task: str, seed: int) -> Split:
    chosen, amount = parse_protocol(protocol, bench)
    return chosen.cut(_whole(corpus, bench, task), seed, amount)
