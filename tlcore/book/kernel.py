"""Run notebooks through papermill, in a kernel of this very interpreter."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from tlcore.book.tally import Tally

_OPTIONS = [
    "--log-level=CRITICAL",  # else the kernel logs its own shutdown as an error
    "--IPKernelApp.capture_fd_output=False",  # else a study's progress would reach the terminal twice
    "--HistoryManager.hist_file=:memory:",  # else it writes to the user's own history
]
# A kernel ends by killing its idle workers. joblib then cleans up after them, and need not say so.
_QUIET = {"PYTHONWARNINGS": "ignore:resource_tracker"}
# By default, the idle threads of torch and NumPy spin. Beside another kernel's, that makes small fits ten times slower.
_IDLE_THREADS_SLEEP = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}


class NotebookError(RuntimeError):
    """A cell raised. `cause` is its message, without the place."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(f"{place}: {cause}")
        self.cause = cause


class Kernel:
    """A context in which notebooks run one after another.

    Each starts with no variables and no history, but the libraries stay imported, which is most of a short notebook's
    time. The user's own kernels are not looked at, since their ``python3`` may belong to another environment.
    """

    def __init__(self) -> None:
        self._manager = KernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self._manager.client_class = "jupyter_client.asynchronous.AsyncKernelClient"

    def __enter__(self) -> Self:
        self._manager.start_kernel(extra_arguments=_OPTIONS, env=_QUIET | _IDLE_THREADS_SLEEP | dict(os.environ))
        return self

    def __exit__(self, *error: object) -> None:
        self._manager.shutdown_kernel()

    def interrupt(self) -> None:
        """End the notebook that is running, from another thread."""
        self._manager.interrupt_kernel()

    def _start_afresh(self, tally: Tally | None) -> None:
        code = ["from tlcore.book import tally"]
        if tally:
            code.append(f"tally.begin({str(tally.stage)!r}, {tally.notebook!r}, {tally.is_planning})")
        client = self._manager.blocking_client()
        client.start_channels()
        try:
            client.wait_for_ready()
            reply = client.execute_interactive("; ".join([*code, "get_ipython().reset(new_session=True)"]), silent=True)
        finally:
            client.stop_channels()
        if reply["content"]["status"] != "ok":
            raise NotebookError("The kernel", reply["content"]["evalue"])

    def run(self, notebook: Path, parameters: Mapping[str, Any], tally: Tally | None = None) -> NotebookNode:
        """The executed notebook. Progress reaches the terminal."""
        self._start_afresh(tally)
        started: list[str] = []
        try:
            # papermill would take braces in a path for placeholders, so it is given none.
            return papermill.execute_notebook(
                nbformat.read(notebook, 4),
                None,
                dict(parameters),
                kernel_name="python3",
                km=self._manager,
                on_cell_execute=lambda cell, **_: started.append(cell.source),
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=sys.stderr,
            )
        except DeadKernelError:
            line = "".join(started[-1:]).strip().partition("\n")[0]
            cause = f"Python died in cell {len(started)} ({line}). The likely cause is too little memory."
            raise NotebookError(str(notebook), cause) from None
        except papermill.PapermillExecutionError as error:
            line = error.source.strip().splitlines()[0]
            place = f"{notebook}, cell {error.exec_count} ({line}): {error.ename}"
            raise NotebookError(place, error.evalue) from error
