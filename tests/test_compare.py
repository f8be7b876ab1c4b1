"""`load_task`, `compare` and `refit`, with outside methods and the user's own data."""

import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from helpers import blobs, write_images
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from typer.testing import CliRunner

from tlcore import ARTL, ELM, compare, load_runs, load_task, refit
from tlcore.adapt import Columns
from tlcore.cli import app
from tlcore.study import benchmarks, study
from tlcore.study.records import Store, own_folder

ONE = {"tasks": "plain->slanted", "seeds": 1, "jobs": 1}


def three_domains():
    X, y, domain = blobs(sources=2)
    return {
        name: (X[domain == d], np.array(["a", "b", "c"])[y[domain == d]])
        for name, d in zip("PQR", (0, 1, -1), strict=True)
    }


class Spy(ClassifierMixin, BaseEstimator):
    """Keeps what it is given, and guesses by NumPy's global generator."""

    def fit(self, X, y, sample_domain=None, labelled_target=None):
        self.given_ = X, y, sample_domain, labelled_target
        return self

    def predict(self, X):
        return np.random.randint(3, size=len(X))


def test_a_task_hides_the_labels_that_score_it():
    task = load_task("digits", "plain+inked->slanted", protocol="few-shot", seed=1)
    assert set(task.sample_domain) == {1, 2, -1}
    assert ((task.y == -1) == task.scored).all()
    assert ((task.sample_domain < 0) == (task.scored | task.labelled_target)).all()
    assert (task.labelled_target.sum(), len(task.y_true)) == (30, task.scored.sum())


def test_a_task_gives_the_score_of_its_run():
    task = load_task("digits", "plain->slanted")
    model = ARTL().fit(task.X, task.y, sample_domain=task.sample_domain)
    expected = 100 * model.score(task.X[task.scored], task.y_true)
    assert compare("artl", "digits", **ONE).accuracy[0] == pytest.approx(expected, abs=1e-3)


def test_an_outside_method_gets_the_task_and_a_refitted_row_equals_its_record():
    runs = compare(Spy(), "digits", protocol="few-shot", **ONE | {"seeds": 3, "jobs": 2})
    assert runs.accuracy.nunique() > 1
    again, task = refit(runs.iloc[1]), load_task("digits", "plain->slanted", "few-shot", seed=1)
    assert again.accuracy == runs.accuracy[1] == round(100 * np.mean(again.predictions == task.y_true), 3)
    for given, expected in zip(
        again.model.given_, (task.X, task.y, task.sample_domain, task.labelled_target), strict=True
    ):
        np.testing.assert_array_equal(given, expected)


def test_a_plain_classifier_gets_the_source_rows_alone():
    runs = compare([GaussianNB(), AdaBoostClassifier(n_estimators=3)], "digits", **ONE)
    again = refit(runs.iloc[0])
    assert again.model.class_count_.sum() == (again.task.sample_domain >= 0).sum()


def test_an_estimator_and_its_name_are_one_run():
    compare(["ELM"], "digits", **ONE)
    runs = compare(
        {"Mine": ELM(n_hidden=100, random_state=7), "Wider": ELM(n_hidden=200), "ELM": "ELM"}, "digits", **ONE
    )
    assert runs[["method", "n_hidden", "computed"]].values.tolist() == [
        ["Mine", 100, False],
        ["Wider", 200, True],
        ["ELM", 100, False],
    ]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_parameters_may_be_none_tuples_or_estimators():
    def methods(width):
        return [BaggingClassifier(MLPClassifier((width, 4), max_iter=3), n_estimators=2, n_jobs=None)]

    (row,) = compare(methods(8), "digits", **ONE).itertuples()
    assert (row.n_jobs, row.estimator__hidden_layer_sizes) == (None, (8, 4))
    assert [compare(methods(width), "digits", **ONE).computed[0] for width in (8, 9)] == [False, True]
    assert load_runs(own_folder()).estimator__hidden_layer_sizes.tolist() == [[8, 4], [9, 4]]


def test_pipelines_of_scikit_learn_and_skada_get_the_domains():
    with sklearn.config_context():
        import skada
    methods = [
        make_pipeline(StandardScaler(), Spy()),
        make_pipeline(StandardScaler(), ARTL()),
        skada.make_da_pipeline(skada.CORALAdapter(), LogisticRegression()),
        skada.make_da_pipeline(skada.CORALAdapter(reg=0.9), LogisticRegression()),
    ]
    runs = compare(methods, three_domains(), tasks="P+Q->R", seeds=1, jobs=2)
    assert runs.method[3] == "CORALAdapter + LogisticRegression (coraladapter__reg=0.9)"
    assert runs.key.nunique() == 4
    assert (runs.accuracy[1:] > 70).all()
    assert set(refit(runs.iloc[0]).model[-1].given_[2]) == {1, 2, -1}
    assert [refit(row).accuracy for _, row in runs.iterrows()] == runs.accuracy.tolist()


