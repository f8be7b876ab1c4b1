"""The real shifts on which methods are compared, and each method's recipe for each kind of data."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from tlcore import ARTL, SPL, TCA, AutoTransfer, compare
from tlcore.methods.shallow.baselines import LR, SKADA_ADAPTERS, Skada
from tlcore.study.benchmarks import DEFAULT_BACKBONE, benchmark


class Shift(NamedTuple):
    """One set of the suite. No method was run on a `sealed` set until AutoTransfer's design was committed."""

    kind: str
    question: str
    domains: str
    tasks: str = "one"
    #: The network whose features stand for the images, if the set has no features of its own.
    backbone: str = ""
    sealed: bool = False


SUITE = {
    "mushrooms": Shift("Tables", "Is it edible?", "Two shapes of stalk"),
    "heart": Shift("Tables", "Is there heart disease?", "Four hospitals, three to one", tasks="others"),
    "churn": Shift("Tables", "Will the customer leave?", "With and without voice mail"),
    "storms": Shift("Tables", "Which of five kinds of storm?", "Before and from 2005"),
    "phishing": Shift("Tables", "Is the site a fraud?", "Named and numeric addresses"),
    "jobs": Shift("Tables", "Which of four running times?", "Sent up to 14:00, and after"),
    "rodents": Shift("Tables", "Which of ten species?", "Before and from 1992"),
    "hotel": Shift("Tables", "Which of five market segments?", "Before and from February 2017"),
    "occupancy": Shift("Tables", "Is anyone in the office?", "Three periods"),
    "usps-mnist": Shift("Images", "Which digit, from its pixels?", "Two collections"),
    "surf": Shift("Images", "Which of ten objects, from SURF features?", "Four kinds of photo"),
    "coil": Shift("Images", "Which of 20 objects, from its pixels?", "Two sets of angles"),
    "office31": Shift("Images", "Which of 31 objects, from ResNet-50?", "Three kinds of photo", backbone="resnet50"),
    "amazon-400": Shift("Texts", "Is the review positive, from 400 terms?", "Four products"),
    "sentences": Shift("Texts", "Is the sentence positive?", "Three review sites"),
    "topics": Shift("Texts", "Which of four broad topics?", "Three sets of newsgroups"),
    "reviews": Shift("Texts", "Is the review positive?", "Four products"),
    "20news": Shift("Texts", "Is the post about graphics?", "Five other newsgroups, disjoint rows"),
    "defects": Shift("Tables", "Has the Java class a defect?", "Seven projects, six to one", "others", sealed=True),
    "gas": Shift("Tables", "Which of six gases?", "Four periods of ageing sensors", sealed=True),
    "solar": Shift("Images", "Is the solar cell defective?", "Two kinds of silicon", backbone="dinov2", sealed=True),
    "crisis": Shift("Texts", "What does the tweet tell of?", "Six disasters, five to one", "others", sealed=True),
    "finance": Shift("Texts", "Is the news good, bad or neither?", "News and tweets", sealed=True),
}
#: The two classifiers that do not adapt. Gains are measured over the better of them.
PLAIN = {"LR": LR(C=30), "Forest": "Forest"}
#: In a set with fewer tasks than this, one run's luck would show in the mean, so every method gets all the seeds.
FEW_TASKS = 6
#: The parts of AutoTransfer, each with the settings that leave it out. The second lot acts on clusters alone.
WHOLE = "Nothing"
PARTS = {
    "Estimated shares": {"strategy": "centred"},
    "The target's structure": {"without": "structure"},
    "The check on trust": {"without": "trust"},
    "Centring": {"strategy": "uncentred"},
}
PARTS_FOR_CLUSTERS = {
    "Nearest examples": {"without": "examples"},
    "Class means": {"without": "means"},
    "Neighbours": {"without": "neighbours"},
    "Whitening": {"without": "whitening"},
}


