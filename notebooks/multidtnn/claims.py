"""The MultiDTNN paper's claims. Each is judged on the same quantity that the paper prints for it.

A case's runs are those of the tables, and those of the sweep of λ, which are marked `swept`.
"""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from tlcore.study import statistics as rules
from tlcore.study.statistics import Verdict, by_target

from ..verdicts import Case, Claim
from . import paper

# The groups are the paper's own.
_DEEP = ["DTLC", "DAN", "SDT", "DHN", "DeepCORAL", "DDC"]
_SHALLOW = ["ARTL", "STLCF"]
_MULTI_SOURCE_RIVALS = paper.MULTI_SOURCE[:-1]
_RIVALS = paper.ONE_SOURCE + _MULTI_SOURCE_RIVALS
_PAPERS_TRADE_OFF = 0.5


def _in_papers_setting(runs: pd.DataFrame) -> bool:
    return paper.BACKBONE in set(runs.backbone) and paper.is_the_papers(runs.data.iloc[0])


def _scores(runs: pd.DataFrame, method: str, pooled: bool = False) -> pd.DataFrame:
    """Seeds × targets, with the sources that the paper's tables give the method or, if `pooled`, with all."""
    runs = runs[~runs.swept & (runs.method == method)]
    return by_target(runs[runs.several] if pooled else paper.as_in_the_tables(runs))


