"""The papers' claims, each judged from the records by the rules of `tlcore.study.statistics`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from tlcore.exhibits import dtlda, multidtnn, printed
from tlcore.study import statistics as rules
from tlcore.study.benchmarks import benchmark
from tlcore.study.experiments import MULTI_SOURCE, ONE_SOURCE
from tlcore.study.statistics import Verdict, by_target

_DEEP = ["DTLC", "DAN", "SDT", "DHN", "DeepCORAL", "DDC"]
_SHALLOW = ["ARTL", "STLCF"]


class Claim(NamedTuple):
    """`judge` returns None where the claim cannot be tested."""

    text: str
    printed: str
    judge: Callable[[pd.DataFrame], Verdict | None]


def _at_paper_setting(runs: pd.DataFrame, name: str) -> pd.DataFrame:
    return by_target(runs[(runs.name == name) & (runs.alpha.isna() | (runs.alpha == printed.DTLDA_SETTING))])


def _wins(text: str, *pairs: tuple[str, str]) -> Claim:
    paper = printed.DTLDA["20 Newsgroups"]

    def judge(runs: pd.DataFrame) -> Verdict:
        return rules.all_of(
            {f"over {b}": rules.beats(_at_paper_setting(runs, a), _at_paper_setting(runs, b)) for a, b in pairs}
        )

    return Claim(text, "; ".join(f"{paper[a] - paper[b]:+.1f} over {b}" for a, b in pairs), judge)


def _headline(runs: pd.DataFrame) -> Verdict | None:
    paper, same_data = dtlda.printed_for(runs)
    if not same_data:
        return None
    return rules.all_of(
        {f"for {n}": rules.level(_at_paper_setting(runs, n).mean().mean(), paper[n]) for n in dtlda.VARIANTS[2:]}
    )


def _over_settings(runs: pd.DataFrame, name: str) -> pd.DataFrame:
    return runs[runs.name == name].pivot_table("accuracy", "alpha", "target")


def _steadier_over_settings(runs: pd.DataFrame) -> Verdict | None:
    ours, theirs = (_over_settings(runs, name) for name in ("D-TLDA-2", "TLDA-2"))
    return rules.steadier(ours.std(), theirs.std()) if len(ours) > 2 else None


def _best_alpha(runs: pd.DataFrame) -> Verdict | None:
    curve = _over_settings(runs, "D-TLDA-2").mean(axis=1)
    return rules.best_setting(curve, [5, 10]) if len(curve) > 2 else None


DTLDA = (
    Claim(
        "D-TLDA reaches its headline accuracies",
        "; ".join(f"{printed.DTLDA['20 Newsgroups'][name]} for {name}" for name in dtlda.VARIANTS[2:]),
        _headline,
    ),
    _wins("The filter improves on TLDA", ("D-TLDA-1", "TLDA-1"), ("D-TLDA-2", "TLDA-2")),
    _wins("The softmax head beats the label layer", ("D-TLDA-2", "D-TLDA-1")),
    _wins("D-TLDA-2 beats TCA and mSDA", ("D-TLDA-2", "TCA"), ("D-TLDA-2", "mSDA")),
    _wins("D-TLDA-2 beats LR, SVM, NN and ELM", *(("D-TLDA-2", name) for name in dtlda.PLAIN)),
    Claim("D-TLDA is steadier over α and β", "Figure 4, on images", _steadier_over_settings),
    Claim("α = β of 5 to 10 is best", "Figure 4, on images", _best_alpha),
)


def dtlda_settings(runs: pd.DataFrame, summed: pd.DataFrame) -> dict[tuple[str, str], pd.DataFrame]:
    """The runs behind each column of verdicts. `summed` holds the autoencoders with Eq. 4 as printed."""
    runs, settings = dtlda.named(runs), {}
    for (data, rows), part in runs.groupby(["data", "rows_used"], sort=False):
        kind = "The paper's setting" if dtlda.printed_for(part)[1] else "A substitute"
        settings[f"{kind}: {benchmark(data).title}", rows] = part
    rivals = runs[~runs.name.isin(dtlda.VARIANTS)]
    for (data, rows), part in dtlda.named(summed).groupby(["data", "rows_used"], sort=False):
        same = rivals[(rivals.data == data) & (rivals.rows_used == rows)]
        settings[f"The paper's setting, Eq. 4 as a sum: {benchmark(data).title}", rows] = pd.concat([part, same])
    return settings


def _mean_of(runs: pd.DataFrame, methods: list[str], several: bool) -> pd.DataFrame:
    """Seeds × targets, averaged over `methods`; a deterministic one counts at every seed."""
    runs = runs[(runs.several == several) & runs.trade_off.isna()]
    tables = [by_target(runs[runs.method == method]) for method in methods]
    seeds = max(tables, key=len).index
    return sum(table.reindex(seeds).ffill() for table in tables) / len(tables)


def _ensembles(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[(runs.method == "MultiDTNN") & runs.trade_off.isna()]


def _members(runs: pd.DataFrame) -> list[pd.DataFrame]:
    """Seeds × targets for the first source's network, the second's, and so on."""
    whole = _ensembles(runs)
    return [by_target(whole.assign(accuracy=whole.members.str[i])) for i in range(len(whole.members.iloc[0]))]


def _best_of_thirteen(runs: pd.DataFrame) -> Verdict:
    rivals = {m: _mean_of(runs, [m], True) for m in ONE_SOURCE + MULTI_SOURCE[:-1]}
    verdicts = {m: rules.beats(by_target(_ensembles(runs)), table) for m, table in rivals.items()}
    strongest = max(rivals, key=lambda method: rivals[method].mean().mean())
    return Verdict(rules.all_of(verdicts).outcome, f"{verdicts[strongest].evidence} over {strongest}")


def _several_beat_one(runs: pd.DataFrame) -> Verdict:
    members = _members(runs)
    return rules.beats(by_target(_ensembles(runs)), sum(members) / len(members))


def _beats_best_member(runs: pd.DataFrame) -> Verdict:
    members = _members(runs)
    best = {target: max((m[target] for m in members), key=pd.Series.mean) for target in members[0]}
    return rules.beats(by_target(_ensembles(runs)), pd.DataFrame(best))


def _steadier_than_members(runs: pd.DataFrame) -> Verdict:
    members = _members(runs)
    return rules.steadier(by_target(_ensembles(runs)).std(), sum(member.std() for member in members) / len(members))


def _converges(runs: pd.DataFrame) -> Verdict:
    return rules.converges(_ensembles(runs).changed.map(lambda nets: sum(net[-1] for net in nets) / len(nets)))


def _printed_gap(a: list[str], b: Sequence[str]) -> str:
    means = printed.MULTIDTNN.groupby(["table", "method"])["mean"].mean().unstack()
    rival = means[list(b)].max(axis=1) if a == ["MultiDTNN"] else means[list(b)].mean(axis=1)
    return ", ".join(f"{gap:+.1f}" for gap in means[a].mean(axis=1) - rival)


def _group_beats(text: str, a: list[str], b: list[str]) -> Claim:
    return Claim(text, _printed_gap(a, b), lambda runs: rules.beats(_mean_of(runs, a, False), _mean_of(runs, b, False)))


MULTIDTNN = (
    Claim(
        "MultiDTNN is the best of the thirteen",
        _printed_gap(["MultiDTNN"], ONE_SOURCE + MULTI_SOURCE[:-1]),
        _best_of_thirteen,
    ),
    _group_beats("Deep methods beat shallow ones", _DEEP, _SHALLOW),
    _group_beats("Adaptation beats the plain network", _DEEP, ["SourceOnly"]),
    Claim("Several sources beat one", _printed_gap(["MultiDTNN"], ONE_SOURCE), _several_beat_one),
    Claim("The ensemble beats its best member", "Stated, not measured", _beats_best_member),
    Claim("The ensemble is steadier than its members", "Stated, not measured", _steadier_than_members),
    Claim("It converges", "Figure 4", _converges),
    Claim(
        "Accuracy peaks near λ = 0.5",
        "Figure 5",
        lambda runs: rules.best_setting(runs.groupby("trade_off").accuracy.mean(), [0.5]),
    ),
)


def multidtnn_settings(runs: pd.DataFrame, sweep: pd.DataFrame) -> dict[tuple[str, str], pd.DataFrame]:
    """The runs behind each column of verdicts. Only the sweep's rows have a ``trade_off``."""
    both = multidtnn.named(pd.concat([runs, sweep], ignore_index=True))
    backbone, settings = sweep.backbone.iloc[0], {}
    for (data, title), part in both.groupby(["data", "title"], sort=False):
        as_printed = backbone == multidtnn.PAPER_BACKBONE and data != "pacs"
        settings["The paper's setting" if as_printed else f"A substitute: {backbone}", title] = part
    return settings


def judge(claims: tuple[Claim, ...], settings: dict[tuple[str, str], pd.DataFrame]) -> pd.DataFrame:
    """One row for each claim and each setting in which it can be tested."""
    return pd.DataFrame(
        {"claim": claim.text, "printed": claim.printed, "setting": setting, "case": case} | verdict._asdict()
        for claim in claims
        for (setting, case), runs in settings.items()
        if (verdict := claim.judge(runs))
    )
