"""Put a built site in its folder, replacing an earlier build's files and nothing else."""

import shutil
from pathlib import Path

# Lists the files of a build, so that the next one knows which are its own.
_MANIFEST = ".tlcore-files"
_STYLESHEET = "_static/tlcore.css"
_SPHINX_FILES = (
    ".buildinfo", "objects.inv", "searchindex.js", "genindex.html", "index.html", "search.html",
    "book/*.html", "notebooks/*/*.html", "_static/**/*", "_sources/**/*", "_sphinx_design_static/*",
    "_modules/**/*.html",
)  # fmt: skip


def earlier_files(folder: Path) -> list[Path]:
    """The files that an earlier build wrote in `folder`. A folder that holds another site is refused."""
    if (folder / _MANIFEST).is_file():
        files = (folder / name for name in (folder / _MANIFEST).read_text(encoding="utf-8").splitlines())
        return [file for file in files if file.resolve().is_relative_to(folder.resolve())]
    if (folder / _STYLESHEET).is_file():  # a build whose list is lost: only the pages and Sphinx's own files are its
        return [file for pattern in _SPHINX_FILES for file in folder.glob(pattern) if file.is_file()]
    # A checkout of a pages branch, with no page yet, is a fine place for a site.
    if folder.exists() and any(entry.name not in {".git", ".nojekyll", "CNAME"} for entry in folder.iterdir()):
        raise ValueError(f"{folder} is not an earlier build, so it is left alone. Choose another --out.")
    return []


def install(built: Path, folder: Path) -> None:
    """Copy the files of the site `built` into `folder`."""
    names = [file.relative_to(built) for file in sorted(built.rglob("*")) if file.is_file()]
    earlier = set(earlier_files(folder))
    if taken := [folder / name for name in names if (folder / name).exists() and folder / name not in earlier]:
        raise ValueError(
            f"The book needs to write {taken[0]}, which is not its own, so it is left alone. Move it away."
        )
    for file in earlier:
        file.unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MANIFEST).write_text("".join(f"{name.as_posix()}\n" for name in names), encoding="utf-8")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(built / name, folder / name)
