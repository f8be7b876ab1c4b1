import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from tlcore import compare, load_runs
from tlcore.book import building
from tlcore.book.contents import notebook_names
from tlcore.book.kernel import Kernel, NotebookError
from tlcore.book.parameters import check_parameters, defaults, parameters_in_use
from tlcore.book.stage import BookError, run_sphinx
from tlcore.chapters.beyond import scoring, suite
from tlcore.chapters.dtlda import grids, paper
from tlcore.cli import app
from tlcore.report import site
from tlcore.study.records import Store, own_folder, published_folder

ROOT = Path(__file__).parents[1]
# JupyterLab keeps copies of the notebooks that it opens, which are no part of the book.
NOTEBOOKS = [file for file in ROOT.glob("notebooks/**/*.ipynb") if file.parent.name != ".ipynb_checkpoints"]
PYTHON = {"kernelspec": {"name": "python3", "display_name": "", "language": "python"}}


def test_notebooks_are_listed_clean_and_parameterised():
    files = sorted(NOTEBOOKS)
    assert sorted(ROOT / f"notebooks/{name}.ipynb" for name in notebook_names(ROOT)) == files
    for file in files:
        cells = nbformat.read(file, 4).cells
        assert not any(cell.get("outputs") for cell in cells)
        (place,) = (i for i, cell in enumerate(cells) if "parameters" in cell.metadata.get("tags", ()))
        assert next(c for c in cells[place + 1 :] if c.cell_type == "code").source.startswith("check_parameters()")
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
def test_wrong_parameters_are_refused(given, message, monkeypatch):
    injected = "# Parameters\n" + "".join(f"{name} = {value!r}\n" for name, value in given.items())
    shell = SimpleNamespace(
        user_ns={"In": ["import math", "seeds = 20\nweights = [5.0]", injected, "check_parameters()"]}
    )
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    with pytest.raises(ValueError, match=message):
        check_parameters()
    with pytest.raises(ValueError, match=message):
        building.build(Path("unused"), ["dtlda/newsgroups"], given)


def test_papermill_itself_cannot_slip_a_mistyped_name_through():
    with pytest.raises(NotebookError, match=r"newsgroups\.ipynb, cell 4 .*no parameter 'sedes'"), Kernel() as kernel:
        kernel.run(ROOT / "notebooks/dtlda/newsgroups.ipynb", {"sedes": 3})


def test_one_notebook_builds_from_stored_runs_without_data(tmp_path):
    tmp_path = tmp_path / "a {b} c"
    options = ["--notebook", "dtlda/newsgroups", "-p", "seeds", "1", "-p", "u", "1e-5", "--out", str(tmp_path)]
    result = CliRunner().invoke(app, ["book", *options, "--repository", "https://github.com/owner/name"])
    assert result.exit_code == 0, result.output
    page = (tmp_path / "html/notebooks/dtlda/newsgroups.html").read_text()
    for text in (
        'id="dtlda-table-6"',
        "over 1 seed",
        "0 computed in this build",
        "-p seeds 1",
        "mybinder.org/v2/gh/owner/name",
    ):
        assert text in page
    assert not list(Store(own_folder()))


def test_a_second_build_runs_only_what_has_changed(tmp_path, monkeypatch, capfd):
    sources = tmp_path / "sources"
    shutil.copytree(ROOT / "book", sources / "book")
    shutil.copytree(ROOT / "notebooks", sources / "notebooks")
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(ROOT / name, sources)
    monkeypatch.setattr(building, "sources_folder", lambda: sources)
    primer = sources / "notebooks/beyond/primer.ipynb"

    def build(**parameters):
        html = building.build(tmp_path / "out", ["beyond/primer"], parameters)
        return "Running" in capfd.readouterr().err, (html / "notebooks/beyond/primer.html").read_text()

    assert build()[0]
    assert not build()[0]
    primer.write_text(primer.read_text().replace("## The task", "## Our errand"))
    assert "Our errand" in build()[1]
    assert "-p shift inked" in build(shift="inked")[1]
    assert "-p shift inked" not in build()[1]

    # New data runs the notebook again, but a damaged set that it does not use cannot stop it.
    (tmp_path / "data/office31").mkdir(parents=True)
    (tmp_path / "data/office31/images.zip").write_text("cut off")
    assert build()[0]


