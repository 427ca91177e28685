"""The commands and their options. Each imports what it needs when it runs, so that help is instant."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from halfmax.cli.campaign_commands import campaign
from halfmax.cli.options import (
    Draws,
    Exclude,
    Input,
    Json,
    Out,
    Plot,
    Sampler,
    Seed,
    Signal,
    Where,
    option,
    takes_aim_options,
    takes_curve_options,
    takes_reading_options,
    takes_study_options,
)
from halfmax.cli.printing import say, show
from halfmax.errors import BAD_INPUT, FAILED_DIAGNOSTICS, FailedFitError, InputError
from halfmax.system import prepare_output, with_wildcards_expanded

app = typer.Typer(
    help="Bayesian kinetics: fit rate laws to initial rates and progress curves.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


app.add_typer(campaign, name="campaign")

Share = Annotated[str | None, option("Imperfections", "SD", "As in 3%.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        import halfmax

        print(f"halfmax {halfmax.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    pass


@app.command()
@takes_study_options
def fit(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", help="A table, a plate export, a study.toml or a result folder. Or several."
        ),
    ],
    out: Out = None,
    as_json: Json = False,
    workers: Annotated[
        int | None, option("Batches", "N", "Processes for many series. Default: one for each core.")
    ] = None,
    scheduler: Annotated[str | None, option("Batches", "ADDRESS", "Fit the series on this Dask cluster.")] = None,
    **options: Any,
) -> None:
    """Fit models to a table of rates or progress curves, print the constants and write a report."""
    from halfmax.cli.fitting import fit_input
    from halfmax.workflow.batches import where

    sources = with_wildcards_expanded(sources)
    raise typer.Exit(fit_input(sources, options, out, where.Where(workers, scheduler), as_json=as_json))


@app.command("time-to")
@takes_study_options
def time_to(
    source: Input,
    target: Annotated[str, typer.Argument(metavar="TARGET", help="The amount of product, as in 10uM.")],
    substrate: Annotated[
        list[str] | None, option("Wells", "AMOUNT", "A new well with this much. Default: each measured amount.")
    ] = None,
    curve: Annotated[list[str] | None, option("Wells", "NAME", "A measured curve, on its own clock.")] = None,
    at: Annotated[list[str] | None, option("Wells", "COLUMN=VALUE", "Another condition, as in inhibitor=10nM.")] = None,
    observed: Annotated[str | None, option("Schemes", "NAME", "Which of several signals is meant.")] = None,
    falling: Annotated[bool, option("Schemes", "", "When it falls to the target, and not rises.", "--falling")] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Predict when the product reaches a target, by the best model."""
    from halfmax.cli.questions import show_times

    question = {"substrate": substrate, "curve": curve, "at": at, "observed": observed, "falling": falling}
    raise typer.Exit(show_times(source, options, target, question, as_json=as_json))


@app.command("next")
@takes_study_options
@takes_aim_options
def next_wells(source: Input, out: Out = None, as_json: Json = False, **options: Any) -> None:
    """Choose the wells that tell most about the mechanism or a parameter, and say whether to stop."""
    from halfmax.cli.questions import show_next

    raise typer.Exit(show_next(source, options, out, as_json=as_json))


@app.command()
@takes_study_options
def check(source: Input, signal: Signal = None, as_json: Json = False, **options: Any) -> None:
    """Check the priors, the fit, and each well predicted from the others. With no readings yet, the priors alone."""
    from halfmax.cli.questions import show_checks

    raise typer.Exit(show_checks(source, options, signal, as_json=as_json))


@app.command()
@takes_study_options
def export(
    source: Input,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Ending in .csv, .xlsx, or .json for EnzymeML.")],
    **options: Any,
) -> None:
    """Write the constants as CSV, the whole result as a workbook, or an EnzymeML document."""
    from halfmax.cli.exporting import export_input

    raise typer.Exit(export_input(source, options, file))


