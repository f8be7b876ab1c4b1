"""Every estimator on each kind of input, at two sizes."""

import warnings

from sklearn.exceptions import ConvergenceWarning

from benchmarks.inputs import KINDS, dense
from benchmarks.meter import Cost, apart, meter
from tlcore.methods import ESTIMATORS, estimator_class


def _fits(name: str) -> dict[str, dict[int, Cost]]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    model = estimator_class(name)()
    estimator_class(name)(**{"max_iter": 2} if hasattr(model, "max_iter") else {}).fit(*dense(100))  # imports
    if hasattr(model, "random_state"):
        model.set_params(random_state=0)
    costs: dict[str, dict[int, Cost]] = {kind: {} for kind in KINDS}
    for kind, (make, sizes) in KINDS.items():
        for rows in sizes:
            task = make(rows)
            try:
                with meter() as costs[kind][rows]:
                    model.fit(*task)
            except ValueError as error:
                costs[kind][rows] = {"refused": str(error)}
    return costs


def measure() -> dict[str, dict[str, dict[int, Cost]]]:
    return {name: apart(_fits, name) for name in ESTIMATORS}
