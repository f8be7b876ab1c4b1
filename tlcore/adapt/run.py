"""Read the domains, fit, and write the three outputs."""

import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from tlcore.adapt.labels import check_labels, unify_labels
from tlcore.adapt.model import Model, write_predictions
from tlcore.adapt.pipeline import Pipeline, feature_names, row_digests
from tlcore.adapt.readers.domains import Columns, read_domain
from tlcore.adapt.report import render
from tlcore.adapt.result import Result
from tlcore.data.cache import check_outputs, scratch
from tlcore.methods import CLASSIFIERS, estimator_class

OUTPUTS = ("predictions.csv", "report.html", "model.joblib")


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
    check_outputs(out, OUTPUTS, overwrite)
    name = {known.lower(): known for known in CLASSIFIERS}.get(method.lower().replace("-", ""))
    if name is None:
        raise ValueError(f"Unknown method {method!r}. Choose from: {', '.join(CLASSIFIERS)}.")
    if not sources:
        raise ValueError("At least one source is needed.")
    known = [read_domain(Path(path), columns, labelled=True) for path in sources]
    unknown = read_domain(Path(target), columns, labelled=False, expected=list(feature_names(known[0])))
    unify_labels([*known, unknown])
    check_labels(known)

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
        check_outputs(out, OUTPUTS, overwrite)
        for output in OUTPUTS:
            (folder / output).replace(out / output)
    return result
