"""A converged TLDA fit, beside dense autograd and torch's L-BFGS reaching the same objective."""

import contextlib
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor, nn

import tlcore
from benchmarks.meter import Cost, megabytes, meter, pair, timed
from tlcore.methods.autoencoders import curvature
from tlcore.methods.autoencoders.autoencoder import Autoencoder
from tlcore.methods.autoencoders.starts import plain_start
from tlcore.methods.numerics.domains import split_domains
from tlcore.study.tasks import Task

# Dense gradients are slow, so this many are timed, after one that warms up.
_TIMED_GRADIENTS = 4
# torch's L-BFGS keeps this many pairs, and is given up after this many steps.
_HISTORY, _MOST_STEPS = 10, 5000
# It runs on a fixed grid that is much finer than the fit needs.
_FINE_GRID = (6, 4)


class _ReachedError(Exception):
    """Ends torch's L-BFGS, which has no other way to stop at a given value."""


def _dense_objective(w: dict[str, Tensor], X: Tensor, y: Tensor, source: Tensor) -> Tensor:
    """Eq. 14 at TLDA's defaults, as one would first write it."""
    embedding = (X @ w["W1"] + w["b1"].T).sigmoid()
    logits = embedding @ w["W2"].T + w["b2"].T
    rebuilt = ((logits.sigmoid() @ w["V2"].T + w["c2"].T).sigmoid() @ w["V1"][:-1] + w["V1"][-1]).sigmoid()
    P, Q = (embedding[rows].mean(0) / embedding[rows].mean(0).sum() for rows in (source, ~source))
    terms = nn.functional.cross_entropy(logits[source], y[source]) + ((P - Q) * (P / Q).log()).sum()
    return (rebuilt - X).square().sum() / len(X) + 10 * terms + 1e-5 * sum(part.square().sum() for part in w.values())


def _torch_lbfgs(model: tlcore.TLDA, task: Task) -> tuple[Cost, int, float]:
    """What torch's L-BFGS takes to reach the model's objective on our fast gradient: time, gradients, and its value."""
    data, _ = split_domains(model.scaler_(task.X), task.y, task.sample_domain, None)
    objective = Autoencoder(
        data, model.n_components, (1 / len(task.y), model.alpha, model.beta, model.gamma), torch.device("cpu")
    )
    objective.grid = _FINE_GRID
    point, values = plain_start(objective, np.random.RandomState(0)), []
    options = {"max_iter": _MOST_STEPS, "history_size": _HISTORY, "tolerance_grad": 0, "tolerance_change": 0}
    solver = torch.optim.LBFGS([point], line_search_fn="strong_wolfe", **options)

    def evaluate() -> float:
        value, point.grad = objective(point)
        values.append(value)
        if value <= model.history_[-1]["objective"]:
            raise _ReachedError
        return value

    with meter() as cost, contextlib.suppress(_ReachedError):
        solver.step(evaluate)
    return cost, len(values), min(values)


def on_dense_features() -> list[Cost]:
    """A fit of 31 classes, beside one whose preconditioner takes the features for independent, as it does words."""
    task = tlcore.load_task("office31", "D->W")
    rows = (task.X, task.y, task.sample_domain)
    tlcore.TLDA(max_iter=2, tol=0).fit(*rows)  # imports
    ours, plain = tlcore.TLDA(random_state=0), tlcore.TLDA(random_state=0)
    cost = timed(ours.fit, *rows)
    with patch.object(curvature, "_MOST_TURNED_FEATURES", 0):
        plain_cost = timed(plain.fit, *rows)
    ends = (f"{model.history_[-1]['objective']:.4f} after {model.n_iter_:,} steps" for model in (ours, plain))
    check = "Ours ends at an objective of {}, and the other at {}.".format(*ends)
    return [pair("TLDA on Office-31 D→W", "without principal axes", cost, plain_cost, check)]


def measure() -> list[Cost]:
    task = tlcore.load_task("20news", "D1->D2", "paper")
    tlcore.TLDA(max_iter=2, tol=0).fit(task.X[::20], task.y[::20], task.sample_domain[::20])  # imports
    with meter() as ours:
        model = tlcore.TLDA(random_state=0).fit(task.X, task.y, task.sample_domain)
    peak, reached = megabytes(), model.history_[-1]["objective"]
    with_torchs_solver, gradients, lowest = _torch_lbfgs(model, task)

    X, y, source = map(torch.from_numpy, (model.scaler_(task.X).toarray(), task.y, task.sample_domain >= 0))
    weights = {name: torch.tensor(part, requires_grad=True) for name, part in model.weights_.items()}
    _dense_objective(weights, X, y, source).backward()
    with meter() as dense:
        for _ in range(_TIMED_GRADIENTS):
            _dense_objective(weights, X, y, source).backward()
    dense["seconds"] *= gradients / _TIMED_GRADIENTS
    with torch.no_grad():
        exact = float(_dense_objective({name: w.double() for name, w in weights.items()}, X.double(), y, source))

    work = f"TLDA to convergence, in {model.n_iter_} steps on {X.shape[0]:,} × {X.shape[1]:,}"
    extrapolation = (
        f"Extrapolated: {_TIMED_GRADIENTS} dense gradients are timed, and multiplied by the {gradients:,} that torch's "
        f"L-BFGS needs in the next row. Our objective is within {abs(reached / exact - 1):.0e} of the exact one, and "
        f"the whole process peaks at {peak:,.0f} MB."
    )
    measured = f"Run in full, from the usual start. It ends at {lowest:.4f}, and ours at {reached:.4f}."
    return [
        pair(work, "dense autograd with torch's L-BFGS", ours, dense, extrapolation),
        pair(
            "The same fit, to see what our solver adds",
            "our gradient with torch's L-BFGS",
            ours,
            with_torchs_solver,
            measured,
        ),
    ]
