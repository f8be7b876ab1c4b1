"""Turn an executed notebook into a page of the book."""

import base64
import re
from pathlib import Path

from nbformat import NotebookNode

from tlcore.book.contents import notebook_names, roles

# In an exported figure, this grey replaces the ink, to suit both light and dark pages.
_NEUTRAL_INK = "#777777"
_FOLDS = {"parameters": "Parameters", "injected-parameters": "Parameters of this build"}


def for_the_page(notebook: NotebookNode, front: str) -> None:
    """Fold the code, unless a cell is tagged ``show``, drop the progress bars, and link to the front page."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = cell.source.replace(f"](../{front}.ipynb", "](../../index.md")
        elif cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            tags = cell.metadata.tags
            name = next((title for tag, title in _FOLDS.items() if tag in tags), "Code")
            cell.metadata.mystnb = {"code_prompt_show": name, "code_prompt_hide": name}
            if "show" not in tags:
                tags.append("hide-input")


def as_markdown(notebook: NotebookNode) -> str:
    """A notebook's prose and outputs, without its code, for a page that lies one folder higher."""
    blocks = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
        for data in (output.get("data", {}) for output in cell.get("outputs", ())):
            html = data.get("text/html")
            blocks.append(f"```{{raw}} html\n{html}\n```" if html else data.get("text/markdown", ""))
    text = re.sub(r"\]\((?!https?:|#)", "](notebooks/", "\n\n".join(blocks))
    return text.replace("](notebooks/../", "](") + "\n"


def export_figures(sources: Path, html: Path, folder: Path) -> None:
    """Save the figures that notebooks ask to ``export``, by anchor and file name, for use outside the book."""
    from tlcore.report.style import INK  # it imports matplotlib, which only publishing needs

    for name in notebook_names(sources):
        for anchor, file in roles(sources, name).get("export", {}).items():
            page = (html / "notebooks" / f"{name}.html").read_text(encoding="utf-8")
            (encoded,) = re.findall(rf'download="{anchor}\.svg" href="data:[^,]*,([^"]*)"', page)
            (folder / file).write_bytes(base64.b64decode(encoded).replace(INK.encode(), _NEUTRAL_INK.encode()))
