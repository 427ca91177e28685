"""The commands and their options. Each imports what it needs when it runs, so that help is instant."""

import gc
import io
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from halfmax.errors import BAD_INPUT, InputError

app = typer.Typer(
    help="Bayesian kinetics: fit rate laws to initial rates and progress curves.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _option(panel: str, metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


Sampler = Annotated[str | None, _option("Sampling", "auto|nuts", "auto tries importance sampling first, then NUTS.")]
Draws = Annotated[int | None, _option("Sampling", "N", "Draws in each of four chains. Default: 1,000.")]
Seed = Annotated[int | None, _option("Sampling", "N", "The same seed gives the same numbers. Default: 1.")]
Out = Annotated[Path | None, _option("Output", "DIR", "The result folder. Default: a new one, here.")]
Json = Annotated[
    bool, typer.Option("--json", help="Print only JSON; write files only with --out.", rich_help_panel="Output")
]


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
def fit(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A CSV or TSV table, a study.toml or a result folder.")
    ],
    models: Annotated[
        list[str] | None,
        _option("Model", "MODEL", "A name from 'halfmax models', or a formula. Repeat for several.", "--model", "-m"),
    ] = None,
    priors: Annotated[
        list[str] | None,
        _option("Model", "NAME=SPEC", "'vmax=LogNormal(4.6, 1.5)', a 95% range 'km=1..100 uM', or 'h=2'.", "--prior"),
    ] = None,
    errors: Annotated[
        str | None,
        _option("Model", "NAME", "combined (default for rates), plate (for curves), or constant, as least squares."),
    ] = None,
    p0: Annotated[
        str | None, _option("Model", "HOW", "Each curve's starting product: zero, first or fitted (default).")
    ] = None,
    offset: Annotated[str | None, _option("Model", "HOW", "Each curve's baseline: none or fitted (default).")] = None,
    skip: Annotated[str | None, _option("Data", "TIME", "Leave out readings before this time, as in 10min.")] = None,
    until: Annotated[str | None, _option("Data", "TIME", "Leave out readings after this time.")] = None,
    where: Annotated[
        list[str] | None, _option("Data", "TEST", "Keep only rows like state=treated or 'substrate<50'.")
    ] = None,
    by: Annotated[str | None, _option("Data", "COLUMN", "Fit each value of this column on its own.")] = None,
    enzyme: Annotated[str | None, _option("kcat", "AMOUNT", "Enzyme in the assay, as in 2nM or 0.5ug/mL.")] = None,
    enzyme_error: Annotated[str | None, _option("kcat", "SD", "Its standard deviation, as in 10% or 0.2nM.")] = None,
    molar_mass: Annotated[str | None, _option("kcat", "MASS", "For enzyme given by mass, as in 32kDa.")] = None,
    sites: Annotated[float | None, _option("kcat", "N", "Active sites per molecule. Default: 1.")] = None,
    volume: Annotated[
        str | None, _option("kcat", "VOLUME", "For rates in amounts (nmol/min), as in 100uL.", "--volume")
    ] = None,
    sampler: Sampler = None,
    draws: Draws = None,
    seed: Seed = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Fit models to a table of rates or progress curves, print the constants and write a report."""
    options = {name: value for name, value in locals().items() if name not in ("source", "out", "as_json")}
    from halfmax.cli.fitting import fit_input

    raise typer.Exit(fit_input(source, options, out, as_json=as_json))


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
def models(name: Annotated[str | None, typer.Argument(help="Show only this model.")] = None) -> None:
    """List the built-in rate laws with their equations and parameters."""
    from halfmax.cli.catalogue import print_catalogue

    print_catalogue(name)


def main() -> None:
    # The matrices here are tiny. A pool of BLAS threads only slows start-up and competes with the samplers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make most of a run's objects, and they all stay.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        run_command(sys.argv[1:])
    finally:
        gc.freeze()


def run_command(arguments: list[str]) -> None:
    try:
        app(arguments, prog_name="halfmax")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
