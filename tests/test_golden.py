"""Stored runs are keyed on behaviour versions, so behaviour may not change while the version stays.

After raising a version, run this file to pin the new output.
"""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import blobs, counts

from tlcore.data.cache import fingerprint
from tlcore.data.corpus import Corpus
from tlcore.methods import estimator_class
from tlcore.methods.base import Scoring
from tlcore.methods.numerics.scaling import Scaler
from tlcore.study import methods
from tlcore.study.benchmarks import BENCHMARKS
from tlcore.study.fitting import measure
from tlcore.study.protocols import PROTOCOLS, STUDY_BEHAVIOUR, Split, make_split
from tlcore.study.tasks import SUMMARY_KINDS

GOLDEN = Path(__file__).with_name("golden.json")
NAMES = [*methods.NAMES, *SUMMARY_KINDS, "protocols and scaling", "measures"]


def digest(value):
    return int(fingerprint(value)[:6], 16)


def numbers_in(score):
    """Every number in a score, in order. Text becomes its hash."""
    if isinstance(score, dict):
        return [number for name, part in score.items() for number in [digest(name), *numbers_in(part)]]
    if isinstance(score, list):
        return [number for part in score for number in numbers_in(part)]
    return [digest(score) if isinstance(score, str) else score]


def splits():
    found = []
    for name, protocol in PROTOCOLS.items():
        bench = BENCHMARKS["20news" if protocol.shared_class else "pacs"]
        names = np.array([*bench.domains.values(), bench.shared_class or "other"])
        labels = np.resize(names if protocol.shared_class else ["a", "b", "c"], 300)
        corpus = Corpus(None, labels, np.resize(names, 300))
        text = f"{name}:{(0.5, 4)[name == 'sources']}" if protocol.amounts else name
        split = make_split(corpus, bench, text, bench.tasks("one" if protocol.shared_class else "others")[0], 1)
        split = split.shuffled(1)
        found.append(digest([part.tolist() for part in (split.rows, split.truth, split.domain, split.given)]))
    return found


def scalings():
    found = []
    for features in (8, 100, 300):
        X = blobs(features=features)[0] * np.geomspace(1, 50, features)
        X[0, 0] = 1e6
        found += Scaler(X)(X)[:2, :2].round(4).ravel().tolist()
    return found


def fitted_output(name):
    output = []
    for X, y, domain in (blobs(features=40, sources=2, noise=6, shift=2), counts(features=300)):
        model = estimator_class(name)(random_state=0)
        if hasattr(model, "device") or name == "NN":  # few steps, before rounding is magnified
            model.set_params(max_iter=6, **{"tol": 0} if hasattr(model, "tol") else {})
        shares = model.fit(X, y, domain).predict_proba(X[domain < 0])
        output += np.log(shares[:, 0] + 1e-4).reshape(4, -1).mean(axis=1).round(4).tolist()
    scoring = Scoring(X[domain < 0], y[domain < 0], np.ones((domain < 0).sum(), dtype=bool))
    return output + numbers_in(model.extra_scores(scoring))


def observe(name):
    if name == "protocols and scaling":
        return {"behaviour": STUDY_BEHAVIOUR, "output": splits() + scalings()}
    X, y, domain = counts()
    if name == "measures":
        model, predicted = SimpleNamespace(classes_=[0, 1]), (X[:, :50].sum(axis=1) > 9).astype(int)
        return {"behaviour": STUDY_BEHAVIOUR, "output": numbers_in(measure(model, predicted, Scoring(X, y, None)))}
    if name in SUMMARY_KINDS:
        rows = np.r_[0:20, 10:30]  # the domains share ten
        split = Split(rows, y[rows], np.repeat([0, -1], 20), np.zeros(40, dtype=bool), np.arange(2))
        found = SUMMARY_KINDS[name].measure(Corpus(X, y, domain), split)
        return {"behaviour": SUMMARY_KINDS[name].behaviour, "output": numbers_in(found)}
    return {"behaviour": estimator_class(name).behaviour, "output": fitted_output(name)}


@pytest.mark.parametrize("name", NAMES)
def test_behaviour_is_pinned(name):
    pinned, found = json.loads(GOLDEN.read_text())[name], observe(name)
    assert found["behaviour"] == pinned["behaviour"], "run tests/test_golden.py to pin the new version"
    assert found["output"] == pytest.approx(pinned["output"], abs=2e-3), "raise the behaviour version"


if __name__ == "__main__":
    pins = json.loads(GOLDEN.read_text()) if GOLDEN.exists() else {}
    for name in NAMES:
        if pins.get(name, {}).get("behaviour") != (found := observe(name))["behaviour"]:
            pins[name] = found
    GOLDEN.write_text("{\n" + ",\n".join(f'  "{name}": {json.dumps(pins[name])}' for name in NAMES) + "\n}\n")
