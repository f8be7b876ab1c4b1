"""Check the parameters that papermill injects into a notebook against the ones it declares."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

#: The running notebook's parameters that differ from its defaults. Exhibits print them in their command.
changed: dict[str, Any] = {}
_declared: dict[str, Any] = {}
_NAMES = {bool: "True or False", int: "a whole number", float: "a number", str: "text", dict: "a mapping"}


def _public(namespace: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in namespace.items() if not name.startswith("_")}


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
    raise ValueError(f"The parameter {name!r} must be {_NAMES[type(default)]}; got {value!r}.")


def declare(namespace: Mapping[str, Any]) -> None:
    """Note the defaults. This is the last line of a notebook's parameters cell."""
    _declared.clear()
    _declared.update(_public(namespace))


def check(namespace: Mapping[str, Any]) -> None:
    """Refuse unknown names and values of the wrong type. This is the first line after that cell."""
    defaults = {name: value for name, value in _declared.items() if type(value) in (*_NAMES, list)}
    given = {n: v for n, v in _public(namespace).items() if n not in _declared or v is not _declared[n]}
    # papermill's comment marks the cell it injected. Without one, new names are a reader's own variables.
    injected = any(cell.startswith("# Parameters\n") for cell in namespace.get("In", ["# Parameters\n"])[-2:])
    changed.clear()
    for name, value in given.items():
        if injected or name in defaults:
            check_name(name, defaults)
            check_value(name, value, defaults[name])
            if value != defaults[name]:
                changed[name] = value
