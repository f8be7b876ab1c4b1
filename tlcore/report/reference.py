"""A Sphinx extension that completes each estimator's page: every parameter with its default, and the reference."""

import dataclasses
import inspect
import re
import sys
from typing import Any

from tlcore.methods import ESTIMATORS, estimator_class

_SECTION = re.compile(r"^Parameters\n-+\n(.*?)(?=^\w+\n-+\n|\Z)", re.MULTILINE | re.DOTALL)
_ENTRY = re.compile(r"^(\w[\w, ]*?) : (.*)\n?((?: {4}.*\n?)*)", re.MULTILINE)
# A method's module opens with a line such as "Deep domain confusion (Tzeng and others, 2014)."
_CITATION = re.compile(r".*\(.*\d{4}\)\.")


def documented(cls: type) -> dict[str, tuple[str, str]]:
    """The type and the description of each parameter that the class or any of its bases documents."""
    found: dict[str, tuple[str, str]] = {}
    # The filter's settings are documented on the filter, which is no base of D-TLDA.
    for base in (estimator_class("MarginalFilter"), *reversed(cls.__mro__)):
        for section in _SECTION.findall(inspect.cleandoc(vars(base).get("__doc__") or "") + "\n"):
            for names, kind, description in _ENTRY.findall(section):
                found |= dict.fromkeys(names.split(", "), (kind, description.rstrip()))
    return documented(estimator_class("JPDA")) | found if cls.__name__ == "MultiDTNN" else found


def completed(cls: type) -> str:
    """The class's docstring, with all of its parameters and its reference."""
    known, entries = documented(cls), []
    for field in reversed(dataclasses.fields(cls)):
        kind, description = known[field.name]
        entries.append(f"{field.name} : {kind}, default={field.default!r}\n{description}".rstrip())
    text = _SECTION.sub("", inspect.getdoc(cls) or "")
    summary, *rest = re.split(r"(?=^(?:Attributes|Examples)\n-+\n)", text, maxsplit=1, flags=re.MULTILINE)
    sections = [summary.strip(), "Parameters\n----------\n" + "\n".join(entries), *rest]
    if citation := _CITATION.match(sys.modules[cls.__module__].__doc__ or ""):
        sections.append(f"References\n----------\n{citation[0]} See the :doc:`bibliography </book/bibliography>`.")
    return "\n\n".join(sections)


def _complete(app: Any, what: str, name: str, documented_object: Any, options: Any, lines: list[str]) -> None:
    if what == "class" and name.removeprefix("tlcore.") in ESTIMATORS:
        lines[:] = [*completed(documented_object).splitlines(), ""]


def setup(app: Any) -> dict[str, bool]:
    app.connect("autodoc-process-docstring", _complete, priority=100)  # before napoleon reads the sections
    return {"parallel_read_safe": True}
