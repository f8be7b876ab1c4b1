"""The files behind the page on which a reader filters every run."""

import json
import shutil
from importlib import resources
from pathlib import Path

import pandas as pd

from tlcore.book.tally import Tally
from tlcore.study.benchmarks import BENCHMARKS
from tlcore.study.methods import NAMES, full_params
from tlcore.study.records import Record, parameters, stores

from ..contents import protocol_title

FILTERS = ("data", "protocol", "method", "setting", "task")
_AUTOENCODERS = {"TLDA": "TLDA", "DTLDA": "D-TLDA"}


def _rows(record: Record) -> list[dict]:
    """A row for each accuracy that the record holds: an autoencoder has two heads, and TCA eight widths."""
    run, scores = record["run"], record["scores"]
    method, given = run["method"], parameters(record)
    usual = full_params(method, {}) if method in NAMES else given
    changed = [f"{name}={value}" for name, value in given.items() if value != usual.get(name)]
    accuracies = [(method, changed, scores["accuracy"])]
    if method in _AUTOENCODERS:
        name = _AUTOENCODERS[method]
        accuracies = [(f"{name}-1", changed, scores["label_head"]), (f"{name}-2", changed, scores["accuracy"])]
    elif len(scores.get("by_width", ())) > 1:
        accuracies = [(method, [f"n_components={10 * n}"], value) for n, value in enumerate(scores["by_width"], 1)]
    backbone = [f"backbone={run['backbone']}"] if run.get("backbone") else []
    data = BENCHMARKS[run["data"]].title if run["data"] in BENCHMARKS else run["data"]
    place = {"data": data, "protocol": protocol_title(run["protocol"]), "task": run["task"].replace("->", "→")}
    return [
        place
        | {"method": name, "setting": ", ".join(backbone + setting) or "defaults"}
        | {"seed": run["seed"], "accuracy": accuracy, "key": record["key"]}
        for name, setting, accuracy in accuracies
    ]


def every_run(build: Tally | None) -> pd.DataFrame:
    """The published runs, and any of the reader's own that the `build` has used."""
    published, own = stores()
    used = build.keys("used").union(*(exhibit["keys"] for exhibit in build.entries("shown"))) if build else set()
    records = {record["key"]: record for record in published if record["key"] in used or not used}
    records |= {record["key"]: record for record in own if record["key"] in used}
    rows = [row for record in records.values() if "run" in record for row in _rows(record)]
    return pd.DataFrame(rows)[[*FILTERS, "seed", "accuracy", "key"]].sort_values([*FILTERS, "seed"])


def write_files(runs: pd.DataFrame, build: Tally) -> None:
    """Put the runs, and the plotting library, among the site's static files."""
    folder, keys = build.stage / "book" / "_static", pd.Index(runs.key.unique())
    columns = {name: pd.factorize(runs[name], sort=True) for name in FILTERS}
    content = {
        "names": {name: list(values) for name, (_, values) in columns.items()},
        "codes": {name: codes.tolist() for name, (codes, _) in columns.items()},
        "seed": runs.seed.tolist(),
        "accuracy": runs.accuracy.tolist(),
        "run": keys.get_indexer(runs.key).tolist(),
        "keys": list(keys),
        "exhibits": {
            shown["anchor"]: {"title": shown["title"], "runs": keys.get_indexer(shown["keys"]).tolist()}
            for shown in build.entries("shown")
        },
    }
    (folder / "runs-data.js").write_text(f"const RUNS = {json.dumps(content, separators=(',', ':'))};\n")
    shutil.copyfile(str(resources.files("plotly") / "package_data" / "plotly.min.js"), folder / "plotly.min.js")
    shutil.copyfile(Path(__file__).with_name("explorer.js"), folder / "explorer.js")
