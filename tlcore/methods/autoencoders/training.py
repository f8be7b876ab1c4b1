"""Minimise the autoencoder's objective until it stops falling."""

import math
from collections.abc import Callable
from typing import Any

from tlcore.methods.autoencoders.autoencoder import Autoencoder
from tlcore.methods.autoencoders.curvature import curvature
from tlcore.methods.numerics.lbfgs import LBFGS, Descent

# Progress is measured over this many steps or, in a long fit, over this share of the steps so far: a fit that has
# needed many steps is a slow one, and gains little in a few.
_WINDOW = 20
_WINDOW_SHARE = 0.1
# The grid and the preconditioner are renewed once a window. The weights move fastest at first, so the
# preconditioner is also renewed after these steps.
_EARLY_RENEWALS = (5, 10)
# When a line search fails on a grid, the grid's error may be the cause, and it must shrink by this factor.
_STRICTER_GRID = 10


def train(
    model: Autoencoder,
    solver: Descent,
    after_step: Callable[[dict[str, Any]], None],
    *,
    preconditioned: bool,
    max_iter: int,
    tol: float,
    grid_tol: float,
) -> bool:
    """Step until the latest steps lower the objective by less than the fraction `tol`. Returns whether they did.

    `after_step` receives the step's number, the objective and its four terms.
    """
    values: list[float] = []

    def refine_grid(tolerance: float) -> bool:
        changed = model.refine(solver.point, tolerance * abs(solver.value))
        if changed:
            before = solver.value
            solver.refresh()
            # Earlier values shift with the grid's error, so that a finer grid does not count as a step's doing.
            values[:] = [value + solver.value - before for value in values]
        return changed

    for step in range(1, max_iter + 1):
        done = step - 1
        if preconditioned and isinstance(solver, LBFGS) and (done in _EARLY_RENEWALS or done % _WINDOW == 0):
            solver.precondition(curvature(model, solver.point))
        moved = solver.step() or (refine_grid(grid_tol / _STRICTER_GRID) and solver.step())
        if not moved:
            solver.refresh()  # the model's terms are those of the last rejected trial
        if not math.isfinite(solver.value):
            raise FloatingPointError("The objective is not finite: lower learning_rate, or scale the input.")
        values.append(solver.value)
        window = max(_WINDOW, int(_WINDOW_SHARE * step))
        settled = step > window and abs(values[-1 - window] - values[-1]) < tol * values[-1]
        if settled or step % _WINDOW == 0 or step == max_iter:
            refine_grid(grid_tol)
        after_step({"step": step, "objective": solver.value, **model.terms._asdict()})
        if settled or not moved:
            return True
    return False
