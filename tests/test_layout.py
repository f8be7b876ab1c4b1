"""The package's shape: its public names, and the direction of its imports."""

import ast
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import tlcore

PACKAGE = Path(tlcore.__file__).parent
# A part may import from its own layer and from lower ones.
LAYERS = {"methods": 0, "data": 0, "study": 1, "report": 1}
LAYERS |= {"adapt": 2, "book": 2, "api": 3, "cli": 4}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tlcore"):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way_and_never_into_the_book():
    for file in PACKAGE.rglob("*.py"):
        part = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if part in LAYERS:
            for name in imports(file):
                assert LAYERS[name.split(".")[1]] <= LAYERS[part], (file, name)


def test_every_public_name_loads():
    assert {"compare", "DTLDA", "data"} & set(tlcore.__all__) == {"compare", "DTLDA"}
    assert all(getattr(tlcore, name).__name__.endswith(name) for name in tlcore.__all__)


def test_the_manuals_names_exist():
    for name in re.findall(r"\btlcore(?:\.\w+)+", "".join(map(Path.read_text, PACKAGE.parent.glob("book/*.md")))):
        assert pkgutil.resolve_name(name)


def test_a_bare_import_offers_adapt_and_a_version():
    script = "import tlcore; print(tlcore.__version__, tlcore.adapt.adapt.__name__)"
    assert re.fullmatch(r"\d+\.\d+\.\d+ adapt\n", subprocess.check_output([sys.executable, "-c", script], text=True))
