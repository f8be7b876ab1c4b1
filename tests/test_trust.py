"""Columns that do not carry over, the estimate of the accuracy, and the verdict."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from tlcore import AutoTransfer, load_task
from tlcore.adapt import Columns, adapt
from tlcore.adapt.checking.estimate import with_labels
from tlcore.cli import app
from tlcore.data.cache import DataError
from tlcore.methods.auto.estimate import Estimate
from tlcore.methods.shallow.baselines import Commonest, Forest
from tlcore.study.benchmarks import benchmark

IS_TARGET = np.repeat([False, True], [400, 200])
DOMAIN = -IS_TARGET.astype(int)


def customers(gap=1.6, leaving=0.4):
    """Sources sorted by class, and then a target. Three columns tell the class about nine times in ten."""
    rng = np.random.RandomState(0)
    leaves = rng.rand(600) < leaving
    leaves[:400].sort()
    table = pd.DataFrame(rng.normal(size=(600, 3)) + gap * leaves[:, None], columns=["usage", "tenure", "calls"])
    return table.round(3).assign(label=np.where(leaves, "leave", "stay"))


def job(folder, table, columns=None, *, shown=(), **options):
    """Adapt, with the target's labels blanked but for the `shown` rows."""
    target = table[IS_TARGET].reset_index(drop=True)
    table[~IS_TARGET].to_csv(folder / "s.csv", index=False)
    target.assign(label=target.label.where(target.index.isin(shown), "")).to_csv(folder / "t.csv", index=False)
    return adapt([folder / "s.csv"], folder / "t.csv", folder / "out", columns, overwrite=True, **options)


def accuracy(predicted, table):
    return np.mean(np.asarray(predicted) == table.label[IS_TARGET].to_numpy())