@app.command("time-check")
@takes_study_options
def time_check(
    source: Input,
    threshold: Annotated[str, option("Cut", "SHARE", "The most change on a plateau. Default: 10%/h.")] = "10%/h",
    run: Annotated[int, option("Cut", "N", "Flat readings in a row that start a plateau. Default: 2.")] = 2,
    plot: Plot = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Predict each reading's time from its product, before and after cutting the plateaus off."""
    from halfmax.cli.questions import show_time_check

    raise typer.Exit(show_time_check(source, options, threshold, run, plot, as_json=as_json))


@app.command()
@takes_reading_options
@takes_curve_options
def convert(
    source: Annotated[
        Path | None, typer.Argument(metavar="INPUT", help="A table, an export or a study; - for stdin.")
    ] = None,
    as_template: Annotated[bool, option("Plates", "", "Print a layout to fill in.", "--template")] = False,
    models: Annotated[
        list[str] | None, option("Data", "MODEL", "A scheme that says what was observed.", "--model", "-m")
    ] = None,
    where: Where = None,
    exclude: Exclude = None,
    by: Annotated[list[str] | None, option("Data", "COLUMN", "The groups that controls serve.")] = None,
    **options: Any,
) -> None:
    """Print the tidy table that fit would use, as CSV, and say how the file was understood."""
    from halfmax.cli.converting import convert

    convert(
        source, {**options, "models": models, "where": where, "exclude": exclude, "by": by}, as_template=as_template
    )


@app.command()
def demo(
    name: Annotated[
        str | None, typer.Argument(help="cooperativity, caspase or caspase-six. Default: the first two.")
    ] = None,
    sampler: Sampler = None,
    draws: Draws = None,
    seed: Seed = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Fit the studies that come with halfmax."""
    from halfmax.cli.fitting import fit_demo

    raise typer.Exit(fit_demo(name, {"sampler": sampler, "draws": draws, "seed": seed}, out, as_json=as_json))


@app.command()
def simulate(
    model: Annotated[
        str, option("Truth", "MODEL", "A law's name, a formula, or a scheme or its file.", "--model", "-m")
    ],
    values: Annotated[list[str], option("Truth", "NAME=VALUE", "A parameter's value, as in km=10uM.", "--set")],
    columns: Annotated[
        list[str], option("Design", "COLUMN=VALUES", "'substrate (uM)=1,2,5' or 'time (min)=0..30/61'.", "--at")
    ],
    repeats: Annotated[int, option("Design", "N", "Wells at each set of conditions. Default: 1.")] = 1,
    unit: Annotated[
        str | None, option("Design", "TEXT", "Of the readings. Default: the substrate's, per min for rates.")
    ] = None,
    noise: Share = None,
    proportional_noise: Share = None,
    pipetting: Share = None,
    dilution: Share = None,
    gain: Share = None,
    drift: Share = None,
    baseline: Share = None,
    day: Share = None,
    dead_time: Annotated[
        str | None, option("Imperfections", "TIME", "Before the first reading, in the design's unit.")
    ] = None,
    errors: Annotated[
        str | None, option("Imperfections", "NAME", "For a scheme: log-normal, poisson or negative-binomial.")
    ] = None,
    seed: Seed = None,
) -> None:
    """Print a table of rates or curves from a known model, as CSV. The only default imperfection is 1% noise."""
    from halfmax.cli.simulating import simulated_csv

    faults = {
        "noise": noise,
        "proportional_noise": proportional_noise,
        "pipetting": pipetting,
        "dilution": dilution,
        "gain": gain,
        "drift": drift,
        "baseline": baseline,
        "day": day,
        "dead_time": dead_time,
    }
    text = simulated_csv(model, values, columns, repeats, unit, 1 if seed is None else seed, errors, faults)
    show(text.removesuffix("\n"))


@app.command()
def models(name: Annotated[str | None, typer.Argument(help="Show only this model.")] = None) -> None:
    """List the built-in rate laws with their equations and parameters."""
    from halfmax.cli.catalogue import print_catalogue

    print_catalogue(name)


@app.command()
def serve(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the studies are kept.")] = Path(
        "halfmax-studies"
    ),
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: a free one.")] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Open the app in a browser: paste data, lay a plate out, fit, and choose the next wells."""
    from halfmax.cli.serving import serve_folder

    serve_folder(folder, port, opens_browser=not no_browser)


def main() -> None:
    # The matrices here are tiny. A pool of BLAS threads only slows start-up and competes with the samplers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make most of a run's objects, and they all stay.
    gc.set_threshold(200_000)
    prepare_output()
    try:
        run_command(sys.argv[1:])
    finally:
        gc.freeze()


def run_command(arguments: list[str]) -> None:
    try:
        app(arguments, prog_name="halfmax")
    except InputError as error:
        say(*f"Error: {error}".split("\n"))
        sys.exit(FAILED_DIAGNOSTICS if isinstance(error, FailedFitError) else BAD_INPUT)