def test_a_kernel_of_the_users_own_is_not_used_and_a_death_names_its_cell(tmp_path, monkeypatch):
    (tmp_path / "kernels/python3").mkdir(parents=True)
    (tmp_path / "kernels/python3/kernel.json").write_text('{"argv": ["false"], "display_name": "Mine"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    cells = map(nbformat.v4.new_code_cell, ["import os", "os._exit(1)", "print('never')"])
    nbformat.write(nbformat.v4.new_notebook(cells=list(cells), metadata=PYTHON), tmp_path / "in.ipynb")
    with pytest.raises(NotebookError, match=r"died in cell 2 \(os._exit\(1\)\).*memory"), Kernel() as kernel:
        kernel.run(tmp_path / "in.ipynb", {})


def test_a_notebook_finds_nothing_of_the_one_before_it(tmp_path):
    cell = nbformat.v4.new_code_cell("assert 'left' not in dir() and len(In) == 2\nleft = 1")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=PYTHON), tmp_path / "in.ipynb")
    with Kernel() as kernel:
        for _ in range(2):
            assert kernel.run(tmp_path / "in.ipynb", {}).cells[0].execution_count == 1


def test_a_caption_follows_a_parameters_cell_that_was_edited_by_hand(monkeypatch):
    history = ["import math", "seeds = 4\nweights = [5.0]", "seeds = seeds + 1"]
    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(user_ns={"In": history}))
    assert parameters_in_use({"seeds": 20, "weights": [5.0]}) == {"seeds": 4, "weights": [5.0]}


def test_notebooks_hold_no_markup_that_jupyterlab_cannot_show_and_no_dead_link():
    for file in NOTEBOOKS:
        text = "\n".join(cell.source for cell in nbformat.read(file, 4).cells)
        assert not re.search(r"\{cite|```\{|:::", text), file
        for link in re.findall(r"\]\(([^)#:]+\.(?:md|ipynb))", text):
            assert (file.parent / link).exists(), (file, link)


def test_the_manuals_example_for_own_data_runs_as_pasted():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "book/own-data.md").read_text(), re.DOTALL)
    scope = {}
    for example in examples:
        exec(example, scope)
    assert scope["model"].classes_.tolist() == list(range(10))


def test_a_sphinx_warning_fails_the_build(tmp_path):
    (tmp_path / "index.md").write_text("# Title\n\n[Nowhere](nowhere.md)\n")
    (tmp_path / "_toc.yml").write_text(yaml.safe_dump({"format": "jb-book", "root": "index"}))
    with pytest.raises(BookError, match=r"index\.md:3: WARNING"):
        run_sphinx(tmp_path)


def test_a_folder_that_is_not_a_build_is_left_alone(tmp_path):
    (tmp_path / "html").mkdir()
    (tmp_path / "html/index.html").touch()
    (tmp_path / "html/.buildinfo").touch()  # any Sphinx site has one
    with pytest.raises(ValueError, match="left alone"):
        building.build(tmp_path)


def test_a_build_replaces_only_what_an_earlier_build_wrote(tmp_path):
    def build(*names):
        shutil.rmtree(tmp_path / "built", ignore_errors=True)
        for name in names:
            (tmp_path / "built" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "built" / name).write_text(" ".join(names))
        site.install(tmp_path / "built", tmp_path / "html")

    build("index.html", "book/old.html")
    (tmp_path / "html/CNAME").write_text("mine")
    build("index.html")
    assert {file.name: file.read_text() for file in (tmp_path / "html").rglob("[!.]*") if file.is_file()} == {
        "CNAME": "mine",
        "index.html": "index.html",
    }
    with pytest.raises(ValueError, match="CNAME, which is not its own"):
        build("CNAME")