def rivals(shift: Shift) -> dict[str, Any]:
    """The other methods, each with the settings that its authors give for this kind of data, if they give any."""
    methods: dict[str, Any] = {
        "SPL": "SPL",
        "TLDA": "TLDA",
        "D-TLDA": "DTLDA",
        "MultiDTNN": "MultiDTNN",
        "DAN": "DAN",
        "ARTL": "ARTL",
        "TCA": "TCA",
        "mSDA": "MSDA",
        **{f"skada {name}": Skada(adapter=name) for name in SKADA_ADAPTERS},
        "Commonest class": "Commonest",
    }
    if shift.kind == "Texts":
        methods["ARTL"] = ARTL(gamma=10.0)
    if shift.kind == "Images":
        methods["ARTL"] = ARTL(kernel="rbf", scaling="lengths")
        methods["TCA"] = TCA(scaling="lengths")
        methods["SPL"] = SPL(scaling="lengths", n_features=512 if shift.backbone else 128)
    return methods


def run(
    methods: Mapping[str, Any], name: str, seeds: int, *, skewed: bool = False, always: bool = False, **how: Any
) -> pd.DataFrame:
    """The methods on one set. A set of many tasks gets one seed, unless all are wanted `always`."""
    shift, bench = SUITE[name], benchmark(name)
    count = seeds if always or len(bench.tasks(shift.tasks)) < FEW_TASKS else 1
    protocol = None if not skewed else "disjoint-skewed" if bench.shared_class else "skewed"
    backbone = shift.backbone or DEFAULT_BACKBONE
    runs = compare(methods, name, protocol=protocol, tasks=shift.tasks, seeds=count, backbone=backbone, **how)
    return runs.assign(title=bench.title, kind=shift.kind, sealed=shift.sealed, skewed=skewed)


def run_all(sets: list[str], seeds: int, settings: Mapping[str, Any] | None = None, **how: Any) -> pd.DataFrame:
    """Every method on every set, with the targets as they are. `settings` are parameters of AutoTransfer."""
    main = {"AutoTransfer": AutoTransfer(**settings or {}), **PLAIN}
    parts = [run(main, name, seeds, always=True, **how) for name in sets]
    parts += [run(rivals(SUITE[name]), name, seeds, **how) for name in sets]
    return pd.concat(parts, ignore_index=True)


def run_skewed(sets: list[str], seeds: int, settings: Mapping[str, Any] | None = None, **how: Any) -> pd.DataFrame:
    """AutoTransfer and logistic regression on skewed targets. Each seed thins the classes to another degree."""
    methods = {"AutoTransfer": AutoTransfer(**settings or {}), "LR": PLAIN["LR"]}
    return pd.concat([run(methods, name, seeds, skewed=True, always=True, **how) for name in sets], ignore_index=True)


def run_ablation(sets: list[str], settings: Mapping[str, Any] | None = None, **how: Any) -> pd.DataFrame:
    """AutoTransfer whole, and without each part, on whole targets and on targets skewed to a quarter and a tenth."""
    parts = []
    for name in sets:
        changes = {WHOLE: {}, **PARTS, **(PARTS_FOR_CLUSTERS if SUITE[name].kind == "Images" else {})}
        methods = {part: AutoTransfer(**settings or {}).set_params(**change) for part, change in changes.items()}
        parts += [run(methods, name, 1, **how), run(methods, name, 2, skewed=True, always=True, **how)]
    return pd.concat(parts, ignore_index=True)


def mean_accuracies(runs: pd.DataFrame, measure: str = "accuracy") -> pd.DataFrame:
    """One row a set and one column a method."""
    return runs.pivot_table(measure, "title", "method", sort=False)


def mean_ranks(means: pd.DataFrame) -> pd.Series:
    """Each method's mean rank over the sets, the best first."""
    return means.rank(axis=1, ascending=False).mean().sort_values()


def gains(means: pd.DataFrame) -> pd.DataFrame:
    """The points by which each method beats the better plain classifier on each set."""
    return means.sub(means[list(PLAIN)].max(axis=1), axis=0)
