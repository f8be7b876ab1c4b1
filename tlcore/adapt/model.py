"""A fitted classifier with its feature pipeline, and its predictions as a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import joblib
import pandas as pd

from tlcore.adapt.migration import format_1_modules, upgrade_format_1
from tlcore.adapt.pipeline import Pipeline
from tlcore.adapt.readers.domains import Columns, read_domain
from tlcore.data.cache import DataError
from tlcore.methods.numerics.domains import Matrix
from tlcore.report.spreadsheets import as_text

FORMAT = 2


@dataclass
class Model:
    """What ``model.joblib`` holds."""

    columns: Columns
    pipeline: Pipeline
    classifier: Any
    format: int = FORMAT

    def predict(self, path: str | Path) -> pd.DataFrame:
        """The ``id``, ``prediction`` and ``confidence`` of each row of a file or folder like the target."""
        domain = read_domain(Path(path), self.columns, labelled=False, expected=list(self.pipeline.columns))
        return self.label(domain.ids, self.pipeline(domain))

    def label(self, ids: list[str], X: Matrix) -> pd.DataFrame:
        """The same, from features."""
        shares = self.classifier.predict_proba(X)
        labels = self.classifier.classes_[shares.argmax(axis=1)]
        return pd.DataFrame({"id": ids, "prediction": labels, "confidence": shares.max(axis=1)})


def load_model(path: str | Path) -> Model:
    """Open a ``model.joblib``. It is a pickle, which can run code: open only files that you trust."""
    try:
        with format_1_modules():
            model = joblib.load(path)
    except Exception as error:  # unpickling can raise anything
        raise DataError(f"Cannot open {path} as a model: {error!r}") from None
    if not isinstance(model, Model) or model.format > FORMAT:
        raise DataError(f"{path} was not written by 'tlcore adapt' of this version or an earlier one.")
    if model.format == 1:
        upgrade_format_1(model.classifier)
        model.format = FORMAT
    return model


def write_predictions(predictions: pd.DataFrame, file: Path | IO[bytes]) -> None:
    """UTF-8 CSV. Text that a spreadsheet would run gets a leading apostrophe."""
    text = predictions[["id", "prediction"]].map(as_text)
    text.assign(confidence=predictions.confidence).to_csv(file, index=False, float_format="%.6f", errors="replace")
