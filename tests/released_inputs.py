"""The generated files on which the models in released_models.zip were fitted, by earlier releases.

Changing anything here invalidates the predictions stored beside those models.
"""

import numpy as np
import pandas as pd
from PIL import Image

ROWS = 30


def write_inputs(folder):
    """For each kind of input: the sources, the target, and the options that name its columns."""
    rng = np.random.RandomState(0)
    labels = np.resize(["a", "b", "c"], ROWS)
    numbers = np.resize([0, 1, 2], ROWS)
    centres = rng.normal(size=(3, 40))
    words = np.array([f"word{chr(97 + i % 26)}{chr(97 + i // 26)}" for i in range(40)])
    for shift, name in enumerate(("first", "second", "target")):
        wide = centres[numbers] + shift * rng.normal(size=40) / 2 + rng.normal(size=(ROWS, 40))
        np.savez(folder / f"{name}.npz", X=wide, y=labels)
        table = pd.DataFrame(wide[:, :4] * [1, 10, 100, 1], columns=list("pqrs")).round(3)
        table.assign(label=labels).to_csv(folder / f"{name}.csv", index=False)
        texts = [" ".join(words[np.argsort(-row)[:6]]) for row in wide]
        pd.DataFrame({"body": texts, "label": labels}).to_csv(folder / f"{name}.tsv", sep="\t", index=False)
        days = pd.date_range(f"202{shift}", periods=ROWS)
        mixed = table[["p"]].assign(body=texts, plan=np.resize(["basic", "gold"], ROWS), signed=days, label=labels)
        mixed.to_csv(folder / f"{name}.txt", index=False)
        for row in range(6):
            pixels = rng.randint(0, 90, (24, 24, 3))
            pixels[:, :, numbers[row]] += 150
            (folder / name / labels[row]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / labels[row] / f"{row}.png")
    suffixes = {"table": ".csv", "wide": ".npz", "texts": ".tsv", "mixed": ".txt", "images": ""}
    return {
        kind: (
            [folder / f"first{suffix}", folder / f"second{suffix}"],
            folder / f"target{suffix}",
            {"text": "body"} if kind == "texts" else {},
        )
        for kind, suffix in suffixes.items()
    }
