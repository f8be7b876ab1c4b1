"""Keep text in a CSV file from being run by a spreadsheet."""

import re
from typing import Any

# What a spreadsheet would run as a formula: at the start of a cell, or after a character at which some spreadsheets
# start a new one. Signed numbers are safe.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?![+-]\d*\.?\d*$)(?=[ "]*[=+\-@])""")


def as_text(cell: Any) -> Any:
    """The cell, with an apostrophe before any part that a spreadsheet would run."""
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell
