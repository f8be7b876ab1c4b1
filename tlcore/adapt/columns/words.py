"""Texts in any script as counts of words."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import regex
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

# The vocabulary keeps this many words: those that the most texts hold.
_MOST_WORDS = 60_000
_ASCII_WORD = re.compile(r"[a-z0-9]+")
# These scripts put no spaces between words.
_IDEOGRAPHS = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_UNSPACED = rf"{_IDEOGRAPHS}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}"
# A word includes its marks, such as the vowel signs of Hindi. A symbol such as an emoji is a word by itself.
_RUN = regex.compile(rf"(?V1)([{_UNSPACED}]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+|\p{{So}})")
_LETTER = regex.compile(r"\X")


def split_words(text: str) -> list[str]:
    """The words of a text in lower case. In a script without spaces, each letter and each pair stand in for words.

    >>> split_words("Très BIEN, 很好用")
    ['très', 'bien', '很', '好', '用', '很好', '好用']
    """
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    words = []
    for unspaced, word in _RUN.findall(unicodedata.normalize("NFKC", text).casefold()):
        letters = _LETTER.findall(unspaced) if unspaced else ()
        words += [*letters, *map(str.__add__, letters, letters[1:])] if unspaced else [word]
    return words


def _counter(vocabulary: list[str] | None = None) -> CountVectorizer:
    return CountVectorizer(analyzer=split_words, vocabulary=vocabulary, dtype=np.float32)


class WordCounter:
    """A vocabulary. `fit_transform` learns it and `transform` applies it, and both give a row of counts a text."""

    def fit_transform(self, texts: Iterable[str]) -> sp.csr_array:
        counter = _counter()
        counts = sp.csr_array(counter.fit_transform(texts))
        holders = np.bincount(counts.indices)
        kept = np.sort(np.argsort(-holders, kind="stable")[:_MOST_WORDS])
        self.vocabulary = counter.get_feature_names_out()[kept].tolist()
        return counts[:, kept].sorted_indices()

    def transform(self, texts: Iterable[str]) -> sp.csr_array:
        return sp.csr_array(_counter(self.vocabulary).transform(texts))
