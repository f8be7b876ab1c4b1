"""Stored runs are keyed on behaviour versions, so behaviour may not change while the version stays.

After raising a version, run this file to pin the new output.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import blobs, counts

from tlcore.data.cache import fingerprint
from tlcore.data.corpus import Corpus
from tlcore.methods import CLASSIFIERS
from tlcore.methods.shallow.baselines import method_class
from tlcore.study.benchmarks import BENCHMARKS
from tlcore.study.grid import STUDY_BEHAVIOUR
from tlcore.study.protocols import PROTOCOLS, make_split

GOLDEN = Path(__file__).with_name("golden.json")
NAMES = [*CLASSIFIERS, *BASELINES, "protocols"]


def splits():
    found = []
    for name, protocol in PROTOCOLS.items():
        bench = BENCHMARKS["20news" if protocol.shared_class else "pacs"]
        names = np.array([*bench.domains.values(), bench.shared_class or "other"])
        labels = np.resize(names if protocol.shared_class else ["a", "b", "c"], 300)
        corpus = Corpus(None, labels, np.resize(names, 300))
        text = f"{name}:{(0.5, 4)[name == 'sources']}" if protocol.amounts else name
        split = make_split(corpus, bench, text, bench.tasks("one" if protocol.shared_class else "others")[0], 1)
        found.append(int(fingerprint([part.tolist() for part in vars(split).values()])[:6], 16))
    return found


def observe(name):
    if name == "protocols":
        return {"behaviour": STUDY_BEHAVIOUR, "output": splits()}
    output = []
    for X, y, domain in (blobs(features=40, sources=2, noise=6, shift=2), counts(features=200)):
        model = method_class(name)(random_state=0)
        if hasattr(model, "device") or name == "NN":  # few steps, before rounding is magnified
            model.set_params(max_iter=8)
        shares = model.fit(X, y, domain).predict_proba(X[domain < 0])
        output += np.log(shares[:, 0] + 1e-4).reshape(4, -1).mean(axis=1).round(4).tolist()
    return {"behaviour": model.behaviour, "output": output}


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
