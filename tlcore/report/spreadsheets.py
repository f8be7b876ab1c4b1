"""Keep text in a CSV file from being run by a spreadsheet."""

import re
from typing import Any

# What a spreadsheet would run as a formula. Signed numbers are safe.
_FORMULA = re.compile(r"(?![+-]\d*\.?\d*$)\s*[=+\-@]")


def as_text(cell: Any) -> Any:
    """The cell, with a leading apostrophe if it is text that a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
