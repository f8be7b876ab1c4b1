"""Each of the papers' claims, judged on made-up records whose outcome is known."""

import itertools

import pandas as pd
import pytest

from tlcore.chapters import verdicts
from tlcore.chapters.dtlda import claims as dtlda
from tlcore.chapters.multidtnn import claims as multidtnn
from tlcore.chapters.multidtnn.paper import BACKBONE, MULTI_SOURCE, ONE_SOURCE
from tlcore.study.statistics import DEPENDS, EXCEEDED, FAILS, HOLDS, NO_PEAK, OPEN, UNTESTABLE

WEIGHTS = [0.05, 1.0, 10.0, 100.0]


def dtlda_runs(data="20news", plain=(70, 80, 85, 70), filtered=(91, 92, 93.7, 91), label_layer=-1, tca=60, rival=60):
    """Records in which every claim holds. `plain` and `filtered` are the softmax head's accuracy at each weight."""
    rows = []
    for seed, target in itertools.product(range(2), ("D2", "D3")):
        run = {"data": data, "protocol": "paper", "task": f"D1->{target}", "target": target, "seed": seed}
        for method, curve in {"TLDA": plain, "DTLDA": filtered}.items():
            for alpha, accuracy in zip(WEIGHTS, curve, strict=True):
                rows.append(
                    run | {"method": method, "alpha": alpha, "accuracy": accuracy, "label_head": accuracy + label_layer}
                )
        rows.append(run | {"method": "TCA", "accuracy": tca, "by_width": [60] * 7 + [tca]})
        rows += [
            run | {"method": name, "accuracy": rival if name == "NN" else 60}
            for name in ("MSDA", "LR", "SVM", "NN", "ELM")
        ]
    return pd.DataFrame(rows).assign(method_class=lambda runs: runs.method)


def judge_dtlda(runs, longer=None):
    autoencoders = runs[runs.alpha.notna()]
    cases = dtlda.cases(runs, autoencoders if longer is None else longer[longer.alpha.notna()], autoencoders)
    return verdicts.judge(dtlda.CLAIMS, [next(cases)])


def find(judged, words):
    (row,) = judged[judged.claim.str.contains(words, regex=False)].itertuples()
    return row


def test_every_dtlda_claim_can_hold():
    assert set(judge_dtlda(dtlda_runs()).outcome) == {HOLDS}


@pytest.mark.parametrize(
    ("words", "change", "outcome"),
    [
        ("headline", {"filtered": (85,) * 4}, FAILS),
        ("headline", {"filtered": (99,) * 4}, EXCEEDED),
        ("headline", {"data": "vehicles"}, UNTESTABLE),
        ("filter improves", {"plain": (94,) * 4}, FAILS),
        ("filter improves", {"plain": (93.5,) * 4}, OPEN),
        ("softmax head", {"label_layer": 0.1}, FAILS),
        ("TCA and mSDA", {"tca": 95}, FAILS),
        ("no oracle", {"tca": 95}, HOLDS),
        ("no oracle", {"filtered": (59,) * 4}, FAILS),
        ("LR, SVM", {"rival": 95}, FAILS),
        ("steadier", {"plain": (85,) * 4}, FAILS),
        ("steadier", {"filtered": (55,) * 4}, OPEN),
        ("is best", {"filtered": (96, 94, 93.7, 91)}, FAILS),
        ("is best", {"filtered": (93.6, 93.6, 93.7, 93.6)}, NO_PEAK),
    ],
)
def test_a_dtlda_claim_follows_its_records(words, change, outcome):
    assert find(judge_dtlda(dtlda_runs(**change)), words).outcome == outcome


def test_the_printed_values_are_those_of_the_same_kind_of_data():
    printed = [find(judge_dtlda(dtlda_runs(data)), "filter improves").printed for data in ("20news", "vehicles")]
    assert printed == [
        "a gain of 10.6 points over TLDA-1 and 6.0 points over TLDA-2",
        "a gain of 2.1 points over TLDA-1 and 2.0 points over TLDA-2",
    ]


def test_a_gain_that_longer_training_removes_is_flagged():
    judged = judge_dtlda(dtlda_runs(), longer=dtlda_runs(plain=(70, 80, 94, 70)))
    assert judged.claim[judged.outcome == DEPENDS].tolist() == ["The filter improves on TLDA"]


