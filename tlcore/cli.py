"""The ``tlcore`` command. Each subcommand imports what it needs, so that help is instant."""

import io
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(
    help="Rebuild two transfer-learning papers, and apply their methods to your own data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
Jobs = Annotated[int, typer.Option(help="Worker processes; -1 for one a core.")]
Device = Annotated[str, typer.Option(help="The torch device, such as cuda.")]
Scheduler = Annotated[str, typer.Option(help="A Dask scheduler, such as tcp://host:8786.")]
Recompute = Annotated[bool, typer.Option("--recompute", help="Ignore stored runs.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say how many runs are missing and how long they take; stop.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier output.")]
Probabilities = Annotated[bool, typer.Option("--probabilities", help="Add a column with each class's probability.")]
Backbone = Annotated[str, typer.Option(help="The network that reads images, or a sentence encoder such as minilm.")]
LabelColumn = Annotated[str, typer.Option(help="The label column, or array. By default 'label', 'class' or 'y'.")]
TextColumn = Annotated[str, typer.Option(help="A column of text. Columns of sentences are also found without it.")]
IdColumn = Annotated[str, typer.Option("--id", help="The column that names each row. By default 'id'.")]
Ignored = Annotated[list[str] | None, typer.Option(help="A column to leave out. Repeatable.")]
Roles = Annotated[
    list[str] | None,
    typer.Option(help="COLUMN=ROLE, where the role is number, category, text, date or image. Repeatable."),
]
Encoding = Annotated[str, typer.Option(help="The encoding of files that are not UTF-8, such as shift_jis.")]
Decimal = Annotated[str, typer.Option(help="The decimal mark, '.' or ',', of numbers such as 1,234.")]
DateOrder = Annotated[str, typer.Option(help="dmy or mdy, for dates such as 01/02/2024.")]
Missing = Annotated[list[str] | None, typer.Option(help="A cell or label that means 'no value'. Repeatable.")]
Classes = Annotated[
    list[str] | None, typer.Option("--class", help="A label such as NA that is a class, not a gap. Repeatable.")
]


@app.callback()
def _survive_any_encoding() -> None:
    # Redirected output on Windows has a narrow encoding, which lacks the arrow and many users' labels.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def _one_message() -> Iterator[None]:
    """Report what the user can mend, without a traceback, and warnings without their place in the code."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: typer.echo(f"Note: {message}", err=True)
            yield
    except (ValueError, OSError, RuntimeError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


def _class_shares(text: str) -> dict[str, float]:
    """Pairs such as ``stay=80,leave=20``. A class's name may itself hold commas."""
    pair = r"\s*(.+?)\s*=\s*(\d+\.?\d*|\.\d+)\s*%?\s*(?:,|$)"
    pairs = re.findall(pair, text)
    if re.sub(pair, "", text) or len(dict(pairs)) < len(pairs):
        raise ValueError(f"Cannot read --class-shares {text!r}. Name each class once, as in stay=0.8,leave=0.2.")
    return {name: float(share) for name, share in pairs}


def _parameters(words: list[str]) -> dict[str, Any]:
    import yaml

    if len(words) % 3 or set(words[::3]) - {"-p", "--parameter"}:
        raise ValueError(f"Cannot read {' '.join(words)!r}. Give each parameter as -p NAME VALUE.")

    def numbers(value: Any) -> Any:  # YAML reads 1e-5 as text
        if isinstance(value, list):
            return [numbers(item) for item in value]
        return float(value) if isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?e-?\d+", value) else value

    try:
        return {name: numbers(yaml.safe_load(text)) for name, text in zip(words[1::3], words[2::3], strict=True)}
    except yaml.YAMLError as error:
        raise ValueError(f"A parameter's value is not valid YAML: {error}") from None


def _settings(entries: list[str]) -> dict[str, Any]:
    if odd := [entry for entry in entries if "=" not in entry]:
        raise ValueError(f"Cannot read --set {odd[0]!r}. Write NAME=VALUE.")
    return _parameters([word for entry in entries for word in ("-p", *entry.split("=", 1))])


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def book(
    context: typer.Context,
    notebook: Annotated[
        list[str] | None, typer.Option(help="Build only this notebook, such as dtlda/newsgroups. Repeatable.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The book goes to OUT/html.")] = Path("_build"),
    recompute: Recompute = False,
    jobs: Jobs = -1,
    device: Device = "cpu",
    scheduler: Scheduler = "",
    dry_run: DryRun = False,
    repository: Annotated[
        str,
        typer.Option(
            envvar="TLCORE_REPOSITORY", help="The GitHub repository's address, for launch buttons and source links."
        ),
    ] = "",
    publish: Annotated[
        bool, typer.Option("--publish", help="Make results/ hold exactly the runs that the book used.")
    ] = False,
) -> None:
    """Run the notebooks and build the book. Set a parameter with -p NAME VALUE, the value in YAML."""
    from tlcore.book.building import build, forecast_build

    options = {"jobs": jobs, "device": device, "scheduler": scheduler, "recompute": recompute}
    with _one_message():
        if dry_run:
            typer.echo(forecast_build(notebook or (), _parameters(context.args), options))
            return
        html = build(out, notebook or (), _parameters(context.args), options, repository=repository, publish=publish)
    typer.echo(f"The book is at {html / 'index.html'}")


@app.command()
def compare(
    data: Annotated[
        list[str],
        typer.Argument(help="A benchmark such as office31, a folder of labelled domains, or two or more such domains."),
    ],
    method: Annotated[
        list[str], typer.Option(help="One of tlcore's, such as DAN, or your own, as in mine.py:Mine. Repeatable.")
    ],
    task: Annotated[
        list[str] | None,
        typer.Option(help="'one' for all pairs of domains (the default), 'others', or one like 'A+D->W'. Repeatable."),
    ] = None,
    protocol: Annotated[
        str, typer.Option(help="By default unsupervised, or disjoint where domains share a class.")
    ] = "",
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each task.")] = 3,
    out: Annotated[Path, typer.Option(help="The folder for runs.csv, table.tex and the plot.")] = Path("comparison"),
    backbone: Backbone = "mobilenet",
    label: LabelColumn = "",
    text: TextColumn = "",
    id_column: IdColumn = "",
    ignore: Ignored = None,
    role: Roles = None,
    encoding: Encoding = "",
    decimal: Decimal = "",
    date_order: DateOrder = "",
    missing: Missing = None,
    classes: Classes = None,
    jobs: Jobs = -1,
    device: Device = "cpu",
    scheduler: Scheduler = "",
    recompute: Recompute = False,
    dry_run: DryRun = False,
    overwrite: Overwrite = False,
) -> None:
    """Run methods, your own too, on a benchmark or on your domains, and write the runs, a LaTeX table and a plot."""
    from tlcore import api
    from tlcore.adapt import Columns
    from tlcore.data.cache import check_outputs
    from tlcore.report.comparison import OUTPUTS, write_comparison
    from tlcore.study.benchmarks import BENCHMARKS
    from tlcore.study.methods import named_methods

    with _one_message():
        if len(data) > 1 and set(data) <= BENCHMARKS.keys():
            raise ValueError("One table holds one benchmark. Run the command once for each.")
        check_outputs(out, OUTPUTS, overwrite or dry_run)
        runs = api.compare(
            named_methods(method),
            data,
            tasks=task or "one",
            protocol=protocol,
            backbone=backbone,
            seeds=seeds,
            jobs=jobs,
            device=device,
            scheduler=scheduler,
            recompute=recompute,
            dry_run=dry_run,
            columns=Columns(
                label,
                text,
                id_column,
                ignore or (),
                role or (),
                encoding,
                decimal,
                date_order,
                missing or (),
                classes or (),
            ),
        )
        if dry_run:
            return
        sheet = write_comparison(runs, out)
    typer.echo(sheet.cells.T.rename_axis(index=None, columns=None).to_string())
    computed = runs.computed.sum()
    typer.echo(f"Computed {computed:,} runs and reused {len(runs) - computed:,}. Wrote {', '.join(OUTPUTS)} in {out}")


@app.command()
def verify(
    budget: Annotated[float, typer.Option(min=0, help="Minutes to spend at most. More checks more.")] = 8,
    seed: Annotated[int, typer.Option(help="Chooses the sample.")] = 0,
    jobs: Jobs = -1,
) -> None:
    """Recompute a sample of the published runs from the real data, and fail on drift."""
    from tlcore.study.records import Store, published_folder
    from tlcore.study.verification import verify as check

    with _one_message():
        if problems := check(Store(published_folder()), 60 * budget, seed, jobs, typer.echo):
            raise ValueError(f"{len(problems)} records disagree with the code:\n" + "\n".join(problems[:20]))


@app.command()
def data(
    names: Annotated[list[str] | None, typer.Argument(help="Data sets; all by default.")] = None,
    download: Annotated[bool, typer.Option("--download", help="Download those that are missing.")] = False,
) -> None:
    """List the data sets, check the copies at hand against the published ones, and download."""
    from tlcore.data.cache import DataError, data_folder
    from tlcore.data.catalog import DATASETS, MANIFEST, describe
    from tlcore.data.fetch import fetch, find

    with _one_message():
        datasets = [describe(name) for name in names or DATASETS]
    typer.echo(f"Data folder: {data_folder()}")
    failed = False
    for name in (dataset.name for dataset in datasets):
        try:
            copy = fetch(name) if download and (names or name in MANIFEST) else find(name)
        except DataError as error:
            state, failed = str(error), True
        else:
            with warnings.catch_warnings(action="ignore"):
                same = copy and copy.identity == MANIFEST.get(name, {}).get("identity")
            match = "as in the published runs" if same else "not the copy behind the published runs"
            state = f"{len(copy.files):,} files, {match}" if copy else "not here"
        typer.echo(f"{name:21}{state}")
    raise typer.Exit(failed)


@app.command()
def adapt(
    source: Annotated[list[Path], typer.Option(help="A labelled domain: a folder, a table or arrays. Repeatable.")],
    target: Annotated[Path, typer.Option(help="The domain to label.")],
    out: Annotated[Path, typer.Option(help="The folder for predictions.csv, report.html and model.joblib.")],
    label: LabelColumn = "",
    text: TextColumn = "",
    id_column: IdColumn = "",
    ignore: Ignored = None,
    role: Roles = None,
    encoding: Encoding = "",
    decimal: Decimal = "",
    date_order: DateOrder = "",
    missing: Missing = None,
    classes: Classes = None,
    method: Annotated[
        str, typer.Option(help="Any of tlcore's classifiers, or a baseline such as Forest.")
    ] = "AutoTransfer",
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="NAME=VALUE, a parameter of the method. Repeatable.")
    ] = None,
    class_shares: Annotated[
        str, typer.Option(help="The target's share of each class, if you know them, such as stay=80,leave=20.")
    ] = "",
    class_weight: Annotated[
        str, typer.Option(help="'balanced' finds more of a rare class, at the price of false alarms.")
    ] = "",
    probabilities: Probabilities = False,
    use_target_labels: Annotated[
        bool, typer.Option("--use-target-labels", help="Learn from the target rows that have a label.")
    ] = False,
    backbone: Backbone = "dinov2",
    seed: int = 0,
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Label your own target data from one or more labelled sources."""
    from tlcore.adapt import Columns
    from tlcore.adapt import adapt as label_target

    with _one_message():
        names = (label, text, id_column, ignore or (), role or ())
        result = label_target(
            source,
            target,
            out,
            Columns(*names, encoding, decimal, date_order, missing or (), classes or ()),
            method=method,
            settings=_settings(settings or []),
            class_shares=_class_shares(class_shares),
            class_weight=class_weight,
            probabilities=probabilities,
            use_target_labels=use_target_labels,
            backbone=backbone,
            seed=seed,
            device=device,
            overwrite=overwrite,
        )
    typer.echo("\n".join(result.summary()))
    typer.echo(f"Wrote predictions.csv, report.html and model.joblib in {out}")


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A model.joblib from 'tlcore adapt'. Load only files that you trust.")],
    new: Annotated[Path, typer.Argument(help="More target data in the same form, or one photo.")],
    encoding: Encoding = "",
    decimal: Decimal = "",
    date_order: DateOrder = "",
    probabilities: Probabilities = False,
) -> None:
    """Label new data with a fitted model, and print the predictions as CSV."""
    from tlcore.adapt.fitting.model import load_model, write_predictions

    with _one_message():
        predictions = load_model(model).predict(
            new, encoding=encoding, decimal=decimal, date_order=date_order, probabilities=probabilities
        )
        write_predictions(predictions, sys.stdout.buffer)
