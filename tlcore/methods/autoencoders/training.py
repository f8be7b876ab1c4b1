"""Minimise the autoencoder's objective until it stops falling."""

import math
from collections.abc import Callable
from typing import Any

from tlcore.methods.autoencoders.autoencoder import Autoencoder
from tlcore.methods.autoencoders.curvature import Curvature
from tlcore.methods.numerics.lbfgs import LBFGS, Descent

# In a long fit, progress is measured over this share of the steps so far: a fit that has needed many steps is a slow
# one, and gains little in a few.
_WINDOW_SHARE = 0.1
# The grid and the preconditioner are renewed this often. The weights move fastest at first, so the preconditioner is
# also renewed after the early steps.
_RENEW_EVERY = 20
_EARLY_RENEWALS = (5, 10)
# When a line search fails on a grid, the grid's error may be the cause, and it must shrink by this factor.
_STRICTER_GRID = 10
# A fall of the reconstruction error by this share is checked at once, and a grid's error of this share of the
# objective means that the solver has been led astray.
_SUSPICIOUS_SHARE = 0.02


class _GridKeeper:
    """Keeps the reconstruction's shortcut honest, and holds the objective's `values` by which progress is judged.

    A long step can make the decoder too sharp for the grid. The interpolated error is then far too low, even
    negative, and the solver would follow it. Such steps are undone.
    """

    def __init__(self, model: Autoencoder, solver: Descent) -> None:
        self.model, self.solver = model, solver
        self.values: list[float] = []
        self._trust()

    def _trust(self) -> None:
        self.point, self.value, self.terms = self.solver.point, self.solver.value, self.model.terms

    def suspicious(self) -> bool:
        return self.model.terms.reconstruction < (1 - _SUSPICIOUS_SHARE) * self.terms.reconstruction

    def check(self, tolerance: float) -> bool:
        """Make the grid's error less than this fraction of the objective. Returns whether anything changed."""
        model, solver = self.model, self.solver
        if model.exact:
            return False
        error = model.shortcut_error(solver.point)
        if error > _SUSPICIOUS_SHARE * self.value:
            model.reinforce(solver.point, tolerance * self.value)
            solver.restart(self.point)
            self.values.clear()
        elif error > tolerance * solver.value:
            model.refine(solver.point, tolerance * solver.value)
            before = solver.value
            solver.refresh()
            # Earlier values shift with the grid's error, so that a finer grid does not count as a step's doing.
            self.values = [value + solver.value - before for value in self.values]
        else:
            self._trust()
            return False
        self._trust()
        return True


def train(
    model: Autoencoder,
    solver: Descent,
    after_step: Callable[[dict[str, Any]], None],
    *,
    curvature: Curvature | None,
    max_iter: int,
    tol: float,
    least_window: int,
    grid_tol: float,
) -> bool:
    """Step until the latest steps, `least_window` or more, lower the objective by less than the fraction `tol`.

    Returns whether that happened. `after_step` receives the step's number, the objective and its four terms.
    """
    grid = _GridKeeper(model, solver)
    for step in range(1, max_iter + 1):
        done = step - 1
        if curvature and isinstance(solver, LBFGS) and (done in _EARLY_RENEWALS or done % _RENEW_EVERY == 0):
            solver.precondition(curvature(solver.point))
        moved = solver.step()
        if not moved:
            solver.refresh()  # the model's terms are those of the last rejected trial
            moved = grid.check(grid_tol / _STRICTER_GRID)
        if not math.isfinite(solver.value):
            raise FloatingPointError("The objective is not finite: lower learning_rate, or scale the input.")
        grid.values.append(solver.value)
        window = max(least_window, int(_WINDOW_SHARE * step))
        if _settled(grid.values, window, tol) or grid.suspicious() or step % _RENEW_EVERY == 0 or step == max_iter:
            grid.check(grid_tol)
        after_step({"step": step, "objective": solver.value, **model.terms._asdict()})
        if not moved or _settled(grid.values, window, tol):
            return True
    return False


def _settled(values: list[float], window: int, tol: float) -> bool:
    return len(values) > window and abs(values[-1 - window] - values[-1]) < tol * values[-1]
