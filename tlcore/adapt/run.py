"""Read the domains, fit, and write the three outputs."""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tlcore.adapt.checking.strays import Examples
from tlcore.adapt.columns.pipeline import Features, learn_pipeline, stacked
from tlcore.adapt.columns.space import Space
from tlcore.adapt.fitting.classifiers import Labels, TwoStages, fit_classifier, new_classifier, stages
from tlcore.adapt.fitting.model import Model, write_predictions
from tlcore.adapt.fitting.screening import leave_out_misleading, without_left_out
from tlcore.adapt.options import Columns, column_key
from tlcore.adapt.reading.domains import read_domains
from tlcore.adapt.report.page import render
from tlcore.adapt.result import Result
from tlcore.data.cache import DataError, check_outputs, scratch
from tlcore.methods.auto.auto_transfer import AutoTransfer
from tlcore.methods.numerics.folds import folds, originals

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
    class_shares: Mapping[str, float] | None = None,
    class_weight: str | None = None,
    probabilities: bool = False,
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
    class_shares : mapping, optional
        The target's share of each class, if you know them. By default AutoTransfer estimates them.
    class_weight : {None, "balanced"}
        "balanced" makes AutoTransfer find more of a rare class, at the price of false alarms.
    probabilities : bool
        Add each class's probability to the predictions.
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
    about_classes = {"class_shares": class_shares, "class_weight": class_weight}
    settings = {**(settings or {}), **{name: value for name, value in about_classes.items() if value}}
    unfitted = new_classifier(method, settings, seed, device)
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
    labels = Labels(y[used], domain[used], ((y != "") & (domain < 0))[used])
    features = stacked(parts)[used]
    if pipeline.schema and features.values is not None:
        left_out = leave_out_misleading(pipeline.schema, features, labels, columns)
        features, *parts = (without_left_out(part, pipeline.schema, list(left_out)) for part in (features, *parts))
        for name, reason in left_out.items():
            but = " Only its parts that repeat are used." if column_key(name) in pipeline.schema.features else ""
            unknown.note(f"left out {name!r}, which does not carry over: {reason}.{but} --role overrules that.")

    classifier, images = fit_classifier(unfitted, features, labels), pipeline.kind == "images"
    space = Space(features, images=images, dates=pipeline.schema.date_columns if pipeline.schema else ())
    examples = Examples(space, features, labels.y, labels.known, images=images)
    model = Model(columns, pipeline, classifier, examples)
    shares, likeness = classifier.predict_proba(parts[-1].only), examples(parts[-1])
    predictions = model.label(unknown.ids, shares, likeness.remoteness, probabilities)
    tested = _cross_validated(unfitted, features, labels, space, predictions[["prediction", "confidence"]])
    given = labels.shown[labels.domain < 0]
    predictions.loc[given, "prediction"], predictions.loc[given, "confidence"] = labels.y[labels.shown], 1.0
    if probabilities:
        predictions.iloc[given, -shares.shape[1] :] = 1.0 * (labels.y[labels.shown, None] == classifier.classes_)
    # Only AutoTransfer can say how good labels are, so it is asked about another method's too.
    judge = (
        classifier
        if isinstance(unfitted, AutoTransfer)
        else fit_classifier(AutoTransfer(random_state=seed), features, labels)
    )
    origin = np.concatenate([np.arange(len(own.ids)) for own in domains])[used]
    result = Result(
        model,
        known,
        unknown,
        predictions,
        shares,
        plain=_without_adaptation(judge, parts[-1]),
        tested=tested.prediction.to_numpy(dtype=object),
        tested_confidence=tested.confidence.to_numpy(),
        judge=judge,
        features=features,
        labels=labels,
        origin=origin,
        likeness=likeness,
        parts=parts,
    )
    _write(result, out, overwrite)
    return result


def _cross_validated(
    unfitted: Any, features: Features, labels: Labels, space: Space, predicted: pd.DataFrame
) -> pd.DataFrame:
    """The target's `predicted` labels and confidence. Each shown row's come from a fit that hides it and its copies."""
    shown, first_target_row, predicted = np.flatnonzero(labels.shown), np.argmax(labels.domain < 0), predicted.copy()
    if not len(shown):
        return predicted
    rng = np.random.RandomState(unfitted.random_state)
    for fold in folds(labels.y[shown], originals(space(features[shown])), _FOLDS, rng):
        y, still_shown = labels.y.copy(), labels.shown.copy()
        y[shown[fold]], still_shown[shown[fold]] = "", False
        fitted = fit_classifier(unfitted, features, Labels(y, labels.domain, still_shown))
        shares, rows = fitted.predict_proba(features[shown[fold]].only), shown[fold] - first_target_row
        predicted.loc[rows, "prediction"] = fitted.classes_[shares.argmax(axis=1)]
        predicted.loc[rows, "confidence"] = shares.max(axis=1)
    return predicted


def _without_adaptation(judge: Any, target: Features) -> np.ndarray:
    """The target's labels by the plain classifier of a fitted AutoTransfer."""
    X = (
        judge.joined(target, judge.words.predict_plain_proba(target.counts))
        if isinstance(judge, TwoStages)
        else target.only
    )
    return judge.classes_[stages(judge)[-1].predict_plain_proba(X).argmax(axis=1)]


def _write(result: Result, out: Path, overwrite: bool) -> None:
    """All three files appear together, or none does."""
    with scratch(out / OUTPUTS[0]) as folder:
        write_predictions(result.predictions, folder / OUTPUTS[0])
        (folder / OUTPUTS[1]).write_text(render(result), encoding="utf-8", errors="replace")
        (folder / OUTPUTS[2]).write_bytes(pickle.dumps(result.model))  # joblib reads this, but is slower to write it
        check_outputs(out, OUTPUTS, overwrite)
        for output in OUTPUTS:
            (folder / output).replace(out / output)
