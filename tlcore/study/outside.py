"""Find the method that a command line names."""

import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from tlcore.study.contenders import known_name


def _run_file(file: Path) -> ModuleType:
    """The file as a module. It is compiled afresh, since Python's cache can miss an edit made within a second."""
    if not file.is_file():
        raise ValueError(f"{file} does not exist.")
    module = ModuleType(f"_tlcore_outside_{len(sys.modules)}")
    module.__file__ = str(file.resolve())
    sys.modules[module.__name__] = module
    sys.path.append(str(file.resolve().parent))  # it may import the files beside it
    exec(compile(file.read_bytes(), module.__file__, "exec"), vars(module))
    return module


def _named_method(text: str) -> tuple[str, Any]:
    """The label and the method that `text` names: ``DAN``, ``mine.py:Mine`` or ``sklearn.svm:LinearSVC``.

    After the colon may stand an estimator, its class, or a function of no arguments that returns one.
    """
    place, _, name = text.rpartition(":")
    if text.endswith(".py"):
        raise ValueError(f"Say which estimator in {text} to use, as in {text}:Mine.")
    if not place:
        return known_name(name), name
    try:
        module = _run_file(Path(place).expanduser()) if place.endswith(".py") else import_module(place)
        found = getattr(module, name, None)
        if found is None:
            raise ValueError(f"it defines no {name!r}.")
        is_estimator = hasattr(found, "fit") and not isinstance(found, type)
        return name, found if is_estimator or not callable(found) else found()
    except (Exception, SystemExit) as error:  # the user's code can raise anything, or exit
        kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
        raise ValueError(f"Cannot load {text}: {kind}{error}") from error


def named_methods(texts: Sequence[str]) -> dict[str, Any]:
    """The methods by their labels. Where two have one name, the whole text is the label."""
    sys.dont_write_bytecode = True  # so that an edit to a file that they import is never missed either
    found = {text: _named_method(text) for text in texts}
    names = [name for name, _ in found.values()]
    return {name if names.count(name) == 1 else text: method for text, (name, method) in found.items()}
