"""The estimators inside scikit-learn's and skada's pipelines, searches, splitters and scorers."""

import numpy as np
import pytest
import sklearn
from helpers import blobs, counts, quick
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tlcore import ARTL, ELM, TCA, MarginalFilter
from tlcore.methods import CLASSIFIERS

with sklearn.config_context():  # importing skada switches routing on for the whole process
    import skada
    from skada import metrics, model_selection


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def masked(X, y, domain):
    """As skada has it: sources from 1, and −1 for the target's labels."""
    return X, np.where(domain < 0, -1, y), np.where(domain < 0, -1, domain + 1)


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("make", [make_pipeline, skada.make_da_pipeline])
def test_a_pipeline_hands_the_domains_on(name, make):
    X, y, domain = masked(*blobs())
    piped = make(StandardScaler(), quick(name)).fit(X, y.copy(), sample_domain=domain)
    Z = StandardScaler().fit_transform(X)
    direct = quick(name).fit(Z, y, sample_domain=domain)
    np.testing.assert_array_equal(piped.predict_proba(X, sample_domain=domain), direct.predict_proba(Z))
    assert piped.score(X, y, sample_domain=domain) == direct.score(Z[domain > 0], y[domain > 0])


@pytest.mark.filterwarnings("error::UserWarning")
def test_transformers_adapt_inside_skadas_pipeline():
    X, y, domain = masked(*counts())
    for step in (MarginalFilter(u=1e-3, min_fraction=0), TCA(n_components=5)):
        pipeline = skada.make_da_pipeline(step, LogisticRegression()).fit(X, y.copy(), sample_domain=domain)
        expected = step.fit(X, y, sample_domain=domain).transform(X)
        assert expected.shape[1] < X.shape[1]
        np.testing.assert_allclose(pipeline[:-1].transform(X, sample_domain=domain), expected)
        assert pipeline[-1].get_estimator().classes_.tolist() == [0, 1]


@pytest.mark.parametrize(
    "scorer",
    [
        metrics.PredictionEntropyScorer,
        metrics.SoftNeighborhoodDensity,
        metrics.CircularValidation,
        metrics.MixValScorer,
        metrics.ImportanceWeightedScorer,
        None,
    ],
)
def test_a_search_tells_settings_apart_by_skadas_scorers(scorer):
    X, y, domain = masked(*blobs())
    splits = model_selection.SourceTargetShuffleSplit(2, test_size=0.4, random_state=0)
    search = GridSearchCV(
        ELM(random_state=0), {"n_hidden": [1, 12]}, scoring=scorer and scorer(), cv=splits, error_score="raise"
    )
    scores = search.fit(X, y, sample_domain=domain).cv_results_["mean_test_score"]
    assert np.isfinite(scores).all()
    assert scores[0] != scores[1]


@pytest.mark.parametrize(
    "splits",
    [
        model_selection.StratifiedDomainShuffleSplit(2, test_size=0.4, random_state=0),
        model_selection.DomainShuffleSplit(2, test_size=0.4, random_state=0),
        KFold(2, shuffle=True, random_state=0),
    ],
    ids=lambda splits: type(splits).__name__,
)
def test_cross_validation_never_scores_on_target_labels(splits):
    X, y, domain = blobs(sources=2)
    _, hidden, domain = masked(X, y, domain)
    folds = list(splits.split(X, hidden, **{} if isinstance(splits, KFold) else {"sample_domain": domain}))
    routed, first, second = (
        cross_validate(ARTL(), X, labels, cv=cv, params={"sample_domain": domain}, error_score="raise")["test_score"]
        for labels, cv in ((hidden, splits), (hidden, folds), (y, folds))
    )
    assert routed.min() > 0.7
    np.testing.assert_array_equal(first, second)
