import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import yaml
from typer.testing import CliRunner

from tlcore import book
from tlcore.cli import app
from tlcore.exhibits import claims, dtlda, printed
from tlcore.notebook import NotebookError, defaults, run_notebook
from tlcore.study import parameters
from tlcore.study.experiments import paper_grids
from tlcore.study.store import Store, checksum, own_folder, published_folder
from tlcore.study.study import Study

ROOT = Path(__file__).parents[1]


def test_notebooks_are_listed_clean_and_parameterised():
    files = sorted(ROOT.glob("notebooks/**/*.ipynb"))
    assert sorted(ROOT / f"notebooks/{name}.ipynb" for name in book.notebook_names(ROOT)) == files
    for file in files:
        cells = nbformat.read(file, 4).cells
        assert not any(cell.get("outputs") for cell in cells)
        (place,) = (i for i, cell in enumerate(cells) if "parameters" in cell.metadata.get("tags", ()))
        assert next(c for c in cells[place + 1 :] if c.cell_type == "code").source.startswith("parameters.check(")
        defaults(file)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"seed": 3}, "no parameter 'seed'. Did you mean 'seeds'"),
        ({"seeds": "three"}, "must be a whole number"),
        ({"seeds": True}, "must be a whole number"),
        ({"weights": "[1, 2]"}, "must be a list"),
        ({"weights": ["a"]}, "must be a list"),
    ],
)
def test_wrong_parameters_are_refused(given, message):
    declared = {"seeds": 20, "weights": [5.0]}
    parameters.declare(declared)
    with pytest.raises(ValueError, match=message):
        parameters.check(declared | given)
    with pytest.raises(ValueError, match=message):
        book.build(Path("unused"), ["dtlda/newsgroups"], given)


def test_papermill_itself_cannot_slip_a_mistyped_name_through(tmp_path):
    with pytest.raises(NotebookError, match=r"newsgroups\.ipynb, cell 4 .*no parameter 'sedes'"):
        run_notebook(ROOT / "notebooks/dtlda/newsgroups.ipynb", tmp_path / "out.ipynb", {"sedes": 3})


def test_one_notebook_builds_from_stored_runs_without_data(tmp_path):
    options = ["--notebook", "dtlda/newsgroups", "-p", "seeds", "2", "-p", "u", "1e-5", "--out", str(tmp_path)]
    result = CliRunner().invoke(app, ["book", *options, "--repository", "https://github.com/owner/name"])
    assert result.exit_code == 0, result.output
    page = (tmp_path / "html/notebooks/dtlda/newsgroups.html").read_text()
    for text in (
        'id="dtlda-table-6"',
        "over 2 seeds",
        "0 computed in this build",
        "-p seeds 2",
        "mybinder.org/v2/gh/owner/name",
    ):
        assert text in page
    assert not list(Store(own_folder()))


def test_a_sphinx_warning_fails_the_build(tmp_path):
    (tmp_path / "index.md").write_text("# Title\n\n[Nowhere](nowhere.md)\n")
    (tmp_path / "_toc.yml").write_text(yaml.safe_dump({"format": "jb-book", "root": "index"}))
    with pytest.raises(book.BookError, match=r"index\.md:3: WARNING"):
        book._sphinx(tmp_path)


def test_a_folder_that_is_not_a_build_is_left_alone(tmp_path):
    (tmp_path / "html").mkdir()
    (tmp_path / "html/mine.html").touch()
    with pytest.raises(ValueError, match="left alone"):
        book.build(tmp_path)


def test_help_imports_nothing_heavy():
    script = "import sys, tlcore.cli; print({'torch', 'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.fixture
def text_runs():
    return Study().run(run for run in paper_grids()[0] if run.data == "20news")


def test_published_records_are_intact():
    records = list(Store(published_folder()))
    assert records
    assert all(checksum(record) == record["sum"] for record in records)


def test_verdicts_follow_the_records(text_runs):
    def verdict(runs):
        shared = dtlda.named(runs).query("protocol == 'paper'")
        return claims.judge(claims.DTLDA[:1], {("", ""): shared}).outcome[0]

    exact = text_runs.assign(accuracy=printed.DTLDA["20 Newsgroups"]["D-TLDA-2"], label_head=93.0)
    assert (verdict(exact), verdict(exact.assign(accuracy=80.0))) == ("holds", "does not hold")


def test_the_readme_agrees_with_the_records(text_runs):
    means = dtlda.means(text_runs[text_runs.alpha == printed.DTLDA_SETTING])
    rows = re.findall(r"^\| (?:Printed|Ours).*?\|(.*)\|$", (ROOT / "README.md").read_text(), re.M)
    expected = [printed.DTLDA["20 Newsgroups"], means["paper"], means["disjoint"]]
    assert [row.replace("|", " ").split() for row in rows] == [
        [f"{m[name]:.1f}" for name in dtlda.VARIANTS] for m in expected
    ]