def multidtnn_runs(
    single=None, pooled=None, members=(70, 73), wobble=0.1, changed=0.0, curve=(70, 76, 70), backbone=BACKBONE
):
    """The tables' records and the sweep's, in which every claim holds. `single` and `pooled` replace accuracies."""
    levels = dict.fromkeys(ONE_SOURCE + MULTI_SOURCE, 72) | {"SourceOnly": 68, "ARTL": 66, "STLCF": 66, "MultiDTNN": 76}
    tables, sweep = [], []
    for seed, target in itertools.product(range(2), "WDA"):
        sources = [name for name in "WDA" if name != target]
        run = {"data": "office31", "backbone": backbone, "target": target, "seed": seed}
        several = run | {"task": f"{'+'.join(sources)}->{target}"}
        for method, source in itertools.product(ONE_SOURCE, sources):
            tables.append(
                run | {"task": f"{source}->{target}", "method": method, "accuracy": (levels | (single or {}))[method]}
            )
        tables += [several | {"method": m, "accuracy": level} for m, level in (levels | (pooled or {})).items()]
        ensemble = tables[-1]
        ensemble["accuracy"] += wobble * seed
        ensemble |= {"trade_off": 0.5, "members": [level + seed for level in members], "changed": [[9, changed]] * 2}
        sweep += [
            ensemble | {"trade_off": value, "accuracy": level}
            for value, level in zip((0.01, 0.5, 100), curve, strict=True)
        ]
    return pd.DataFrame(tables), pd.DataFrame(sweep)


def judge_multidtnn(usual, longer=None):
    tables, sweep = longer or usual
    longer = pd.concat([tables[tables.method.isin(["SourceOnly", "DAN"])], sweep]).query("seed == 0 and target == 'W'")
    return verdicts.judge(multidtnn.CLAIMS, multidtnn.cases(*usual, longer))


def test_every_multidtnn_claim_can_hold():
    assert set(judge_multidtnn(multidtnn_runs()).outcome) == {HOLDS}


@pytest.mark.parametrize(
    ("words", "change", "outcome"),
    [
        ("printed accuracy", {"pooled": {"MultiDTNN": 65}}, FAILS),
        ("printed accuracy", {"backbone": "mobilenet"}, UNTESTABLE),
        ("best of the thirteen", {"single": {"DAN": 77}}, FAILS),
        ("best of the thirteen", {"pooled": {"IMTL": 77}}, FAILS),
        ("best of the thirteen", {"pooled": {"ARTL": 80}}, HOLDS),
        ("every rival gets all", {"pooled": {"ARTL": 80}}, FAILS),
        ("Deep methods", {"single": {"ARTL": 80}}, FAILS),
        ("Deep methods", {"backbone": "mobilenet"}, UNTESTABLE),
        ("Adaptation", {"single": {"SourceOnly": 73}}, FAILS),
        ("multi-source baselines", {"single": {"ARTL": 80}}, FAILS),
        ("Several sources", {"single": {"DTLC": 77}}, FAILS),
        ("Several sources", {"pooled": {"IMTL": 77}}, HOLDS),
        ("average member", {"members": (77, 78)}, FAILS),
        ("average member", {"members": (60, 80)}, HOLDS),
        ("best member", {"members": (60, 80)}, FAILS),
        ("steadier", {"wobble": 3}, FAILS),
        ("converges", {"changed": 2.0}, FAILS),
        ("peaks", {"curve": (70, 76, 76.2)}, NO_PEAK),
        ("peaks", {"curve": (70, 76, 78)}, FAILS),
    ],
)
def test_a_multidtnn_claim_follows_its_records(words, change, outcome):
    assert find(judge_multidtnn(multidtnn_runs(**change)), words).outcome == outcome


def test_a_margin_is_over_the_same_rival_as_the_printed_one():
    row = find(judge_multidtnn(multidtnn_runs(single={"DHN": 74}, wobble=0)), "Several sources")
    assert (row.evidence, row.printed) == ("MultiDTNN is 2.0 points above DHN.", "1.7 points over DTLC")


def test_an_undertrained_plain_network_is_flagged():
    judged = judge_multidtnn(multidtnn_runs(), longer=multidtnn_runs(single={"SourceOnly": 73}))
    assert judged.claim[judged.outcome == DEPENDS].tolist() == ["Adaptation beats the plain network"]