LEFT = (customers().label == "leave") & ~IS_TARGET
STEPS = np.random.RandomState(1).randint(1, 4, 600).cumsum()
MISLEADING = {
    "next year": pd.Timestamp("2024") + pd.to_timedelta(np.arange(600) * 365 // 400, "D"),
    "a year as a number": 2020 + np.arange(600) // 200,
    "a running number": 1000 + STEPS,
    "a running number that starts again": STEPS - IS_TARGET * STEPS[399],
    "empty until the outcome": np.where(LEFT, np.resize(["price", "service"], 600), None),
    "zero until the outcome": LEFT * np.random.RandomState(2).uniform(5, 90, 600).round(2),
}


@pytest.mark.parametrize("kind", MISLEADING)
def test_a_column_that_does_not_carry_over_is_left_out_and_named(kind, tmp_path):
    table = customers().assign(extra=MISLEADING[kind])
    result = job(tmp_path, table)
    assert accuracy(result.predictions.prediction, table) > 0.87
    assert any("'extra', which does not carry over" in line for line in result.summary())
    assert result.predictions.stray.mean() < 0.03
    assert result.model.predict(tmp_path / "t.csv").equals(result.predictions)

    X = table.drop(columns="label")
    for model in (AutoTransfer(), Forest(random_state=0)):
        assert list(model.fit(X, table.label, DOMAIN).left_out_) == ["extra"]
        assert accuracy(model.predict(X[IS_TARGET]), table) > 0.85
    assert not AutoTransfer().fit(X, table.label, DOMAIN, screen_columns=False).left_out_


def test_a_given_role_keeps_a_column(tmp_path):
    table = customers().assign(extra=MISLEADING["a running number"])
    assert "extra" in job(tmp_path, table, Columns(roles=["extra=number"])).features.values


def test_columns_that_merely_shift_stay_and_are_ranked(tmp_path):
    rng, table = np.random.RandomState(0), customers()
    table = table.assign(
        age=rng.randint(20, 50, 600) + 40 * IS_TARGET,
        income=rng.lognormal(10 + IS_TARGET, 0.5).round(),
        region=np.where(IS_TARGET, "north", rng.choice(["north", "south"], 600)),
    )
    shifts = job(tmp_path, table).column_shifts
    assert list(shifts.index[:3]) == ["age", "income", "region"]
    assert shifts["region"] == pytest.approx(0.5, abs=0.05) and shifts[["usage", "tenure", "calls"]].max() < 0.2


def test_a_flat_column_stays_if_the_others_confirm_it():
    table = customers().assign(light=lambda rows: 400 * (rows.label == "leave"))
    at_night = ~IS_TARGET | (table.label == "stay")
    assert (
        not AutoTransfer().fit(table[at_night].drop(columns="label"), table.label[at_night], DOMAIN[at_night]).left_out_
    )


@pytest.mark.parametrize(
    "data", ["mushrooms", "heart", "phishing", "churn", "storms", "jobs", "rodents", "hotel", "occupancy"]
)
def test_real_tables_lose_nothing_but_a_date(data, real_data):
    for name in benchmark(data).datasets:
        real_data(name)
    for name in {*benchmark(data).tasks("one"), *benchmark(data).tasks("others")}:
        task = load_task(data, name)
        assert set(Commonest().fit(task.X, task.y, task.sample_domain).left_out_) <= {"date"}


def test_the_hour_of_a_later_date_still_counts(tmp_path):
    moments = pd.Timestamp("2024") + pd.to_timedelta(5 * np.arange(600), "h")
    table = customers(gap=0).assign(seen=moments, label=np.where(moments.hour < 12, "early", "late"))
    assert accuracy(job(tmp_path, table).predictions.prediction, table) > 0.97


def test_a_later_date_makes_no_stray(tmp_path):
    days = pd.to_timedelta(np.random.RandomState(0).randint(90, size=600), "D")
    table = customers().assign(signed=pd.Timestamp("2024") + days)
    model = job(tmp_path, table).model
    table.assign(signed=table.signed + pd.Timedelta(days=2000)).to_csv(tmp_path / "later.csv", index=False)
    assert model.predict(tmp_path / "later.csv").stray.mean() < 0.02


def test_readings_a_minute_apart_do_not_make_the_next_day_strange(tmp_path):
    time = np.linspace(0, 6 * np.pi, 600)
    table = pd.DataFrame({"heat": np.sin(time) + 0.3 * IS_TARGET, "damp": np.cos(time), "label": np.cos(time) > 0})
    assert not job(tmp_path, table).predictions.stray.any()


@pytest.mark.parametrize(("gap", "level"), [(2, "sound"), (0.6, "doubtful"), (0, "untrustworthy")])
@pytest.mark.parametrize("method", ["AutoTransfer", "LR"])
def test_the_verdict_follows_an_estimate_that_holds_the_truth(gap, level, method, tmp_path):
    result = job(tmp_path, table := customers(gap, 0.5), method=method)
    assert result.estimate.low <= accuracy(result.predictions.prediction, table) <= result.estimate.high
    assert result.verdict.level == level
    assert result.summary()[0].startswith(f"About {result.estimate.accuracy:.0%} of these labels are right")
    assert result.summary()[0] in (tmp_path / "out/report.html").read_text()


def test_copied_rows_with_random_labels_are_not_trusted(tmp_path):
    table = customers(gap=0, leaving=0.5).assign(remark=[f"call {n} about plan {n * 7} went well" for n in range(600)])
    result = job(tmp_path, table.iloc[np.r_[0:400:2, 0:400:2, 400:600]].reset_index(drop=True))
    assert (result.held_out_accuracy < 0.62, result.verdict.level) == (True, "untrustworthy")


@pytest.mark.parametrize("shown", [(), range(200)], ids=["no target labels", "all"])
def test_a_class_that_is_never_found_gets_no_all_clear(shown, tmp_path):
    result = job(tmp_path, customers(gap=0.2, leaving=0.06), shown=shown)
    assert result.estimate.accuracy > 0.85
    assert result.verdict.headline == "Check these labels before you use them: the class 'leave' is never found."


@pytest.mark.parametrize(("count", "levels"), [(4, {"doubtful", "untrustworthy"}), (19, {"untrustworthy"})])
def test_a_few_wrong_labels_count(count, levels, tmp_path):
    table = customers(gap=2)
    table.loc[IS_TARGET, "label"] = table.label.map({"stay": "leave", "leave": "stay"})
    assert job(tmp_path, table, shown=range(count)).verdict.level in levels


@pytest.mark.parametrize("only_mistakes", [False, True])
def test_corrections_do_not_worsen_the_verdict(only_mistakes, tmp_path):
    before = job(tmp_path, table := customers(gap=1.4))
    wrong = np.flatnonzero(before.predictions.prediction != table.label[IS_TARGET].to_numpy())
    after = job(tmp_path, table, shown=wrong if only_mistakes else before.to_check.index, use_target_labels=True)
    assert (before.verdict.level, after.verdict.level) == ("sound", "sound")
    assert after.estimate.accuracy > before.estimate.accuracy - 0.01


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans(), st.booleans()), min_size=1), st.floats(0, 1), st.booleans())
def test_an_estimate_stays_within_what_the_labels_allow(rows, guess, learnt):
    confidence, labelled, right = map(np.array, zip(*rows, strict=True))
    found = with_labels(Estimate.around(guess, 0.1), confidence, labelled, right, learnt=learnt)
    sure = np.mean(labelled & (right | learnt))
    assert sure - 1e-9 <= found.low <= found.accuracy <= found.high <= sure + np.mean(~labelled) + 1e-9