def test_own_data_is_keyed_on_its_contents():
    data = three_domains()
    first = compare("ARTL", data, jobs=1)
    assert (len(first), set(refit(first.iloc[0]).task.classes)) == (6, {"a", "b", "c"})
    assert not compare("ARTL", three_domains(), jobs=1).computed.any()
    data["R"][0][0, 0] += 1
    assert compare("ARTL", data, jobs=1).computed.all()


def test_tables_keep_their_columns_and_sparse_rows_stay_sparse():
    tables = {name: (pd.DataFrame({"noise": X[:, 0], "word": y}), y) for name, (X, y) in three_domains().items()}
    tables["Q"] = tables["Q"][0][["word", "noise"]], tables["Q"][1]
    by_name = make_pipeline(make_column_transformer((OneHotEncoder(), ["word"])), LogisticRegression())
    assert (compare(by_name, tables, seeds=1, jobs=1).accuracy == 100).all()
    assert sp.issparse(load_task({name: (sp.coo_matrix(X), y) for name, (X, y) in three_domains().items()}, "P->Q").X)


def test_a_later_process_refits_when_it_is_given_the_method_and_the_data(monkeypatch):
    compare(GaussianNB(), three_domains(), tasks="P->Q", seeds=1, jobs=1)
    study.outside_estimators.clear()
    monkeypatch.setattr(benchmarks, "_own", {})
    row = load_runs(own_folder()).iloc[0]
    for arguments, message in [
        ((), "not one of tlcore's methods"),
        ((GaussianNB(),), "your own data"),
        ((GaussianNB(var_smoothing=1), three_domains()), "have changed"),
    ]:
        with pytest.raises(ValueError, match=message):
            refit(row, *arguments)
    assert refit(row, GaussianNB(), three_domains()).accuracy == row.accuracy


def test_a_folder_of_files_in_any_form_gives_the_arrays_result(tmp_path):
    data, folder = three_domains(), tmp_path / "domains"
    folder.mkdir()
    tables = {name: pd.DataFrame(X).add_prefix("x").assign(kind=y) for name, (X, y) in data.items()}
    tables["P"].to_csv(folder / "P.csv", index=False, sep=";", decimal=",")
    tables["Q"].iloc[:, ::-1].assign(kind=data["Q"][1].astype(object) + " ").to_parquet(folder / "Q.parquet")
    tables["R"].assign(kind=np.char.upper(data["R"][1])).to_csv(folder / "R.tsv", index=False, sep="\t")
    found = compare("ARTL", folder, columns=Columns(label="kind"), jobs=1)
    pd.testing.assert_frame_equal(found[["task", "accuracy"]], compare("ARTL", data, jobs=1)[["task", "accuracy"]])


def test_a_folder_of_image_domains(tmp_path):
    write_images(tmp_path / "photos", ["day/cat", "day/dog", "night/cat", "night/dog"])
    runs = compare("LR", tmp_path / "photos", backbone="random:test_resnet", jobs=1)
    assert runs[["task", "accuracy"]].values.tolist() == [["night->day", 100], ["day->night", 100]]


@pytest.mark.parametrize(
    ("methods", "data", "message"),
    [
        ("DANN", "digits", "Did you mean 'DAN'"),
        (GaussianNB, "digits", r"write GaussianNB\(\)"),
        (LinearRegression(), "digits", "is a regressor"),
        ([len], "digits", "not a scikit-learn classifier"),
        ("ELM", "ofice31", "no such file or folder, and not one of"),
        ("ELM", {"P": ([[1]], [0])}, "at least two domains"),
        ("ELM", {"P": ([[1]], [0]), "Q": ([[1, 2]], [0])}, r"shape \(1,\) in 'P', but \(2,\) in 'Q'"),
        ("ELM", {"P": ([[1]], [0]), "Q": ([[1]], [None])}, "'Q' lacks a label in row 0"),
        ("ELM", {"P": ([[1]], [0]), "Q": ([[1]], ["0"])}, "mix text and numbers"),
        ("ELM", {"P": ([[1]], [0]), "Q+": ([[1]], [0])}, "Rename the domain"),
    ],
)
def test_wrong_arguments_are_named(methods, data, message):
    with pytest.raises(ValueError, match=message):
        compare(methods, data)


def test_a_dry_run_says_what_is_missing_and_computes_nothing(capsys):
    runs = compare(["DAN", GaussianNB()], "office31", seeds=2, jobs=2, dry_run=True)
    assert runs.groupby("method").accuracy.count().to_dict() == {"DAN": 12, "GaussianNB": 0}
    assert capsys.readouterr().err.startswith("12 of 24 runs are missing. They will take about 6 seconds on 2 workers")
    assert not list(Store(own_folder()))


