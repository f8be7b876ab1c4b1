"""What the MultiDTNN paper prints, and what it calls things. None of these numbers is a result of this project."""

from pathlib import Path

import pandas as pd

from tlcore.study.benchmarks import FINE_TUNE, benchmark

#: The paper's Tables 2 to 4, with a fine-tuned AlexNet: table, method, task, mean, sd.
PRINTED = pd.read_csv(Path(__file__).with_name("printed.csv"))
#: The table that each data set fills, and the data set behind each printed table.
TABLES = {"office31": 2, "office-caltech": 3, "office-home": 4, "pacs": 4}
TABLE_DATA = {2: "Office-31", 3: "Office-Caltech-10", 4: "Office-Home"}
BACKBONE, RUNS = f"{FINE_TUNE}alexnet", 10

ONE_SOURCE = ["SourceOnly", "DTLC", "STLCF", "DAN", "SDT", "DHN", "ARTL", "DeepCORAL", "DDC"]
MULTI_SOURCE = ["TaskTrAdaBoost", "FastDAM", "IMTL", "MultiDTNN"]
NAMES = {"SourceOnly": "CNN (source only)", "DeepCORAL": "D-CORAL"} | {m: f"{m}†" for m in ("DTLC", "STLCF", "IMTL")}
REBUILT = "†\u00a0Reconstructed from an incomplete description. MultiDTNN's equations are reconstructed too."


def printed_for(data: str) -> pd.DataFrame:
    """The printed table that `data` fills or stands in for. It is empty for other data."""
    table = PRINTED[PRINTED.table == TABLES.get(data)]
    return table.assign(name=table.method.replace(NAMES), target=table.task.str.split("->").str[-1])


def is_the_papers(data: str) -> bool:
    return data in TABLES and data != "pacs"


def named(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs, with the paper's `name` for the method, the data's `title`, and whether they have `several` sources."""
    titles = runs.data.map(lambda name: benchmark(name).title)
    return runs.assign(name=runs.method.replace(NAMES), title=titles, several=runs.task.str.contains("+", regex=False))


def as_in_the_tables(runs: pd.DataFrame) -> pd.DataFrame:
    """The `named` runs in which, as in the paper, the multi-source methods have all sources and the others one."""
    return runs[runs.several == runs.method.isin(MULTI_SOURCE)]
