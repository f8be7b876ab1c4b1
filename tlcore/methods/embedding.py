"""The base of classifiers that learn a representation and also offer it through `transform`."""

from typing import Any

from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from tlcore.methods.base import TransferClassifier
from tlcore.methods.numerics.domains import Matrix


class EmbeddingClassifier(TransformerMixin, TransferClassifier):
    """A method implements `_embed` beside `_fit` and `_scores`."""

    def transform(self, X: Any) -> Matrix:
        """The learnt representation of each row."""
        return self.embed(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