def _group_scores(runs: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    """Seeds × targets, averaged over `methods`. A deterministic one counts at every seed."""
    tables = [_scores(runs, method) for method in methods]
    seeds = max(tables, key=len).index
    return sum(table.reindex(seeds).ffill() for table in tables) / len(tables)


def _printed(describe: Callable[[pd.Series], str]) -> Callable[[str], str]:
    """Describes the printed mean of each method, where the paper has a table for the data."""
    return lambda data: (
        describe(paper.printed_for(data).groupby("method")["mean"].mean()) if data in paper.TABLES else ""
    )


def _unprinted(data: str) -> str:
    return ""


def _title(method: str) -> str:
    return {"SourceOnly": "the plain network", "DeepCORAL": "D-CORAL"}.get(method, method)


def _beats_every(text: str, rivals: Sequence[str], pooled: bool = False) -> Claim:
    """The claim that MultiDTNN beats each of the `rivals`. The evidence names the strongest."""

    def judge(runs: pd.DataFrame) -> Verdict:
        tables = {rival: _scores(runs, rival, pooled) for rival in rivals}
        verdicts = {
            rival: rules.beats(_scores(runs, "MultiDTNN"), table, "MultiDTNN", _title(rival))
            for rival, table in tables.items()
        }
        strongest = max(tables, key=lambda rival: tables[rival].mean().mean())
        outcome = rules.all_of(list(verdicts.values())).outcome
        # The strongest rival is quoted, and also the one that decides the outcome, if that is another.
        deciding = next(rival for rival in (strongest, *rivals) if verdicts[rival].outcome == outcome)
        quoted = rules.all_of([verdicts[rival] for rival in dict.fromkeys([strongest, deciding])])
        return quoted._replace(outcome=outcome)

    def margin(means: pd.Series) -> str:
        return (
            f"{means['MultiDTNN'] - means[list(rivals)].max():.1f} points over {_title(means[list(rivals)].idxmax())}"
        )

    return Claim(text, _unprinted if pooled else _printed(margin), judge)


def _group_beats(text: str, winners: list[str], losers: list[str], names: tuple[str, str]) -> Claim:
    return Claim(
        text,
        _printed(lambda means: f"{means[winners].mean() - means[losers].mean():.1f} points"),
        lambda runs: rules.beats(_group_scores(runs, winners), _group_scores(runs, losers), *names),
    )


def _only_in_papers_setting(claim: Claim, reason: str) -> Claim:
    def judge(runs: pd.DataFrame) -> Verdict:
        verdict = claim.judge(runs)
        return (
            verdict
            if _in_papers_setting(runs)
            else Verdict(rules.UNTESTABLE, f"{verdict.evidence} {reason}", verdict.measures)
        )

    return claim._replace(judge=judge)


def _level(runs: pd.DataFrame) -> Verdict:
    table = paper.printed_for(runs.data.iloc[0])
    printed = table["mean"][(table.method == "MultiDTNN") & table.target.isin(runs.target)].mean()
    return rules.level(_scores(runs, "MultiDTNN").mean().mean(), printed, "MultiDTNN")


def _ensembles(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[~runs.swept & (runs.method == "MultiDTNN")]


def _members(runs: pd.DataFrame) -> list[pd.DataFrame]:
    """Seeds × targets for the first source's network, the second's, and so on."""
    whole = _ensembles(runs)
    return [by_target(whole.assign(accuracy=whole.members.str[i])) for i in range(len(whole.members.iloc[0]))]


def _beats_average_member(runs: pd.DataFrame) -> Verdict:
    members = _members(runs)
    return rules.beats(_scores(runs, "MultiDTNN"), sum(members) / len(members), "The ensemble", "its average network")


def _beats_best_member(runs: pd.DataFrame) -> Verdict:
    members = _members(runs)
    best = {target: max((member[target] for member in members), key=pd.Series.mean) for target in members[0]}
    return rules.beats(_scores(runs, "MultiDTNN"), pd.DataFrame(best), "The ensemble", "its best network")


def _steadier_than_members(runs: pd.DataFrame) -> Verdict:
    return rules.steadier(_scores(runs, "MultiDTNN"), pd.concat(_members(runs), axis=1), "the ensemble", "one network")


def _converges(runs: pd.DataFrame) -> Verdict:
    last_changes = _ensembles(runs).changed.map(lambda networks: sum(net[-1] for net in networks) / len(networks))
    return rules.converges(last_changes)


def _peaks(runs: pd.DataFrame) -> Verdict:
    return rules.best_setting(runs[runs.swept].groupby("trade_off").accuracy.mean(), [_PAPERS_TRADE_OFF], "λ")


CLAIMS = (
    _only_in_papers_setting(
        Claim("MultiDTNN reaches its printed accuracy", _printed(lambda means: f"{means['MultiDTNN']:.1f}%"), _level),
        "But our features come from another network, so the levels cannot be compared.",
    ),
    _beats_every("MultiDTNN is the best of the thirteen", _RIVALS),
    _beats_every("Stricter: it is the best when every rival gets all sources", _RIVALS, pooled=True),
    _only_in_papers_setting(
        _group_beats(
            "Deep methods beat shallow ones", _DEEP, _SHALLOW, ("The average deep method", "the average shallow one")
        ),
        "But here both get the same deep features, which is not the paper's comparison.",
    ),
    _group_beats(
        "Adaptation beats the plain network",
        _DEEP,
        ["SourceOnly"],
        ("The average adapting method", "the plain network"),
    ),
    _group_beats(
        "The multi-source baselines beat ARTL and STLCF",
        _MULTI_SOURCE_RIVALS,
        _SHALLOW,
        ("Their average", "that of ARTL and STLCF"),
    ),
    _beats_every("Several sources beat one: MultiDTNN beats every single-source method", paper.ONE_SOURCE),
    Claim("The ensemble beats its average member", _unprinted, _beats_average_member),
    Claim("Stricter: the ensemble beats its best member", _unprinted, _beats_best_member),
    Claim("The ensemble is steadier than its members", _unprinted, _steadier_than_members),
    Claim("MultiDTNN converges", _unprinted, _converges),
    Claim("Accuracy peaks near λ = 0.5", _unprinted, _peaks),
)


def _marked(tables: pd.DataFrame, sweep: pd.DataFrame) -> pd.DataFrame:
    return paper.named(pd.concat([tables.assign(swept=False), sweep.assign(swept=True)], ignore_index=True))


def cases(tables: pd.DataFrame, sweep: pd.DataFrame, longer: pd.DataFrame) -> Iterator[Case]:
    """A case for each data set. `longer` holds a sub-grid of the deep methods, trained for longer."""
    long_sweep = longer[longer.method == "MultiDTNN"]
    long_tables = longer[(longer.method != "MultiDTNN") | (longer.trade_off == _PAPERS_TRADE_OFF)]
    extended = _marked(long_tables, long_sweep)
    for (data, title), runs in _marked(tables, sweep).groupby(["data", "title"], sort=False):
        long = extended[extended.data == data]
        same_place = runs.target.isin(long.target) & runs.seed.isin(long.seed)
        short = runs[same_place & (~runs.swept | runs.trade_off.isin(long[long.swept].trade_off))]
        untrained = short[~short.method.isin(long.method)]  # these take no steps
        setting = (
            "The paper's setting" if _in_papers_setting(runs) else f"A substitute: features of {sweep.backbone.iloc[0]}"
        )
        yield Case(setting, title, runs, (short, pd.concat([long, untrained])))
