"""Read the domains, fit, and write the three outputs."""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tlcore.adapt.classifiers import Labels, TwoStages, fit_classifier, folds, new_classifier
from tlcore.adapt.model import Model, write_predictions
from tlcore.adapt.options import Columns
from tlcore.adapt.pipeline import Features, learn_pipeline, stacked
from tlcore.adapt.readers.domains import read_domains
from tlcore.adapt.report import render
from tlcore.adapt.result import Result
from tlcore.adapt.strays import Examples
from tlcore.data.cache import DataError, check_outputs, scratch
from tlcore.methods.auto.auto_transfer import AutoTransfer

OUTPUTS = ("predictions.csv", "report.html", "model.joblib")
# Target labels that are learnt from are scored by cross-validation with this many folds.
_FOLDS = 5


def adapt(
    sources: Sequence[str | Path],
    target: str | Path,
    out: str | Path,
    columns: Columns | None = None,
    *,
    method: str = "AutoTransfer",
    settings: Mapping[str, Any] | None = None,
    use_target_labels: bool = False,
    backbone: str = "dinov2",
    seed: int = 0,
    device: str = "cpu",
    overwrite: bool = False,
) -> Result:
    """Label `target` from `sources`, and write ``predictions.csv``, ``report.html`` and ``model.joblib`` in `out`.

    Parameters
    ----------
    sources, target : paths
        Each is a domain: a folder of images or texts, a table, or a file of arrays. The sources need labels.
    out : path
        The folder to write in.
    columns : Columns, optional
        How to read the files, where that is not plain from them.
    method : str
        Any of tlcore's classifiers or baselines.
    settings : mapping, optional
        Parameters of the method.
    use_target_labels : bool
        Learn from the target rows that have a label, and keep those labels. By default they only score the result.
    backbone : str
        The network that reads images, or a sentence encoder for texts.
    seed : int
        Fixes the result.
    device : str
        The torch device of the backbone, and of a method that uses torch.
    overwrite : bool
        Replace earlier output.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from tlcore.adapt import adapt
    >>> from tlcore.data.digits import write_digit_tables
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     *sources, target = write_digit_tables(Path(folder))
    ...     result = adapt(sources, target, Path(folder, "out"))
    >>> list(result.predictions)
    ['id', 'prediction', 'confidence', 'stray']
    """
    out, columns = Path(out), columns or Columns()
    check_outputs(out, OUTPUTS, overwrite)
    unfitted = new_classifier(method, settings or {}, seed, device)
    if not sources:
        raise ValueError("At least one source is needed.")
    *known, unknown = domains = read_domains(list(map(Path, sources)), Path(target), columns)
    if use_target_labels and not any(unknown.labels):
        raise DataError(f"{unknown.path} has no labels for --use-target-labels to learn from.")
    pipeline, parts = learn_pipeline(domains, len(known), columns, backbone, device)

    domain = np.repeat([*range(len(known)), -1], [len(own.ids) for own in domains])
    y = np.array([label for own in domains for label in own.labels], dtype=object)
    if not use_target_labels:
        y[domain < 0] = ""
    used = np.flatnonzero((y != "") | (domain < 0))
    features, labels = stacked(parts)[used], Labels(y[used], domain[used], ((y != "") & (domain < 0))[used])

    classifier = fit_classifier(unfitted, features, labels)
    examples = Examples(features, labels.y, labels.known, images=pipeline.kind == "images")
    model = Model(columns, pipeline, classifier, examples)
    shares, likeness = classifier.predict_proba(parts[-1].only), examples(parts[-1])
    predictions = model.label(unknown.ids, shares, likeness.remoteness)
    tested = _cross_validated(unfitted, features, labels, predictions.prediction.to_numpy(dtype=object, copy=True))
    given = labels.shown[labels.domain < 0]
    predictions.loc[given, "prediction"], predictions.loc[given, "confidence"] = labels.y[labels.shown], 1.0
    plain, accuracy = _without_adaptation(classifier, features, labels, seed)
    origin = np.concatenate([np.arange(len(own.ids)) for own in domains])[used]
    result = Result(
        model, known, unknown, predictions, shares, plain, accuracy, tested, features, labels, origin, likeness, parts
    )
    _write(result, out, overwrite)
    return result


def _cross_validated(unfitted: Any, features: Features, labels: Labels, predicted: np.ndarray) -> np.ndarray:
    """The `predicted` labels of the target, in which each shown row's comes from a fit that hides its label."""
    shown, first_target_row = np.flatnonzero(labels.shown), np.argmax(labels.domain < 0)
    for fold in folds(labels.y[shown], _FOLDS):
        y, still_shown = labels.y.copy(), labels.shown.copy()
        y[shown[fold]], still_shown[shown[fold]] = "", False
        fitted = fit_classifier(unfitted, features, Labels(y, labels.domain, still_shown))
        best = fitted.predict_proba(features[shown[fold]].only).argmax(axis=1)
        predicted[shown[fold] - first_target_row] = fitted.classes_[best]
    return predicted


def _without_adaptation(classifier: Any, features: Features, labels: Labels, seed: int) -> tuple[np.ndarray, float]:
    """The target's labels by AutoTransfer's plain classifier, and its accuracy on held-out rows."""
    target = features[np.flatnonzero(labels.domain < 0)]
    if not isinstance(getattr(classifier, "last", classifier), AutoTransfer):
        classifier = fit_classifier(AutoTransfer(strategy="source-only", random_state=seed), features, labels)
    if isinstance(classifier, TwoStages):
        joined = classifier.joined(target, classifier.words.predict_plain_proba(target.counts))
        classifier, X = classifier.last, joined
    else:
        X = target.only
    return classifier.classes_[classifier.predict_plain_proba(X).argmax(axis=1)], classifier.held_out_accuracy_


def _write(result: Result, out: Path, overwrite: bool) -> None:
    """All three files appear together, or none does."""
    with scratch(out / OUTPUTS[0]) as folder:
        write_predictions(result.predictions, folder / OUTPUTS[0])
        (folder / OUTPUTS[1]).write_text(render(result), encoding="utf-8", errors="replace")
        (folder / OUTPUTS[2]).write_bytes(pickle.dumps(result.model))  # joblib reads this, but is slower to write it
        check_outputs(out, OUTPUTS, overwrite)
        for output in OUTPUTS:
            (folder / output).replace(out / output)
