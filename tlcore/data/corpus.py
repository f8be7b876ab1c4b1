"""The form in which every loader returns a data set."""

from dataclasses import dataclass
from typing import Any

import numpy as np

#: A larger domain of the suite is sampled down to this many rows.
MOST_ROWS = 3000


@dataclass(frozen=True)
class Corpus:
    """Rows with a class and a domain each. `X` holds features, or the paths of images."""

    X: Any
    label: np.ndarray
    domain: np.ndarray
    columns: np.ndarray | None = None
