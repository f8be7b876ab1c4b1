"""The seventeen real shifts on which methods are compared, and the methods."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from tlcore import AutoTransfer, compare
from tlcore.methods.shallow.baselines import LR, SKADA_ADAPTERS, Skada
from tlcore.study.benchmarks import benchmark


class Shift(NamedTuple):
    """One set of the suite. AutoTransfer was designed on the `development` sets, and only then run on the others."""

    kind: str
    development: bool
    question: str
    domains: str
    tasks: str = "one"
    backbone: str = "mobilenet"


SUITE = {
    "mushrooms": Shift("Tables", True, "Is it edible?", "Two shapes of stalk"),
    "heart": Shift("Tables", True, "Is there heart disease?", "Four hospitals, three to one", tasks="others"),
    "churn": Shift("Tables", True, "Will the customer leave?", "With and without voice mail"),
    "storms": Shift("Tables", True, "Which of five kinds of storm?", "Before and from 2005"),
    "phishing": Shift("Tables", False, "Is the site a fraud?", "Named and numeric addresses"),
    "jobs": Shift("Tables", False, "Which of four running times?", "Sent up to 14:00, and after"),
    "rodents": Shift("Tables", False, "Which of ten species?", "Before and from 1992"),
    "hotel": Shift("Tables", False, "Which of five market segments?", "Before and from February 2017"),
    "usps-mnist": Shift("Images", True, "Which digit, from its pixels?", "Two collections"),
    "surf": Shift("Images", True, "Which of ten objects, from SURF features?", "Four kinds of photo"),
    "coil": Shift("Images", False, "Which of 20 objects, from its pixels?", "Two sets of angles"),
    "office31": Shift(
        "Images", False, "Which of 31 objects, from ResNet-50?", "Three kinds of photo", backbone="resnet50"
    ),
    "amazon-400": Shift("Texts", True, "Is the review positive, from 400 terms?", "Four products"),
    "sentences": Shift("Texts", True, "Is the sentence positive?", "Three review sites"),
    "topics": Shift("Texts", True, "Which of four broad topics?", "Three sets of newsgroups"),
    "reviews": Shift("Texts", False, "Is the review positive?", "Four products"),
    "20news": Shift("Texts", False, "Is the post about graphics?", "Five other newsgroups, disjoint rows"),
}
#: The two classifiers that do not adapt. Gains are measured over the better of them.
PLAIN = {"LR": LR(C=30), "Forest": "Forest"}
RIVALS = {
    "SPL": "SPL",
    "TLDA": "TLDA",
    "D-TLDA": "DTLDA",
    "MultiDTNN": "MultiDTNN",
    "DAN": "DAN",
    "ARTL": "ARTL",
    "TCA": "TCA",
    **{f"skada {name}": Skada(adapter=name) for name in SKADA_ADAPTERS},
}
#: In a set with fewer tasks than this, one run's luck would show in the mean, so every method gets all the seeds.
FEW_TASKS = 6


def run(methods: Mapping[str, Any], sets: list[str], seeds: int, *, always: bool = False, **how: Any) -> pd.DataFrame:
    """The methods on these sets. Sets of many tasks get one seed, unless all are wanted `always`."""
    parts = []
    for name in sets:
        shift, bench = SUITE[name], benchmark(name)
        count = seeds if always or len(bench.tasks(shift.tasks)) < FEW_TASKS else 1
        runs = compare(methods, name, tasks=shift.tasks, backbone=shift.backbone, seeds=count, **how)
        parts.append(runs.assign(title=bench.title, kind=shift.kind))
    return pd.concat(parts, ignore_index=True)


def run_all(sets: list[str], seeds: int, settings: Mapping[str, Any] | None = None, **how: Any) -> pd.DataFrame:
    """All sixteen methods. `settings` are parameters of AutoTransfer."""
    main = {"AutoTransfer": AutoTransfer(**settings or {}), **PLAIN}
    return pd.concat([run(main, sets, seeds, always=True, **how), run(RIVALS, sets, seeds, **how)])


def mean_accuracies(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a set and one column a method."""
    return runs.pivot_table("accuracy", "title", "method", sort=False)


def mean_ranks(means: pd.DataFrame) -> pd.Series:
    """Each method's mean rank over the sets, the best first."""
    return means.rank(axis=1, ascending=False).mean().sort_values()


def gains(means: pd.DataFrame) -> pd.DataFrame:
    """The points by which each method beats the better plain classifier on each set."""
    return means.sub(means[list(PLAIN)].max(axis=1), axis=0)