def test_the_command_turns_three_files_into_a_table_and_follows_an_edit(tmp_path, monkeypatch):
    (tmp_path := tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    files = [f"{name}.npz" for name in ("=north", "south_1", "50%")]
    for file, (X, y) in zip(files, three_domains().values(), strict=True):
        np.savez(file, X=X, y=y)
    source = "from sklearn.neighbors import KNeighborsClassifier\ndef mine():\n    return KNeighborsClassifier({})\n"
    command = ["compare", *files, "--method", "elm", "--method", "mine.py:mine", "--seeds", "2", "--jobs", "1"]

    def run(neighbours, *options):
        (tmp_path / "mine.py").write_text(source.format(neighbours))
        return CliRunner().invoke(app, [*command, *options]).output

    assert "Computed 24 runs and reused 0" in run(1)
    before = pd.read_csv("comparison/runs.csv")
    assert "already holds runs.csv" in run(9)
    assert "Computed 12 runs and reused 12" in run(9, "--overwrite")
    after = pd.read_csv("comparison/runs.csv")
    assert set(after.method[after.accuracy != before.accuracy]) == {"mine"}
    assert "'=north->50%" in set(after.task)
    latex, means = (tmp_path / "comparison/table.tex").read_text(), after.groupby(["method", "seed"]).accuracy.mean()
    assert r"south\_1$\to$50\%" in latex
    assert rf"{means['ELM'].mean():.1f} $\pm$ {means['ELM'].std():.1f}" in latex
    command[1:4] = ["."]  # the same files, by their folder, which now holds the output too
    assert "are not taken for domains: comparison, mine.py" in run(9, "--dry-run")
    assert (tmp_path / "comparison/plot.pdf").read_bytes().startswith(b"%PDF")


class GivesConfidences(GaussianNB):
    def predict(self, X):
        return self.predict_proba(X).max(axis=1) - 0.5


class Exits(GaussianNB):
    def fit(self, X, y):
        sys.exit(0)


@pytest.mark.parametrize(
    ("method", "message"), [(GivesConfidences(), "must give the class numbers"), (Exits(), "SystemExit")]
)
def test_a_method_that_gives_no_labels_fails(method, message):
    with pytest.raises(study.RunsFailedError, match=message):
        compare(method, "digits", **ONE)


def test_an_outside_method_cannot_pretend_to_fine_tune():
    with pytest.raises(ValueError, match="GaussianNB has no backbone to train"):
        compare(GaussianNB(), "office31", backbone="finetune:resnet18", dry_run=True)


def test_the_table_is_printed_in_a_narrow_encoding(tmp_path):
    command = ["compare", "digits", "--method", "LR", "--task", "plain->slanted", "--out", str(tmp_path / "out")]
    printed = CliRunner(charset="cp1252").invoke(app, command)
    assert (printed.exit_code, "slanted" in printed.output) == (0, True)


class ByPosition(ClassifierMixin, BaseEstimator):
    """Looks at no feature: it takes the rows for sorted by class, or a table's index for their earlier places."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.argsort(np.argsort(X.index)) * 2 // len(X)


@pytest.mark.parametrize("protocol", ["unsupervised", "no-shift", "few-shot"])
def test_a_rows_position_says_nothing_of_its_label(protocol):
    sorted_by_class = pd.DataFrame({"x": np.zeros(400)}), np.repeat([0, 1], 200)
    data = dict.fromkeys("PQ", sorted_by_class)
    assert compare(ByPosition(), data, protocol=protocol, seeds=3, jobs=1).accuracy.between(35, 65).all()
    first, again, second = (load_task(data, "P->Q", protocol, seed=seed).y_true for seed in (0, 0, 1))
    assert (first == again).all()
    assert 0.35 < np.mean(first == second) < 0.65


def test_one_estimator_at_several_settings_gets_a_label_for_each():
    other = type("GaussianNB", (GaussianNB,), {"stochastic": False})
    runs = compare([ELM(n_hidden=5), ELM(n_hidden=9), "LR", GaussianNB(), other()], "digits", **ONE)
    assert runs.method.tolist() == ["ELM (n_hidden=5)", "ELM (n_hidden=9)", "LR", "GaussianNB", "GaussianNB #2"]
    assert runs.method_class[:2].tolist() == ["ELM", "ELM"]


def test_a_search_by_reverse_validation_chooses_between_settings():
    with sklearn.config_context(enable_metadata_routing=True):
        from skada.metrics import CircularValidation
        from skada.model_selection import SourceTargetShuffleSplit

        splits = SourceTargetShuffleSplit(2, test_size=0.5, random_state=0)
        search = GridSearchCV(ARTL(), {"sigma": [1000.0, 0.1]}, scoring=CircularValidation(), cv=splits)
    fitted = refit(compare(search, "digits", **ONE).iloc[0]).model
    assert np.isfinite(fitted.cv_results_["mean_test_score"]).all()
    assert fitted.best_params_ == {"sigma": 0.1}


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_a_search_that_scores_nothing_fails():
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [1, 2]}, scoring=lambda *_: np.nan, cv=2)
    with pytest.raises(study.RunsFailedError, match="scored no setting"):
        compare(search, "digits", **ONE)
