"""Decide what a column is, from its cells in all domains together."""

from collections.abc import Sequence

import pandas as pd

from tlcore.adapt.columns.cells import Cells
from tlcore.adapt.columns.dates import look_like_dates
from tlcore.adapt.columns.ids import counts_rows, named_like_an_id
from tlcore.adapt.columns.numbers import Numerals
from tlcore.adapt.columns.simple import TRUTH, as_vector, keys
from tlcore.adapt.columns.words import split_words

#: Why a column is left out. These stand where the others have their role.
ID, EMPTY, NAMES = "id", "left out: empty in the sources", "left out: a different name or code in nearly every row"
AFTERWARDS = "left out: text that is empty or the same throughout the target, as if written after the outcome"
# A target of fewer rows than this may lack a text by chance.
_FEWEST_ROWS = 10
_SAME_THROUGHOUT = 0.95
# The kind of a column's words is judged from this many cells.
_SAMPLE = 500
# A column with more different values than this, or than half its rows, is no category if they are phrases.
_MANY_VALUES = 100
# Cells of this many words are phrases, and of this many sentences, which are text however often they repeat.
_PHRASE, _SENTENCE = 2, 5
_NEARLY_ALL = 0.9


def role_by_name(sources: Sequence[Cells]) -> str | None:
    """The role that a column has before its cells are parsed, if any."""
    first = sources[0]
    if named_like_an_id(first.name):
        return ID
    if len(stored := first.stored.dropna()) and as_vector(stored.iloc[0]) is not None:
        return "list of numbers"
    return ID if all(map(counts_rows, sources)) else None


def _is_yes_or_no(columns: Sequence[Cells]) -> bool:
    if any(cells.filled.nunique() > 2 * len(TRUTH) for cells in columns):
        return False
    spellings = [set(keys(cells)) for cells in columns]
    every = set().union(*spellings)
    # Single letters may be codes, of which "t" and "y" would be two different ones.
    letters = {spelling for spelling in every if len(spelling) == 1 and spelling.isalpha()}
    return every <= TRUTH.keys() and not every <= {"0", "1"} and (letters <= {"y", "n"} or letters <= {"t", "f"})


def role_by_cells(found: Sequence[Numerals], n_sources: int, *, alone: bool) -> str:
    """The role of a column, given in each domain with the sources first. `alone` says that there is no other."""
    columns = [numerals.ways.cells for numerals in found]
    readable = [
        int(pd.notna(numerals.ways.values["."]).sum() + numerals.ways.witnesses()[","].sum()) for numerals in found
    ]
    unreadable = [len(numerals.unreadable) for numerals in found]
    if not sum(readable[:n_sources]) + sum(unreadable[:n_sources]):
        return EMPTY
    if not any(unreadable):
        return "number"
    if _is_yes_or_no(columns):
        return "yes or no"
    # If most of any domain is numbers or dates, the other cells are errors to be named, not categories.
    # Dates go first, since a spreadsheet may have turned those of one file into numbers.
    if any(
        look_like_dates(cells.filled.head(_SAMPLE)).sum() * 2 > min(len(cells.filled), _SAMPLE) for cells in columns
    ):
        return "date"
    if any(good >= bad and good for good, bad in zip(readable, unreadable, strict=True)):
        return "number"

    values = pd.concat([cells.filled for cells in columns[:n_sources]])
    distinct, sample = values.nunique(), values.iloc[:: max(1, len(values) // _SAMPLE)]
    words = sample.map(lambda cell: len(split_words(cell)) if not cell.isascii() else len(cell.split())).median()
    varied = distinct > min(_MANY_VALUES, len(values) / 2)
    if words >= _SENTENCE or (alone and (varied or words >= _PHRASE)):
        return "text"
    is_first = columns[0].name == columns[0].domain.values.columns[0]
    if distinct > _NEARLY_ALL * len(values) and (words < _PHRASE or (words == _PHRASE and is_first)):
        return NAMES
    return "text" if varied and words >= _PHRASE else "category"


def written_afterwards(target: Cells) -> bool:
    """Whether a column of text says the same of nearly all the target's rows, which is usually nothing."""
    return len(target.text) >= _FEWEST_ROWS and target.text.value_counts(normalize=True).max() > _SAME_THROUGHOUT
