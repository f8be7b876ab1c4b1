"""Every estimator on a small, a usual and a ten-times input."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchmarks.meter import Cost, apart, meter
from tlcore.methods import ESTIMATORS, estimator_class

SIZES = (500, 5_000, 50_000)


def _task(rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.RandomState(0)
    y, domain = rng.randint(4, size=rows), rng.choice([0, 1, -1, -1], rows)
    X = rng.normal(size=(4, 64))[y] + rng.normal(size=(3, 64))[domain] + 3 * rng.normal(size=(rows, 64))
    return X.astype(np.float32), y, domain


def _fit(name: str, rows: int) -> Cost:
    model, task = estimator_class(name)(), _task(rows)
    if hasattr(model, "random_state"):
        model.set_params(random_state=0)
    warm = estimator_class(name)(**{"max_iter": 2} if hasattr(model, "max_iter") else {})
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warm.fit(*_task(100))
    try:
        with meter() as cost:
            model.fit(*task)
    except ValueError as error:
        return {"refused": str(error)}
    return cost


def measure() -> dict[str, dict[int, Cost]]:
    return {name: {rows: apart(_fit, name, rows) for rows in SIZES} for name in ESTIMATORS}
