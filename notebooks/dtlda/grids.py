"""The methods and tasks that several chapters on D-TLDA run."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from tlcore import DTLDA, TCA, TLDA, compare

from .paper import PLAIN

BOTH = ["paper", "disjoint"]
#: Five tasks in which each domain is once the source and once the target, for sweeps beyond the paper.
FIVE_TASKS = ["D1->D2", "D2->D3", "D3->D4", "D4->D5", "D5->D1"]
#: The values from which the paper draws α and β. Its Figure 4 leaves out the first.
NINE_VALUES = [0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0, 50.0, 100.0]
#: The values of α = β at which the image tasks are also trained for longer.
FOUR_VALUES = [0.05, 1.0, 10.0, 100.0]
# mSDA is slow and draws no random numbers, so it runs on this many of the disjoint splits.
_MSDA_SEEDS = 3


def filtered(**settings: Any) -> DTLDA:
    """D-TLDA as the paper has it: u alone decides what stays."""
    return DTLDA(min_fraction=0).set_params(**settings)


def autoencoders(u: float = 1e-5, **settings: Any) -> list[TLDA]:
    """TLDA and D-TLDA. Each fit gives both heads, so these are the paper's four variants."""
    of_the_filter = DTLDA().get_params().keys() - TLDA().get_params().keys()
    shared = {name: value for name, value in settings.items() if name not in of_the_filter}
    return [TLDA(**shared), filtered(u=u, **settings)]


def tied(weights: Sequence[float], **settings: Any) -> list[TLDA]:
    """Both autoencoders at each of these values of α = β."""
    return [model for weight in weights for model in autoencoders(**{"alpha": weight, "beta": weight} | settings)]


def rivals(data: str | list[str], seeds: int, **options: Any) -> pd.DataFrame:
    """The runs of the six methods that the paper compares with. One TCA fit gives all eight widths."""
    quick = compare([TCA(n_components=80), *PLAIN], data, seeds=seeds, **options)
    return pd.concat([quick, compare("MSDA", data, seeds=min(seeds, _MSDA_SEEDS), **options)], ignore_index=True)


def trained_longer(images: str, settings: Mapping[str, Any] | None = None, **options: Any) -> pd.DataFrame:
    """The autoencoders with no stopping rule, on five tasks at one seed, for several times their usual steps."""
    no_rule = {**(settings or {}), "tol": 0}
    on_text = autoencoders(**no_rule | {"max_iter": 300})
    on_images = tied(FOUR_VALUES, **no_rule)
    for model in on_images:
        model.set_params(max_iter=5000 if isinstance(model, DTLDA) else 700)
    options |= {"protocol": BOTH, "tasks": FIVE_TASKS, "seeds": 1}
    return pd.concat([compare(on_text, "20news", **options), compare(on_images, images, **options)], ignore_index=True)


def exhibit_runs(images: str, seeds: int, **how: Any) -> pd.DataFrame:
    """All the runs behind the paper's tables and figures."""
    options = {"protocol": BOTH, "seeds": seeds, **how}
    on_text = compare(tied([5.0, 10.0]), "20news", **options)
    on_images = compare(tied(NINE_VALUES[1:]), images, **options)
    return pd.concat([on_text, on_images, rivals(["20news", images], **options)], ignore_index=True)
