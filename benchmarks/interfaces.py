"""The commands, the runner and the extractors, as a user meets them."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.meter import Cost, apart, command, meter, timed
from tlcore import compare
from tlcore.data import sift
from tlcore.data.features import compute_features
from tlcore.data.fetch import fetch
from tlcore.data.vision import load_images

_IMPORTS = [sys.executable, "-c", "import jinja2, matplotlib.figure, pandas, sklearn.ensemble, typer"]


def _adapt(rows: int, folder: Path, columns: int = 50) -> Cost:
    rng = np.random.RandomState(0)
    for shift, name in enumerate(("source", "target")):
        y = rng.randint(4, size=rows)
        table = pd.DataFrame(2 * np.eye(4, columns)[y] + shift + rng.normal(size=(rows, columns))).add_prefix("x")
        table.assign(label=y).to_csv(folder / f"{name}.csv", index=False, float_format="%.4f")
    return _run_adapt(folder)


def _adapt_texts(count: int, folder: Path) -> Cost:
    posts = [(Path(name).parent.name, file) for name, file in fetch("20news").files.items() if "/" in name]
    drawn = (posts[place % len(posts)] for place in np.random.RandomState(0).permutation(max(count, len(posts))))
    rows = [(group, file.read_text("latin-1").partition("\n\n")[2].replace("\0", "")) for group, file in drawn]
    for name, half in {"source": rows[: count // 2], "target": rows[count // 2 : count]}.items():
        pd.DataFrame(half, columns=["label", "body"]).to_csv(folder / f"{name}.csv", index=False)
    return _run_adapt(folder)


def _run_adapt(folder: Path) -> Cost:
    files = ("--source", folder / "source.csv", "--target", folder / "target.csv")
    cost = command("adapt", *files, "--out", folder / "out", "--overwrite")
    return cost | {"model_mb": (folder / "out/model.joblib").stat().st_size / 1e6}


def _extract(name: str, count: int) -> Cost:
    paths = list(load_images("office31").X[:count])
    with meter() as cost:
        sift.bag_of_words(paths) if name == "SIFT" else list(compute_features(paths, name))
    return cost


def _runner(count: int, folder: Path) -> Cost:
    from joblib.externals.loky import get_reusable_executor

    os.environ["TLCORE_CACHE"] = str(folder)
    with meter() as cost:
        compare("ELM", "digits", tasks="plain->inked", seeds=count, recompute=True)
    get_reusable_executor(reuse=True).shutdown()
    return {"seconds": cost["seconds"]}


def measure() -> list[Cost]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        return [
            {"work": "tlcore --help"} | command("--help"),
            {"work": "Importing the libraries that tlcore adapt needs"} | timed(subprocess.check_call, _IMPORTS),
            {"work": "tlcore adapt, two CSV files of 300 × 10"} | _adapt(300, folder, 10),
            {"work": "tlcore adapt, two CSV files of 60 × 2,000"} | _adapt(60, folder, 2000),
            *({"work": f"tlcore adapt, two CSV files of {n:,} × 50"} | _adapt(n, folder) for n in (500, 5000, 50_000)),
            *({"work": f"tlcore adapt, {n:,} posts in all"} | _adapt_texts(n, folder) for n in (2000, 20_000)),
            *({"work": f"The runner, {n:,} ELM fits on digits"} | apart(_runner, n, folder) for n in (10, 100, 1000)),
            *(
                {"work": f"{name} features of {n} images, with start-up"} | apart(_extract, name, n)
                for name in ("mobilenet", "resnet50", "dinov2", "SIFT")
                for n in (3, 30, 300)
            ),
            {"work": "tlcore compare, two stored methods on Office-31"}
            | command(
                "compare", "office31", "--method", "DAN", "--method", "ARTL", "--seeds", 2, "--out", folder / "compared"
            ),
        ]
