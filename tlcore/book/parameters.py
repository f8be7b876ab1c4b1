"""A notebook's parameters: reading them, and checking the ones that papermill injects."""

import ast
import difflib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

# papermill begins the cell that it injects with this line.
_INJECTED = "# Parameters\n"
_TYPE_NAMES = {bool: "True or False", int: "a whole number", float: "a number", str: "text", dict: "a mapping"}


def _literals(source: str) -> dict[str, Any]:
    """The plain values that a cell assigns."""
    assignments = (node for node in ast.parse(source).body if isinstance(node, ast.Assign))
    return {ast.unparse(node.targets[0]): ast.literal_eval(node.value) for node in assignments}


def defaults(notebook: Path) -> dict[str, Any]:
    """The values in a notebook's parameters cell."""
    import nbformat

    cells = nbformat.read(notebook, 4).cells
    (source,) = (cell.source for cell in cells if "parameters" in cell.metadata.get("tags", ()))
    return _literals(source)


def _fits(value: Any, default: Any) -> bool:
    if isinstance(default, list):
        return isinstance(value, list) and all(_fits(item, example) for example in default[:1] for item in value)
    return type(value) is type(default) or (type(default) is float and type(value) is int)


def check_name(name: str, known: Iterable[str]) -> None:
    known = sorted(known)
    if name not in known:
        close = difflib.get_close_matches(name, known, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The parameters are: {', '.join(known)}."
        raise ValueError(f"There is no parameter {name!r}. {hint}")


def check_value(name: str, value: Any, default: Any) -> None:
    if _fits(value, default):
        return
    if isinstance(default, list):
        raise ValueError(
            f"The parameter {name!r} must be a list like {default!r}; got {value!r}. "
            f'papermill\'s -p passes a list as text: use -y "{name}: [...]".'
        )
    raise ValueError(f"The parameter {name!r} must be {_TYPE_NAMES[type(default)]}; got {value!r}.")


def _history() -> list[str]:
    from IPython import get_ipython

    return shell.user_ns["In"] if (shell := get_ipython()) else []


def check_parameters() -> None:
    """Refuse any parameter from papermill that the running notebook does not declare, or that has another type.

    papermill's cell runs right after the notebook's parameters cell, and both are read from the kernel's history.
    """
    cells = _history()
    places = [place for place, source in enumerate(cells) if source.startswith(_INJECTED)]
    if not places:
        return
    declared = _literals(cells[places[0] - 1])
    given = _literals(cells[places[0]])
    for name, value in given.items():
        check_name(name, declared)
        check_value(name, value, declared[name])


def parameters_in_use(declared: Mapping[str, Any]) -> dict[str, Any]:
    """The `declared` parameters as the running notebook has them: from its own cell, edited or not, or papermill."""
    values = dict(declared)
    for source in _history():
        with suppress(ValueError, SyntaxError):  # any other cell holds more than plain values
            found = _literals(source)
            if source.startswith(_INJECTED) or found.keys() >= declared.keys():
                values |= {name: value for name, value in found.items() if name in declared}
    return values
