"""Run a build's notebooks side by side, a few kernels each taking the next that is left."""

import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from typing import Any

import nbformat
from joblib import effective_n_jobs

from tlcore.book import pages
from tlcore.book.contents import front, notebook_file, roles
from tlcore.book.kernel import Kernel
from tlcore.book.stage import Stage

#: Each notebook to run, with the parameters that change in it.
Plan = dict[str, dict[str, Any]]
# A kernel takes about a gigabyte, so no more than this many run at once.
_MOST_KERNELS = 4


def _make_page(stage: Stage, kernel: Kernel, name: str, given: dict[str, Any]) -> None:
    sys.stderr.write(f"Running {name}\n")
    page, front_page = notebook_file(stage.folder, name), front(stage.sources)
    executed = kernel.run(notebook_file(stage.sources, name), given, stage.tally.of(name))
    pages.for_the_page(executed, front_page)
    page.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(executed, page)
    if name == front_page:
        (stage.folder / "index.md").write_text(pages.as_markdown(executed), encoding="utf-8")


def _share_out(stage: Stage, kernels: list[Kernel], plan: Plan) -> None:
    """Run these notebooks. The first error, or the user's interruption, stops the others too."""
    waiting = deque(plan)

    def work(kernel: Kernel) -> None:
        while True:
            try:
                name = waiting.popleft()
            except IndexError:
                return
            _make_page(stage, kernel, name, plan[name])

    with ThreadPoolExecutor(_MOST_KERNELS) as pool:
        try:
            for finished in as_completed([pool.submit(work, kernel) for kernel in kernels]):
                finished.result()
        except BaseException:
            waiting.clear()
            for kernel in kernels:
                with suppress(RuntimeError):  # it has died
                    kernel.interrupt()
            raise


def make_pages(stage: Stage, plan: Plan, jobs: int) -> None:
    """Run the notebooks that the stage does not hold. Those that report on the others run last."""
    last = [name for name in plan if "runs_last" in roles(stage.sources, name)]
    stale = [name for name, given in plan.items() if given or not stage.holds(name)]
    before = stage.noted()
    stage.forget(stale)
    with ExitStack() as stack:
        kernels = [stack.enter_context(Kernel()) for _ in range(min(effective_n_jobs(jobs), len(stale), _MOST_KERNELS))]
        _share_out(stage, kernels, {name: plan[name] for name in stale if name not in last})
        if stage.noted() != before:
            stage.forget(last)
            stale += last
        _share_out(stage, kernels, {name: plan[name] for name in last if name in stale})


def reusable(stage: Stage, plan: Plan) -> list[str]:
    """The notebooks that ran at their defaults, on stored runs alone. Others' captions hold for this build only."""
    computed = stage.tally.computed()

    def touched(name: str) -> set[str]:
        return stage.tally.of(name).keys("used") | stage.tally.of(name).keys("computed")

    plain = (name for name, given in plan.items() if not given and not touched(name) & computed)
    return [name for name in plain if not (computed and "runs_last" in roles(stage.sources, name))]
