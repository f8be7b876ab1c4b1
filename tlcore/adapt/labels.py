"""Match the labels of several domains, and refuse those that cannot be classes."""

from collections.abc import Sequence

import pandas as pd

from tlcore.adapt.readers.domains import UserDomain
from tlcore.data.cache import DataError

# Up to this many different labels are classes however few the rows. More must average two rows each.
_FEW_CLASSES = 20


def _label_key(label: str) -> str:
    whole, point, fraction = label.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not fraction.strip("0") else label.casefold()


def unify_labels(domains: Sequence[UserDomain]) -> None:
    """Respell ``Cat`` or ``1.0`` as an earlier domain's ``cat`` or ``1``. One domain's own spellings stay apart."""
    known: set[str] = set()
    for domain in domains:
        spellings = pd.Series(sorted(known), dtype=object)
        by_key = spellings.set_axis(spellings.map(_label_key))
        unambiguous = by_key[~by_key.index.duplicated(keep=False)].to_dict()
        domain.labels = [x if x in known else unambiguous.get(_label_key(x), x) for x in domain.labels]
        own = sorted(set(domain.labels))
        keys = [_label_key(label) for label in own]
        has_twin = pd.Index(keys).duplicated(keep=False)
        if twins := [label for label, twin in zip(own, has_twin, strict=True) if twin]:
            domain.notes.append(f"{domain.path}: these labels are taken as different classes: {', '.join(twins)}.")
        known |= set(own)


def check_labels(sources: Sequence[UserDomain]) -> None:
    labels = [label for source in sources for label in source.labels if label]
    names, count = ", ".join(str(source.path) for source in sources), len(set(labels))
    if count < 2:
        raise DataError(f"{names}: every label is {labels[0]!r}; at least two classes are needed.")
    if count > max(_FEW_CLASSES, len(labels) / 2):
        raise DataError(f"{names}: {count:,} different labels on {len(labels):,} rows are ids or amounts, not classes.")
    for source in sources:
        if blank := source.labels.count(""):
            source.notes.append(f"{source.path}: passed over {blank:,} rows with no label.")