def test_random_labels_narrow_the_interval_around_the_truth():
    rng, covered = np.random.RandomState(0), []
    for truth in rng.uniform(0.6, 0.95, 100):
        right, labelled = rng.rand(1000) < truth, np.arange(1000) < 100
        found = with_labels(Estimate.around(0.8, 0.15), np.full(1000, 0.8), labelled, right, learnt=False)
        covered.append(found.low <= right.mean() <= found.high < found.low + 0.13)
    assert np.mean(covered) > 0.7


def test_the_command_takes_shares_and_gives_probabilities(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job(tmp_path, customers(gap=0.5).replace({"label": {"stay": "stay, happy"}}))
    command = ["adapt", "--source", "s.csv", "--target", "t.csv", "--out", "out", "--overwrite", "--probabilities"]
    assert CliRunner().invoke(app, [*command, "--class-shares", "stay, happy=10%, leave=90"]).output.startswith("About")
    written = pd.read_csv("out/predictions.csv")
    assert (written.prediction == "leave").mean() > 0.9
    chances = written[["probability of leave", "probability of stay, happy"]]
    np.testing.assert_allclose([chances.sum(axis=1), chances.max(axis=1) / written.confidence], 1, atol=1e-5)
    later = CliRunner().invoke(app, ["predict", "out/model.joblib", "t.csv", "--probabilities"])
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(later.stdout)), written)
    for shares, message in (("leave", "Cannot read --class-shares"), ("gone=1", "'gone', which is no class")):
        assert message in CliRunner().invoke(app, [*command, "--class-shares", shares]).output


def test_another_method_that_never_finds_a_class_gets_no_all_clear(tmp_path):
    result = job(tmp_path, customers(gap=3, leaving=0.06), method="Commonest")
    assert "the class 'leave' is never found" in result.verdict.headline


def test_a_remark_written_after_the_outcome_is_left_out_and_named(tmp_path):
    table = customers().assign(extra=np.where(LEFT, [f"left us on call {n} over the price" for n in range(600)], ""))
    result = job(tmp_path, table)
    assert accuracy(result.predictions.prediction, table) > 0.87
    assert any("left out 'extra'" in line for line in result.notes)


def test_a_table_with_nothing_that_carries_over_is_refused(tmp_path):
    with pytest.raises(DataError, match="No column carries over to the target: 'extra', as it is a running number"):
        job(tmp_path, customers()[["label"]].assign(extra=STEPS))


def test_self_taught_labels_need_a_surer_estimate():
    fair, sure = Estimate(0.88, 0.79, 0.97), Estimate(0.95, 0.88, 1)
    assert (fair.level(), fair.level(trust=1), sure.level(trust=1)) == ("sound", "doubtful", "sound")
