"""A finished adaptation, and what can be measured about it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from tlcore.adapt.model import Model
from tlcore.adapt.readers.domains import UserDomain
from tlcore.methods.numerics.domains import Matrix
from tlcore.methods.numerics.linalg import Projection
from tlcore.methods.numerics.scaling import Scaler

_SAMPLE = 400


@dataclass
class Result:
    """`X`, `domain` and `digests` describe the rows that were fitted; `predictions` the target's."""

    model: Model
    sources: list[UserDomain]
    target: UserDomain
    X: Matrix
    domain: np.ndarray
    digests: list[bytes]
    predictions: pd.DataFrame

    @cached_property
    def sample(self) -> np.ndarray:
        """A few hundred rows of each domain, in random order within it; the target's come first."""
        rng = np.random.RandomState(0)
        return np.concatenate(
            [rng.permutation(np.flatnonzero(self.domain == d))[:_SAMPLE] for d in np.unique(self.domain)]
        )

    @cached_property
    def before(self) -> np.ndarray:
        """The sample's scaled features, before any adaptation."""
        X = Scaler(self.X[self.sample])(self.X[self.sample])
        return Projection(X, 64)(X)

    def after(self) -> list[Matrix]:
        """The sample as the fitted method represents it: the target's rows, then the sources'."""
        X, target = self.X[self.sample], self.domain[self.sample] < 0
        return [self.model.classifier.embed(X[target]), self.model.classifier.embed(X[~target], source=True)]

    def _separability(self, source: int) -> float:
        sides = [self.before[self.domain[self.sample] == d] for d in (source, -1)]
        size = min(map(len, sides))
        if size < 6:
            return np.nan
        rows, side = np.vstack([rows[:size] for rows in sides]), np.repeat([0, 1], size)
        return 100 * cross_val_score(LogisticRegression(C=10, max_iter=1000), rows, side, cv=3).mean()

    @cached_property
    def _shared(self) -> np.ndarray:
        """Sources × target rows: whether the source holds the very same row."""
        digests = pd.Series(self.digests, dtype=object)
        digests = digests.where(digests != b"")
        target = digests[self.domain < 0]
        return np.array([target.isin(set(digests[self.domain == s].dropna())) for s in range(len(self.sources))])

    @cached_property
    def source_table(self) -> pd.DataFrame:
        """Each source's rows, weight, distance from the target, and overlap with it."""
        rows = np.bincount(self.domain[self.domain >= 0])
        weights = getattr(self.model.classifier, "source_weights_", rows / rows.sum())
        return pd.DataFrame(
            {
                "Source": [str(source.path) for source in self.sources],
                "Rows": rows,
                "Weight": np.round(weights, 2),
                "Told from the target (%)": np.round([self._separability(s) for s in range(len(rows))], 1),
                "Rows shared with the target": self._shared.sum(axis=1),
            }
        )

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The target rows that have a label. Empty if none of their labels is a source's."""
        rows = self.predictions.assign(label=self.target.labels, shared=self._shared.any(axis=0))
        rows = rows.assign(right=rows.label == rows.prediction)
        return rows[(rows.label != "") & rows.label.isin(self.model.classifier.classes_).any()]

    def summary(self) -> list[str]:
        """What the user should know, a sentence each."""
        classifier, shared, scored = self.model.classifier, int(self._shared.any(axis=0).sum()), self.scored
        strategy = f" ({classifier.strategy_})" if hasattr(classifier, "strategy_") else ""
        lines = [
            (
                f"{type(classifier).__name__}{strategy} labelled {len(self.predictions):,} rows "
                f"with {len(classifier.classes_)} classes."
            )
        ]
        if len(scored):
            lines.append(f"Accuracy on the {len(scored):,} labelled target rows: {100 * scored.right.mean():.1f}%.")
            if unseen := int((~scored.label.isin(classifier.classes_)).sum()):
                lines.append(f"{unseen:,} of those have a label that no source has, and count as wrong.")
        elif any(self.target.labels):
            lines.append("None of the target's labels or subfolders is a source's class, so nothing is scored.")
        lines.append(f"Overlap check: {shared:,} of the {len(self.predictions):,} target rows are also in a source.")
        if scored.shared.any() and not scored.shared.all():
            lines.append(
                f"Shared rows flatter any score; "
                f"without them, accuracy is {100 * scored.right[~scored.shared].mean():.1f}%."
            )
        return lines + [note for domain in (*self.sources, self.target) for note in domain.notes]
