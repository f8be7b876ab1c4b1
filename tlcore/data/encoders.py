"""Sentence encoders, which give a text a vector that reflects its meaning."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from tlcore.data.cache import DataError

#: Short names, and the models on the Hugging Face hub that they stand for.
NAMED = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "minilm-multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
# The revisions of their weights, so that a saved model goes on getting the vectors that it learnt from.
_REVISIONS = {
    "minilm": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "minilm-multilingual": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
_IMAGE_LIBRARIES = ("timm/", "hf-hub:", "hf_hub:")


def is_encoder(backbone: str) -> bool:
    """Whether `backbone` names a sentence encoder: by a short name, by its name on the hub, or by its folder."""
    on_the_hub = "/" in backbone and not backbone.startswith(_IMAGE_LIBRARIES)
    return backbone in NAMED or on_the_hub or backbone.startswith(("all-", "paraphrase-", "multi-qa-"))


@lru_cache(1)
def _load(name: str, device: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise DataError("A sentence encoder needs one more package: pip install sentence-transformers.") from None
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        return SentenceTransformer(NAMED.get(name, name), device=device, revision=_REVISIONS.get(name))
    except (OSError, ValueError, RuntimeError) as error:
        raise DataError(f"Cannot load the sentence encoder {name!r}: {error}") from error


def encode(texts: Sequence[str], name: str, device: str = "cpu") -> np.ndarray:
    """One vector of unit length a text. The encoder reads only the first few hundred words of each."""
    return _load(name, device).encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