def test_a_dry_run_counts_the_missing_runs_and_computes_none():
    options = ["--notebook", "dtlda/newsgroups", "-p", "weights", "[1.0, 10.0]", "-p", "seeds", "2", "--dry-run"]
    result = CliRunner().invoke(app, ["book", *options])
    assert re.match(r"160 of 320 runs are missing. They will take about \d+ (seconds|minutes)", result.output)
    assert not list(Store(own_folder()))


def test_plain_papermill_shows_progress_from_any_folder(tmp_path):
    notebook = ROOT / "notebooks/beyond/add_your_method.ipynb"
    command = [sys.executable, "-m", "papermill", notebook, "out.ipynb", "-p", "seeds", "1", "-y", "strengths: [0.5]"]
    # Under pytest, a kernel leaves its output streams alone, which would make this test too easy.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    result = subprocess.run(
        [*command, "-p", "jobs", "1"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert len(re.findall(r"\d+ of \d+ runs are missing", result.stderr)) == 1


def test_help_imports_nothing_heavy():
    script = "import sys, tlcore.cli; print({'torch', 'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_published_records_are_intact_and_hold_their_parameters():
    store = Store(published_folder())
    assert list(store)
    assert not store.damaged
    runs = load_runs().query("method in ['TLDA', 'DTLDA']")
    assert runs[["alpha", "beta", "gamma", "tol", "n_components"]].notna().all(axis=None)


def test_the_readme_agrees_with_the_records():
    seeds = defaults(ROOT / "notebooks/dtlda/newsgroups.ipynb")["seeds"]
    means = paper.means(compare(grids.tied([paper.WEIGHT]), "20news", protocol=grids.BOTH, seeds=seeds))
    readme = (ROOT / "README.md").read_text()
    rows = re.findall(r"^\| (?:Printed|Ours).*?\|(.*)\|$", readme, re.M)
    expected = [paper.printed_for("20news"), means["paper"], means["disjoint"]]
    assert [row.replace("|", " ").split() for row in rows] == [
        [f"{m[name]:.1f}" for name in paper.VARIANTS] for m in expected
    ]
    assert f"20 tasks, {seeds} seeds" in readme
    rebuild = json.loads((published_folder() / "benchmarks.json").read_text())["rebuild"]["measured"]
    assert f"takes {rebuild['seconds'] / 60:.0f} minutes" in readme


def test_the_readmes_claims_for_autotransfer_agree_with_the_records():
    seeds = defaults(ROOT / "notebooks/beyond/auto_transfer.ipynb")["suite_seeds"]
    runs = suite.run_all(list(suite.SUITE), seeds)
    ours = scoring.own_runs(pd.concat([runs, suite.run_skewed(list(suite.SUITE), seeds)]))
    means = suite.mean_accuracies(runs[runs.sealed])
    ranks, gains = suite.mean_ranks(means), ours.groupby("use").apply(scoring.gains)["Mean gain"]
    behind = means.max(axis=1) - means.AutoTransfer
    readme = " ".join((ROOT / "README.md").read_text().split())
    assert (means.shape, ranks.index[1]) == ((5, 18), "AutoTransfer")
    assert f"second, {ranks.iloc[1]:.1f} against {ranks.index[0]}'s {ranks.iloc[0]:.1f}" in readme
    assert suite.mean_ranks(suite.mean_accuracies(runs[runs.sealed], "balanced_accuracy")).index[0] == "AutoTransfer"
    assert f"gains {gains.Sealed:.0f} points over its own plain classifier, against {gains.Development:.0f}" in readme
    assert f"{behind.idxmax().lower()}, it is {behind.max():.0f} points behind" in readme
    assert f"off by a mean of {scoring.estimates(ours[ours.sealed])['Mean error (points)']:.0f} points" in readme
