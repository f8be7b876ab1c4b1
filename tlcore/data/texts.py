"""Reviews, news and tweets as counts of words. A domain is a kind of product, a web site, a medium or an event."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tlcore.data.corpus import MOST_ROWS, Corpus
from tlcore.data.fetch import fetch

#: Names how a text becomes counts. It is part of the key of runs.
RECIPE = "counts of words in two texts or more"
_SENTIMENTS = np.array(["negative", "positive", "neutral"])


def _counted(rows: list[tuple[str, str, str]]) -> Corpus:
    """Rows of a domain, a label, and a text, as counts of words."""
    from sklearn.feature_extraction.text import CountVectorizer

    domains, labels, texts = zip(*rows, strict=True)
    counter = CountVectorizer(min_df=2, dtype=np.float32)
    X = sp.csr_array(counter.fit_transform(texts))
    return Corpus(X, np.array(labels), np.array(domains), counter.get_feature_names_out())


def _lines(file: Path) -> list[str]:
    # Some texts hold other characters that `splitlines` would take for the end of a line.
    return [line for line in file.read_text(encoding="utf-8", errors="replace").split("\n") if line]


def load_reviews(path: str | Path | None = None) -> Corpus:
    """Whole Amazon reviews of books, DVDs, electronics and kitchenware, about 2,000 of each."""
    rows = []
    for name, file in fetch("reviews", path).files.items():
        for line in _lines(file):
            label, _, text = line.partition("\t")
            rows.append((name.partition("/")[0], _SENTIMENTS[int(label)], text))
    return _counted(rows)


def load_sentences(path: str | Path | None = None) -> Corpus:
    """Single sentences from reviews on Amazon, IMDb and Yelp, 1,000 of each."""
    rows = []
    for site, file in fetch("sentences", path).files.items():
        for line in _lines(file):
            text, _, label = line.rpartition("\t")
            rows.append((site, _SENTIMENTS[int(label)], text))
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


def load_crisis(path: str | Path | None = None) -> Corpus:
    """Which of six kinds of information a tweet gives. The domains are six disasters, each named by its place."""
    rows = []
    for event, file in fetch("crisis", path).files.items():
        tweets = pd.read_csv(file, skipinitialspace=True)
        tweets = tweets[~tweets["Information Type"].isin(["Not labeled", "Not applicable"])]
        place = event.removeprefix("2012_").removeprefix("2013_").rpartition("_")[0]
        rows += [(place, *tweet) for tweet in zip(tweets["Information Type"], tweets["Tweet Text"], strict=True)]
    return _counted(rows)


def load_finance(path: str | Path | None = None) -> Corpus:
    """Whether financial news is good, bad or neutral. The domains are sentences of the press, and tweets."""
    files = fetch("finance", path).files
    lines = pd.Series(files["sentences_75agree"].read_text(encoding="latin-1").strip().split("\n"))
    news = lines.sample(min(MOST_ROWS, len(lines)), random_state=0).sort_index().str.rpartition("@")
    tweets = pd.read_csv(files["sent_valid"])
    rows = [("news", label, text) for text, _, label in news.itertuples(index=False)]
    return _counted(rows + [("tweets", _SENTIMENTS[tweet.label], tweet.text) for tweet in tweets.itertuples()])
