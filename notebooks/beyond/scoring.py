"""Score what AutoTransfer gains over its own plain classifier, and what it says of itself, against the truth."""

import numpy as np
import pandas as pd

from tlcore.methods.auto.estimate import Estimate
from tlcore.report.sheets import Sheet

#: A run does harm if it is this many points below the plain classifier.
HARM = 6
#: An all-clear misleads if the accuracy is the first number below the estimate. Over the second, a result is good.
MISLEADING, GOOD = 10, 85
_COUNTS = ["Runs", "Runs called sound"]


def own_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """AutoTransfer's runs, each with its gain, its estimate and its verdict."""
    runs = runs[runs.method == "AutoTransfer"].reset_index(drop=True)
    estimates = [Estimate(*(points / 100 for points in stored)) for stored in runs.estimate]
    facts = list(zip(estimates, runs.unfound == 0, runs.trust, strict=True))
    return runs.assign(
        gain=runs.accuracy - runs.plain,
        estimate=[100 * own.accuracy for own in estimates],
        low=[100 * own.low for own in estimates],
        high=[100 * own.high for own in estimates],
        level=[own.level(finds_every_class=finds, trust=trust) for own, finds, trust in facts],
        lenient_level=[own.level(finds_every_class=finds) for own, finds, _ in facts],
        use=runs.sealed.map({False: "Development", True: "Sealed"}),
        mix=runs.skewed.map({False: "Whole", True: "Skewed"}),
    )


def gains(runs: pd.DataFrame) -> pd.Series:
    """Over some of `own_runs`: the mean gain, with each set counting once, and the harm."""
    return pd.Series(
        {
            "Runs": len(runs),
            "Mean gain": runs.groupby("title").gain.mean().mean(),
            f"Runs that lose over {HARM} (%)": 100 * (runs.gain < -HARM).mean(),
            "Worst run": runs.gain.min(),
        }
    )


def estimates(runs: pd.DataFrame) -> pd.Series:
    """Over some of `own_runs`: how near the estimate comes, and how often the verdict misleads."""
    good, misleads = runs[runs.accuracy > GOOD], runs.estimate - runs.accuracy > MISLEADING
    return pd.Series(
        {
            "Runs": len(runs),
            "Mean error (points)": (runs.estimate - runs.accuracy).abs().mean(),
            "Truth in the interval (%)": 100 * runs.accuracy.between(runs.low, runs.high).mean(),
            "Width of the interval (points)": (runs.high - runs.low).mean(),
            "Runs called sound": (runs.level == "sound").sum(),
            f"Of those, over {MISLEADING} below the estimate (%)": 100 * misleads[runs.level == "sound"].mean(),
            "The same without the stricter rule (%)": 100 * misleads[runs.lenient_level == "sound"].mean(),
            f"Runs over {GOOD}% right but not called sound (%)": 100 * (good.level != "sound").mean(),
        }
    )


def sheet(numbers: pd.DataFrame) -> Sheet:
    """The numbers to one decimal, with a dash where there is none. Counts of runs have no decimal."""
    cells = numbers.map("{:z.1f}".format).replace({"^-": "−", "nan": "–"}, regex=True)
    counts = np.logical_or.outer(*([name in _COUNTS for name in axis] for axis in numbers.axes))
    return Sheet(cells.mask(counts, numbers.map("{:,.0f}".format)))
