import pandas as pd
import pytest

from tlcore.study import statistics as rules


@pytest.mark.parametrize(
    ("gains", "outcome"),
    [
        ([[1, 1, 1], [1, 1, 1.2]], rules.HOLDS),
        ([[4, 4, -1], [4, 4, -1]], rules.HOLDS),
        ([[9, -1, -1], [9, -1, -1]], rules.OPEN),
        ([[0.4] * 3, [0.4] * 3], rules.OPEN),
        ([[3] * 3, [-1] * 3], rules.OPEN),
        ([[0] * 3, [0] * 3], rules.FAILS),
    ],
)
def test_the_rule_for_beating(gains, outcome):
    rival = pd.DataFrame([[70, 80, 90]])
    assert rules.beats(pd.DataFrame(gains) + rival.iloc[0], rival).outcome == outcome


@pytest.mark.parametrize(
    ("ours", "outcome"),
    [(93.1, rules.EXCEEDED), (93, rules.HOLDS), (87, rules.HOLDS), (86, rules.OPEN), (84.9, rules.FAILS)],
)
def test_the_rule_for_a_level(ours, outcome):
    assert rules.level(ours, 90).outcome == outcome


@pytest.mark.parametrize(
    ("curve", "outcome"),
    [
        ([70, 80, 79.6, 70], rules.HOLDS),
        ([70, 80, 79.2, 70], rules.OPEN),
        ([70, 80, 78, 70], rules.FAILS),
        ([70, 79, 80, 79.8], rules.NO_PEAK),
        ([80, 80, 80, 80], rules.NO_PEAK),
    ],
)
def test_the_rule_for_a_best_setting(curve, outcome):
    assert rules.best_setting(pd.Series(curve), [2]).outcome == outcome


@pytest.mark.parametrize(
    ("spreads", "level", "outcome"),
    [
        ([1, 1, 3], 0, rules.HOLDS),
        ([1, 1, 3], -1.5, rules.OPEN),
        ([0, 2.5, 2.5], 0, rules.OPEN),
        ([1, 1, 9], 0, rules.FAILS),
    ],
)
def test_the_rule_for_being_steadier(spreads, level, outcome):
    def two_seeds(spreads):
        return pd.DataFrame([spreads]).loc[[0, 0]].mul([1, -1], axis=0)

    assert rules.steadier(two_seeds(spreads) + level, two_seeds([2, 2, 2])).outcome == outcome


def test_the_rule_for_convergence():
    outcomes = [rules.converges(pd.Series([0] * n + [1] * (10 - n))).outcome for n in (9, 5, 4)]
    assert outcomes == [rules.HOLDS, rules.OPEN, rules.FAILS]
