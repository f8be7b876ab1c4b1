"""A fitted classifier with its feature pipeline, and its predictions as a file."""

import csv
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import joblib
import numpy as np
import pandas as pd

from tlcore.adapt.checking.strays import Examples
from tlcore.adapt.columns.pipeline import Pipeline
from tlcore.adapt.fitting.migration import earlier_modules, upgrade
from tlcore.adapt.options import Columns
from tlcore.adapt.reading.domains import read_domain
from tlcore.data.cache import DataError, installed_version
from tlcore.report.spreadsheets import as_text

FORMAT = 4
_READABLE_FORMATS = (1, 3, FORMAT)
# A model holds objects of these packages, which promise to open only their own version's pickles.
_PICKLED_PACKAGES = ("tlcore", "numpy", "pandas", "scikit-learn", "scipy", "torch")


def _versions() -> dict[str, str]:
    return {name: version for name in _PICKLED_PACKAGES if (version := installed_version(name))}


@dataclass
class Model:
    """What ``model.joblib`` holds. A model of format 1 has no `examples`, and so finds no strays.

    `versions` are those of the packages that wrote it. Before format 4, they were not stored.
    """

    columns: Columns
    pipeline: Pipeline
    classifier: Any
    examples: Examples | None = None
    format: int = FORMAT
    versions: dict[str, str] = field(default_factory=_versions)

    def predict(
        self,
        path: str | Path,
        *,
        encoding: str = "",
        decimal: str = "",
        date_order: str = "",
        probabilities: bool = False,
    ) -> pd.DataFrame:
        """The ``id``, ``prediction``, ``confidence`` and ``stray`` of each row of a file or folder like the target.

        Columns are read as they were at fitting. The options, which are those of `Columns`, are for a file that was
        saved another way. `probabilities` adds a column for each class. Anything that the user should know is given as
        a warning.
        """
        options = replace(
            self.columns, encoding=encoding or self.columns.encoding, decimal=decimal, date_order=date_order
        )
        domain = read_domain(Path(path), options, labelled=False, expected=self.pipeline.expected)
        features = self.pipeline(domain, options)
        remoteness = self.examples(features).remoteness if self.examples else None
        predictions = self.label(domain.ids, self.classifier.predict_proba(features.only), remoteness, probabilities)
        if remoteness is not None and predictions.stray.any():
            domain.note(f"{predictions.stray.sum():,} of {len(predictions):,} rows resemble no class.")
        for note in domain.notes:
            warnings.warn(note, stacklevel=2)
        return predictions

    def label(
        self, ids: list[str], shares: np.ndarray, remoteness: np.ndarray | None, probabilities: bool
    ) -> pd.DataFrame:
        """The same, from the classifier's probabilities."""
        labels = self.classifier.classes_[shares.argmax(axis=1)]
        predictions = pd.DataFrame({"id": ids, "prediction": labels, "confidence": shares.max(axis=1)})
        predictions = predictions if remoteness is None else predictions.assign(stray=remoteness > 1)
        if not probabilities:
            return predictions
        return predictions.join(pd.DataFrame(shares, columns=self.classifier.classes_).add_prefix("probability of "))


def load_model(path: str | Path) -> Model:
    """Open a ``model.joblib``. It is a pickle, which can run code: open only files that you trust."""
    try:
        with earlier_modules():
            model = joblib.load(path)
    except Exception as error:  # unpickling can raise anything
        raise DataError(f"Cannot open {path} as a model: {error!r}") from None
    if not isinstance(model, Model) or model.format not in _READABLE_FORMATS:
        raise DataError(f"{path} was not written by 'tlcore adapt' of this version or an earlier one.")
    if model.format < FORMAT:
        upgrade(model)
        model = Model(model.columns, model.pipeline, model.classifier, model.examples, versions={})
    return model


def write_predictions(predictions: pd.DataFrame, file: Path | IO[bytes]) -> None:
    """UTF-8 CSV. Text that a spreadsheet would run gets a leading apostrophe."""
    text = predictions[["id", "prediction"]].map(as_text)
    # Before Python 3.13, a cell with a carriage return is not quoted by itself, and would start a new row.
    has_returns = any("\r" in cell for cell in (*predictions, *text.to_numpy().ravel()))
    quoting = csv.QUOTE_ALL if has_returns else csv.QUOTE_MINIMAL
    predictions.assign(**text).to_csv(file, index=False, float_format="%.6f", errors="replace", quoting=quoting)
