"""Three sets of opinions, each labelled positive or negative. A domain is a kind of product, or a web site."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp

from tlcore.data.corpus import Corpus
from tlcore.data.fetch import fetch

#: Names how a text becomes counts. It is part of the key of runs.
RECIPE = "counts of words in two texts or more"
_SENTIMENTS = np.array(["negative", "positive"])


def _counted(rows: list[tuple[str, str, str]]) -> Corpus:
    """Rows of a domain, a label of 0 or 1, and a text, as counts of words."""
    from sklearn.feature_extraction.text import CountVectorizer

    domains, labels, texts = zip(*rows, strict=True)
    counter = CountVectorizer(min_df=2, dtype=np.float32)
    X = sp.csr_array(counter.fit_transform(texts))
    return Corpus(X, _SENTIMENTS[np.array(labels, dtype=int)], np.array(domains), counter.get_feature_names_out())


def _lines(file: Path) -> list[str]:
    # Some texts hold other characters that `splitlines` would take for the end of a line.
    return [line for line in file.read_text(encoding="utf-8", errors="replace").split("\n") if line]


def load_reviews(path: str | Path | None = None) -> Corpus:
    """Whole Amazon reviews of books, DVDs, electronics and kitchenware, about 2,000 of each."""
    rows = []
    for name, file in fetch("reviews", path).files.items():
        for line in _lines(file):
            label, _, text = line.partition("\t")
            rows.append((name.partition("/")[0], label, text))
    return _counted(rows)


def load_sentences(path: str | Path | None = None) -> Corpus:
    """Single sentences from reviews on Amazon, IMDb and Yelp, 1,000 of each."""
    rows = []
    for site, file in fetch("sentences", path).files.items():
        for line in _lines(file):
            text, _, label = line.rpartition("\t")
            rows.append((site, label, text))
    return _counted(rows)


def load_amazon_400(path: str | Path | None = None) -> Corpus:
    """Reviews of the same four products, as the literature prepared them: whether each holds each of 400 terms."""
    from scipy.io import loadmat

    parts = {product: loadmat(file) for product, file in fetch("amazon-400", path).files.items()}
    return Corpus(
        sp.csr_array(np.vstack([part["fts"] for part in parts.values()]), dtype=np.float32),
        _SENTIMENTS[np.concatenate([part["labels"].ravel() for part in parts.values()])],
        np.repeat(list(parts), [len(part["fts"]) for part in parts.values()]),
    )
