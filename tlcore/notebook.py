"""Read and run one parameterised notebook."""

import ast
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill


class NotebookError(RuntimeError):
    """A cell raised. `cause` is its message, without the place."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(f"{place}: {cause}")
        self.cause = cause


def defaults(notebook: Path) -> dict[str, Any]:
    """The values in a notebook's parameters cell."""
    cells = nbformat.read(notebook, 4).cells
    (source,) = (cell.source for cell in cells if "parameters" in cell.metadata.get("tags", ()))
    assignments = (node for node in ast.parse(source).body if isinstance(node, ast.Assign))
    return {ast.unparse(node.targets[0]): ast.literal_eval(node.value) for node in assignments}


def run_notebook(notebook: Path, executed: Path, parameters: Mapping[str, Any], *, echo: bool = False) -> None:
    """Run it in this interpreter's kernel. Progress bars reach the terminal, and with `echo` so does what it prints."""
    try:
        papermill.execute_notebook(
            notebook, executed, dict(parameters), kernel_name="python3", progress_bar=False,
            request_save_on_cell_execute=False, stderr_file=sys.stderr, stdout_file=sys.stdout if echo else None,

            extra_arguments=["--log-level=CRITICAL"],  # else the kernel logs its own shutdown as an error
        )  # fmt: skip
    except papermill.PapermillExecutionError as error:
        line = error.source.strip().splitlines()[0]
        raise NotebookError(f"{notebook}, cell {error.exec_count} ({line}): {error.ename}", error.evalue) from error
