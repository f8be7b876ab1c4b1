"""Read the domains, fit, and write the three outputs."""

import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tlcore.adapt.model import Model, write_predictions
from tlcore.adapt.pipeline import Pipeline, feature_names, row_digests
from tlcore.adapt.report import render
from tlcore.adapt.result import Result
from tlcore.data.cache import DataError, scratch
from tlcore.data.user import Columns, UserDomain, read_domain
from tlcore.methods import CLASSIFIERS, estimator_class

OUTPUTS = ("predictions.csv", "report.html", "model.joblib")


def _label_key(label: str) -> str:
    whole, point, fraction = label.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not fraction.strip("0") else label.casefold()


def _unify_labels(domains: Sequence[UserDomain]) -> None:
    """Respell ``Cat`` or ``1.0`` as an earlier domain's ``cat`` or ``1``. One domain's own spellings stay apart."""
    known: set[str] = set()
    for domain in domains:
        spellings = pd.Series(sorted(known), dtype=object)
        by_key = spellings.set_axis(spellings.map(_label_key))
        unambiguous = by_key[~by_key.index.duplicated(keep=False)].to_dict()
        domain.labels = [x if x in known else unambiguous.get(_label_key(x), x) for x in domain.labels]
        own = sorted(set(domain.labels))
        if twins := [x for x, twin in zip(own, pd.Index(map(_label_key, own)).duplicated(False), strict=True) if twin]:
            domain.notes.append(f"{domain.path}: these labels are taken as different classes: {', '.join(twins)}.")
        known |= set(own)


def _check_labels(sources: Sequence[UserDomain]) -> None:
    labels = [label for source in sources for label in source.labels if label]
    names, count = ", ".join(str(source.path) for source in sources), len(set(labels))
    if count < 2:
        raise DataError(f"{names}: every label is {labels[0]!r}; at least two classes are needed.")
    if count > max(20, len(labels) / 2):
        raise DataError(f"{names}: {count:,} different labels on {len(labels):,} rows are ids or amounts, not classes.")
    for source in sources:
        if blank := source.labels.count(""):
            source.notes.append(f"{source.path}: passed over {blank:,} rows with no label.")


def _check_out(out: Path, overwrite: bool) -> None:
    if out.exists() and not out.is_dir():
        raise DataError(f"{out} is a file; --out takes a folder.")
    if not overwrite and (earlier := [name for name in OUTPUTS if (out / name).exists()]):
        raise DataError(f"{out} already holds {earlier[0]}. Choose another folder, or pass --overwrite.")


def adapt(
    sources: Sequence[str | Path],
    target: str | Path,
    out: str | Path,
    columns: Columns | None = None,
    *,
    method: str = "AutoTransfer",
    backbone: str = "dinov2",
    seed: int = 0,
    device: str = "cpu",
    overwrite: bool = False,
) -> Result:
    """Label `target` from `sources`, and write ``predictions.csv``, ``report.html`` and ``model.joblib`` in `out`.

    Any labels that the target has are used for the report's scores alone.
    """
    out, columns = Path(out), columns or Columns()
    _check_out(out, overwrite)
    name = {known.lower(): known for known in CLASSIFIERS}.get(method.lower().replace("-", ""))
    if name is None:
        raise ValueError(f"Unknown method {method!r}. Choose from: {', '.join(CLASSIFIERS)}.")
    if not sources:
        raise ValueError("At least one source is needed.")
    known = [read_domain(Path(path), columns, labelled=True) for path in sources]
    unknown = read_domain(Path(target), columns, labelled=False, expected=list(feature_names(known[0])))
    _unify_labels([*known, unknown])
    _check_labels(known)

    pipeline = Pipeline(known, unknown, backbone)
    parts = [pipeline(domain, device) for domain in (*known, unknown)]
    X = sp.vstack(list(map(sp.csr_array, parts)), format="csr") if any(map(sp.issparse, parts)) else np.vstack(parts)
    domain = np.repeat([*range(len(known)), -1], [part.shape[0] for part in parts])
    y = np.array([label for source in known for label in source.labels] + [""] * len(unknown.ids), dtype=object)
    used = (y != "") | (domain < 0)
    X, y, domain = X[used], y[used], domain[used]

    classifier = estimator_class(name)(random_state=seed, scaling="counts" if pipeline.kind == "texts" else "auto")
    if hasattr(classifier, "device"):
        classifier.set_params(device=device)
    model = Model(columns, pipeline, classifier.fit(X, y, sample_domain=domain))
    result = Result(model, known, unknown, X, domain, row_digests(X), model.label(unknown.ids, parts[-1]))

    with scratch(out / OUTPUTS[0]) as folder:
        write_predictions(result.predictions, folder / OUTPUTS[0])
        (folder / OUTPUTS[1]).write_text(render(result), encoding="utf-8", errors="replace")
        (folder / OUTPUTS[2]).write_bytes(pickle.dumps(model))  # joblib reads this, but is slow to write a vocabulary
        _check_out(out, overwrite)
        for output in OUTPUTS:
            (folder / output).replace(out / output)
    return result
