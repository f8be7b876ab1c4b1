"""Match the labels of several domains, and refuse those that cannot be classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

import pandas as pd

from tlcore.adapt.options import Columns
from tlcore.adapt.reading.base import UserDomain, shown
from tlcore.data.cache import DataError

# Up to the first number of different labels are classes, however few the rows. Up to the second, most classes may have
# one row, unless the labels look like amounts.
_FEW_CLASSES, _MOST_LONE_CLASSES = 20, 1000
#: What programs and people write for "no value", in lower case.
MISSING_MARKS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "#n/a", "\\n", "?", "-", "–", "—", "."}
)
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,18})(?:[.,]0{1,2})?")


def _same_label(label: str) -> str:
    """One spelling for labels that differ in no way that a person would mean: ``07`` and ``7.0``, or two forms of é."""
    whole = _WHOLE_NUMBER.fullmatch(label)
    return str(int(whole[1])) if whole else " ".join(unicodedata.normalize("NFC", label).split())


def label_key(label: str) -> str:
    """The same, whatever the letter case, and whether or not letters are of full width."""
    return _same_label(unicodedata.normalize("NFKC", label)).casefold()


def clear_missing_labels(domain: UserDomain, options: Columns, classes: Collection[str] | None = None) -> None:
    """Empty the labels that mark a gap. A source must say which they are; a target goes by the sources' `classes`."""
    own, kept = set(domain.labels) - {""}, set(map(label_key, options.classes))
    gaps = {label for label in own if label_key(label) in map(label_key, options.missing)}
    marks = {label for label in own - gaps if label.casefold() in MISSING_MARKS or label == "None"}
    if "+" in own:  # then a dash is its opposite
        marks.discard("-")
    marks = {label for label in marks if label_key(label) not in {*kept, *(classes or ())}}
    # The name of a folder was chosen for a class.
    if marks and classes is None and not domain.path.is_dir():
        mark = min(marks)
        raise DataError(
            f"{domain.path}: the label {mark!r}, on {domain.labels.count(mark):,} rows, may be a class or a gap. "
            f"Say which, with --class {mark!r} or --missing {mark!r}."
        )
    if marks and classes is not None:
        domain.note(f"took {shown(sorted(marks))} for a missing label, since no source has such a class.")
        gaps |= marks
    domain.labels = ["" if label in gaps else label for label in domain.labels]


def unify_labels(domains: Sequence[UserDomain]) -> None:
    """Respell ``Cat`` or ``7`` as an earlier domain's ``cat`` or ``07``. Within one, letter case matters."""
    known: dict[str, str] = {}
    for domain in domains:
        keys = Counter(map(label_key, known))
        earlier = {label_key(label): spelling for label, spelling in known.items() if keys[label_key(label)] == 1}
        respelt = {}
        for label in dict.fromkeys(domain.labels):
            same = _same_label(label)
            spelling = known.get(same) or earlier.get(label_key(label))
            respelt[label] = spelling or known.setdefault(same, unicodedata.normalize("NFC", label))
        domain.labels = [respelt[label] for label in domain.labels]
        own = sorted(set(domain.labels))
        own_keys = Counter(map(label_key, own))
        if twins := [label for label in own if own_keys[label_key(label)] > 1]:
            domain.note(f"these labels are taken as different classes: {', '.join(twins)}.")


def _look_like_amounts(labels: Collection[str]) -> bool:
    numbers = pd.to_numeric(pd.Series(list(labels)).str.replace(",", "."), errors="coerce")
    number_the_classes = (numbers % 1 == 0).all() and numbers.max() - numbers.min() < 2 * len(labels)
    return bool(numbers.notna().all() and not number_the_classes)


def check_labels(sources: Sequence[UserDomain]) -> None:
    for source in sources:
        if not any(source.labels):
            raise DataError(f"{source.path} has no labels, which a source needs.")
        if blank := source.labels.count(""):
            source.note(f"passed over {blank:,} rows with no label.")
    labels = [label for source in sources for label in source.labels if label]
    names, classes = ", ".join(str(source.path) for source in sources), set(map(_same_label, set(labels)))
    if len(classes) < 2:
        raise DataError(f"{names}: every label is {labels[0]!r}; at least two classes are needed.")
    mostly_lone = len(classes) > max(_FEW_CLASSES, len(labels) / 2)
    if mostly_lone and (len(classes) > _MOST_LONE_CLASSES or _look_like_amounts(classes)):
        raise DataError(
            f"{names}: {len(classes):,} different labels on {len(labels):,} rows are ids or amounts, not classes. "
            "Name the column of classes with --label."
        )
