"""The form in which every loader returns a data set."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Corpus:
    """Rows with a class and a domain each. `X` holds features, or the paths of images."""

    X: Any
    label: np.ndarray
    domain: np.ndarray
    columns: np.ndarray | None = None
