import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tlcore.data.corpus import Corpus
from tlcore.study.benchmarks import BENCHMARKS
from tlcore.study.protocols import make_split


@given(st.integers(0, 1000), st.sampled_from([0, 0.25, 0.5, 1]))
def test_overlap_is_what_it_says(seed, share):
    bench = BENCHMARKS["20news"]
    corpus = Corpus(None, np.resize([*bench.domains.values(), bench.shared_class], 6 * 41), None)
    split = make_split(corpus, bench, f"overlap:{share}" if share else "disjoint", "D1->D2", seed)
    source, target = (set(split.rows[side]) for side in (split.domain >= 0, split.domain < 0))
    assert (len(source), len(target), len(source & target)) == (40, 40, 20 * share)


def test_labelled_protocols_never_show_a_scored_row():
    corpus = Corpus(None, np.resize(["a", "b", "c"], 120), np.repeat(["photo", "sketch"], 60))
    folds = [make_split(corpus, BENCHMARKS["pacs"], "target-labelled", "Ph->Sk", seed) for seed in range(5)]
    assert sorted(np.concatenate([fold.rows[fold.scored] for fold in folds])) == list(range(60, 120))
    few = make_split(corpus, BENCHMARKS["pacs"], "few-shot", "Ph->Sk", 0)
    assert np.bincount(few.truth[few.given]).tolist() == [3, 3, 3]
    for split in (*folds, few):
        assert not set(split.rows[split.scored]) & set(split.rows[split.visible_labels >= 0])


@pytest.mark.parametrize(("seed", "kept"), [(0, 10), (1, 4), (2, 0)])
def test_a_skewed_target_is_the_same_whichever_other_domains_are_loaded(seed, kept):
    bench, found = BENCHMARKS["digits"], []
    for domains in (["plain", "inked"], ["blurred", "plain", "slanted", "inked"]):
        corpus = Corpus(None, np.resize(list("abcdef"), 240 * len(domains)), np.repeat(domains, 240))
        split = make_split(corpus, bench, "skewed", "plain->inked", seed)
        found.append(np.bincount(split.truth[split.scored], minlength=6).tolist())
    assert found[0] == found[1]
    assert sorted(found[0]) == [kept] * 3 + [40] * 3
