"""What the D-TLDA paper prints, and what it calls things. None of these numbers is a result of this project."""

import pandas as pd

from tlcore.report import style

#: Mean accuracy over the 20 tasks, from section 5.3 of the paper.
PRINTED = pd.DataFrame(
    {
        "TCA (oracle)": (75.5, 68.3),
        "mSDA": (83.3, 73.32),
        "LR": (80.5, 77.1),
        "SVM": (84.4, 71.38),
        "NN": (80.56, 65.8),
        "ELM": (85.18, 72.91),
        "TLDA-1": (88.7, 82.6),
        "TLDA-2": (90.1, 87.7),
        "D-TLDA-1": (90.8, 93.2),
        "D-TLDA-2": (92.1, 93.7),
    },
    index=["ImageNet", "20 Newsgroups"],
).T
#: The value of α and of β behind those means, and the runs behind each.
WEIGHT, RUNS = 10.0, 20

VARIANTS = ["TLDA-1", "TLDA-2", "D-TLDA-1", "D-TLDA-2"]
TRANSFER = ["TCA", "TCA (oracle)", "mSDA"]
PLAIN = ["LR", "SVM", "NN", "ELM"]
COLOURS = dict(zip(VARIANTS, (style.SKY, style.BLUE, style.ORANGE, style.RED), strict=True))
COLOURS |= {"LR": style.GREEN, "LR with the filter": style.PURPLE}
PROTOCOL_TITLES = {"paper": "Shared rows", "disjoint": "Disjoint rows"}
RECONSTRUCTED = "Algorithm 1 and this exhibit's form are reconstructed."
#: TCA's number of components where target labels may not choose it.
TCA_WIDTH = 30
_NAMES = {"TLDA": "TLDA-2", "DTLDA": "D-TLDA-2", "MSDA": "mSDA", "FilteredLR": "LR with the filter"}


def printed_for(data: str) -> pd.Series:
    """The paper's means for this kind of data."""
    return PRINTED["20 Newsgroups" if data.startswith("20news") else "ImageNet"]


def is_the_papers(data: str) -> bool:
    return data in {"20news", "imagenet"}


def named(runs: pd.DataFrame) -> pd.DataFrame:
    """One row a reported number, with the paper's `name` for it and the protocol's title in `rows_used`.

    An autoencoder gives one for each head. TCA gives its fixed width, and the width that is best on average by the
    targets' labels, which is how the paper chose.
    """
    runs = runs.reset_index(drop=True)
    runs = runs.assign(name=runs.method_class.replace(_NAMES), rows_used=runs.protocol.replace(PROTOCOL_TITLES))
    parts = [runs[runs.method_class != "TCA"]]
    if "label_head" in runs:
        autoencoders = runs[runs.label_head.notna()]
        parts.append(autoencoders.assign(name=autoencoders.name.str[:-1] + "1", accuracy=autoencoders.label_head))
    for _, tca in runs[runs.method_class == "TCA"].groupby(["data", "protocol"]):
        widths = pd.DataFrame(tca.by_width.tolist(), tca.index).rename(columns=lambda place: 10 * (place + 1))
        parts.append(tca.assign(accuracy=widths[TCA_WIDTH]))
        parts.append(tca.assign(name="TCA (oracle)", accuracy=widths[widths.mean().idxmax()]))
    order = {name: place for place, name in enumerate(TRANSFER + PLAIN + VARIANTS)}
    in_run_order = pd.concat(parts).sort_index(kind="stable")
    return in_run_order.sort_values("name", key=lambda names: names.map(order), kind="stable").reset_index(drop=True)


def means(runs: pd.DataFrame) -> pd.Series:
    """Mean accuracy by protocol and name, for use in prose."""
    return named(runs).groupby(["protocol", "name"]).accuracy.mean()
