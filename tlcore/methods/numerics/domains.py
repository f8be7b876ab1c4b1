"""Sort the rows given to `fit` into domains, and hide the labels that no method may read."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

#: A dense array or a SciPy CSR array.
Matrix: TypeAlias = Any


def indicator(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """One column a class. Label −1 gives a row of zeros."""
    return (labels[:, None] == np.arange(n_classes)).astype(float)


@dataclass(frozen=True)
class Domains:
    """Training rows. `y` holds class numbers, −1 where unknown; `domain` is −1 on target rows."""

    X: Matrix
    y: np.ndarray
    domain: np.ndarray
    n_classes: int

    @property
    def labelled(self) -> np.ndarray:
        return self.y >= 0

    @property
    def source(self) -> np.ndarray:
        return self.domain >= 0

    @property
    def target(self) -> np.ndarray:
        return self.domain < 0

    @property
    def sources(self) -> np.ndarray:
        """The `sample_domain` value of each source, in rising order."""
        return np.unique(self.domain[self.source])

    @property
    def one_hot(self) -> np.ndarray:
        """One column a class; rows without a label are zero."""
        return indicator(self.y, self.n_classes)

    def take(self, rows: np.ndarray) -> "Domains":
        return replace(self, X=self.X[rows], y=self.y[rows], domain=self.domain[rows])

    def completed(self, guess: np.ndarray) -> np.ndarray:
        """The known labels, and `guess` on the other rows."""
        return np.where(self.labelled, self.y, guess)

    def changed(self, before: np.ndarray, after: np.ndarray) -> float:
        """The share of the target on which two `completed` labellings differ."""
        return float((before != after).sum() / max(1, self.target.sum()))


def _per_row(name: str, values: Any, n_rows: int) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (n_rows,):
        raise ValueError(f"{name} needs one value for each of the {n_rows} rows; got shape {array.shape}.")
    return array


def check_domains(sample_domain: Any, n_rows: int, *, need_source: bool = True) -> np.ndarray:
    """`sample_domain` as integers, with every target row at −1."""
    if sample_domain is None:
        return np.zeros(n_rows, dtype=int)
    domain = _per_row("sample_domain", sample_domain, n_rows)
    if domain.dtype.kind not in "iuf" or not np.all(np.isfinite(domain) & (domain == np.round(domain))):
        raise ValueError("sample_domain must hold integers: 0 or more for a source, below 0 for the target.")
    if need_source and domain.max() < 0:
        raise ValueError("sample_domain marks every row as target; at least one source (≥ 0) is needed.")
    return np.maximum(domain.astype(int), -1)


def split_domains(X: Matrix, y: Any, sample_domain: Any, labelled_target: Any) -> tuple[Domains, np.ndarray]:
    """The rows as `Domains`, and the classes. Target labels are dropped before anything inspects them."""
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    n_rows = X.shape[0]
    domain = check_domains(sample_domain, n_rows)
    known = domain >= 0
    if labelled_target is not None:
        mask = _per_row("labelled_target", labelled_target, n_rows)
        if mask.dtype != bool:
            raise ValueError("labelled_target must be a boolean mask, one value a row.")
        known |= mask

    # As objects, so that a list's placeholders cannot change the type of its labels.
    y = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    labels = _per_row("y", y if y.ndim == 1 else column_or_1d(y, warn=True), n_rows)[known]
    if pd.isna(labels).any():
        raise ValueError("Input y contains NaN or None on a labelled row; only target rows may lack a label.")
    if labels.dtype == object:
        text = [isinstance(label, str) for label in labels]
        if any(text) and not all(text):
            raise ValueError("y mixes text and numbers on labelled rows; use one type.")
        labels = labels if all(text) else np.array(labels.tolist())
    check_classification_targets(labels)
    classes, numbers = np.unique(labels, return_inverse=True)
    if sample_domain is None and {-1, 0} <= set(classes.tolist()):
        raise ValueError(
            "y holds both -1 and 0, and no sample_domain was given. If -1 marks unlabelled target rows, pass "
            "sample_domain=np.where(y == -1, -1, 0); inside a Pipeline or a search, also call "
            "sklearn.set_config(enable_metadata_routing=True). If -1 is a real class, pass "
            "sample_domain=np.zeros(len(y), int)."
        )
    if len(classes) < 2:
        raise ValueError("The labelled rows hold only one class; at least two are needed.")
    coded = np.full(n_rows, -1)
    coded[known] = numbers
    return Domains(X, coded, domain, len(classes)), classes
