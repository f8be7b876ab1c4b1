"""20 Newsgroups as word counts over J. Rennie's 61,188-word vocabulary."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp

from tlcore.data.cache import build_once, cache_folder, read_cached
from tlcore.data.corpus import Corpus
from tlcore.data.fetch import fetch

#: The D-TLDA paper's groups: five, one a domain, then the one that every domain holds.
PAPER_GROUPS = (
    "comp.os.ms-windows.misc",
    "comp.sys.ibm.pc.hardware",
    "comp.sys.mac.hardware",
    "comp.windows.x",
    "rec.autos",
    "comp.graphics",
)
#: The three domains of the Topics benchmark, and the groups of each.
TOPIC_GROUPS = {
    "T1": ("comp.graphics", "rec.autos", "sci.crypt", "talk.politics.guns"),
    "T2": ("comp.sys.mac.hardware", "rec.motorcycles", "sci.electronics", "talk.politics.mideast"),
    "T3": ("comp.windows.x", "rec.sport.hockey", "sci.space", "talk.politics.misc"),
}
_POSTS_A_TOPIC = 500


def load_newsgroups(path: str | Path | None = None) -> Corpus:
    """All twenty groups, labelled by group, with the "bydate" split as the domain.

    As in Rennie's counts, a post loses its header and a word is a run of two or more letters,
    in lower case. Posts with no word of the vocabulary are left out.
    """
    copy = fetch("20news", path)
    posts = dict(copy.files)
    words = np.array(posts.pop("vocabulary.txt").read_text(encoding="latin-1").split())

    def count(file: Path) -> None:
        from sklearn.feature_extraction.text import CountVectorizer

        bodies = (post.read_text(encoding="latin-1").partition("\n\n")[2] for post in posts.values())
        counter = CountVectorizer(vocabulary=words.tolist(), token_pattern="[a-z]{2,}", dtype=np.float32)
        sp.save_npz(file, counter.transform(bodies), compressed=False)

    file = build_once(cache_folder() / "features" / f"words-{copy.identity}.npz", count)
    X = sp.csr_array(read_cached(file, sp.load_npz))
    split, group, _ = np.array([name.split("/") for name in posts]).T
    keep = np.diff(X.indptr) > 0
    return Corpus(X[keep], group[keep], split[keep], words)


def load_topics(path: str | Path | None = None) -> Corpus:
    """Four broad topics: computers, recreation, science and politics. Each domain has its own group for each."""
    posts, rng = load_newsgroups(path), np.random.RandomState(0)
    groups = [group for own in TOPIC_GROUPS.values() for group in own]
    samples = [rng.permutation(np.flatnonzero(posts.label == group))[:_POSTS_A_TOPIC] for group in groups]
    rows = np.concatenate(samples)
    topics = np.array([group.partition(".")[0] for group in posts.label[rows]])
    return Corpus(posts.X[rows], topics, np.repeat(list(TOPIC_GROUPS), len(rows) // len(TOPIC_GROUPS)), posts.columns)
