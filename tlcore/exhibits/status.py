"""The status page: what this build ran, and what made the published records."""

from collections import Counter

import pandas as pd

from tlcore.data.backbones import NAMED
from tlcore.data.catalog import MANIFEST
from tlcore.exhibits import display
from tlcore.exhibits.display import Exhibit
from tlcore.exhibits.sheets import Sheet
from tlcore.study import ledger
from tlcore.study.execute import provenance
from tlcore.study.store import Store, own_folder, published_folder


def notebooks() -> Exhibit:
    seconds = {r["key"]: r["seconds"] for folder in (published_folder(), own_folder()) for r in Store(folder)}
    rows, used, computed = {}, set(), set()
    for entry in ledger.entries():  # a notebook's runs are noted before the notebook is
        used.update(entry.get("used", ()))
        computed.update(entry.get("computed", ()))
        if "notebook" in entry:
            minutes = sum(seconds[key] for key in used) / 60
            rows[entry["notebook"]] = (
                f"{len(used):,}",
                f"{len(computed):,}",
                f"{minutes:.1f}",
                f"{entry['seconds']:.0f}",
            )
            used, computed = set(), set()
    columns = ["Runs", "Computed now", "Core minutes to recompute", "Seconds in this build"]
    cells = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("Notebook")
    caption = (
        "Notebooks share runs, so the columns do not add up." if rows else "Only a build of the book fills this table."
    )
    return display.table("status-notebooks", Sheet(cells), caption, title="This build")


def versions() -> Exhibit:
    store = Store(published_folder())
    counts = Counter(record["provenance"] for record in store)
    sides = {
        "Published records": [store.provenance(name) for name in counts],
        "This build": [provenance()],
    }
    columns = {
        side: pd.json_normalize(found)
        .rename(columns=lambda name: name.removeprefix("packages."))
        .apply(lambda values: ", ".join(sorted(set(values.dropna()))))
        for side, found in sides.items()
    }
    sheet = Sheet(pd.DataFrame(columns).fillna("–").rename_axis("What"), prose=True)
    return display.table(
        "status-versions",
        sheet,
        f"There are {counts.total():,} published records.",
        title="Versions and hardware",
    )


def inputs(sketches: pd.DataFrame) -> Exhibit:
    rows = {name: (f"{entry['files']:,} files", entry["identity"]) for name, entry in MANIFEST.items()} | NAMED
    cells = pd.DataFrame.from_dict(rows, orient="index", columns=["What", "Content hash or revision"])
    caption = (
        "Both are part of every run's key. For tlcore verify, the records also hold a sketch of a few images' "
        f"features under {', '.join(sketches.backbone)}."
    )
    return display.table("status-inputs", Sheet(cells.rename_axis("Name")), caption, title="Data and weights")
