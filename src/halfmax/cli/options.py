"""The options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def option(panel: str, metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


Sampler = Annotated[str | None, option("Sampling", "auto|nuts", "auto tries importance sampling first, then NUTS.")]
Draws = Annotated[int | None, option("Sampling", "N", "Draws in each of four chains. Default: 1,000.")]
Seed = Annotated[int | None, option("Sampling", "N", "The same seed gives the same numbers. Default: 1.")]
Out = Annotated[Path | None, option("Output", "DIR", "The result folder. Default: a new one, here.")]
Where = Annotated[list[str] | None, option("Data", "TEST", "Keep only rows like state=treated or 'substrate<50'.")]
Exclude = Annotated[list[str] | None, option("Data", "TEST", "Leave out rows like curve=B3 or 'curve=B3 and time>5'.")]
Plot = Annotated[Path | None, option("Output", "FILE", "Write the figure, as .svg, .png or .pdf.")]
Signal = Annotated[str | None, option("Before any data", "SIZE", "The largest reading that you expect.")]
Json = Annotated[
    bool, typer.Option("--json", help="Print only JSON, and write no files unless asked.", rich_help_panel="Output")
]


Input = Annotated[
    Path, typer.Argument(metavar="INPUT", help="A table, a plate export, a study.toml or a result folder.")
]


def _study_options(
    *,
    models: Annotated[
        list[str] | None,
        option(
            "Model",
            "MODEL",
            "A name from 'halfmax models', a formula, or a scheme or its file. Repeat for several.",
            "--model",
            "-m",
        ),
    ] = None,
    priors: Annotated[
        list[str] | None,
        option("Model", "NAME=SPEC", "'vmax=LogNormal(4.6, 1.5)', a 95% range 'km=1..100 uM', or 'h=2'.", "--prior"),
    ] = None,
    odds: Annotated[
        list[str] | None, option("Model", "MODEL=N", "A model's prior odds, as in hill=0.2. Default: 1.")
    ] = None,
    errors: Annotated[
        str | None,
        option(
            "Model",
            "NAME",
            "combined (default for rates), plate (for assay curves), constant (as least squares), "
            "log-normal, poisson or negative-binomial.",
        ),
    ] = None,
    p0: Annotated[
        str | None, option("Model", "HOW", "Each curve's starting product: zero, first or fitted (default).")
    ] = None,
    offset: Annotated[str | None, option("Model", "HOW", "Each curve's baseline: none or fitted (default).")] = None,
    skip: Annotated[str | None, option("Data", "TIME", "Leave out readings before this time, as in 10min.")] = None,
    until: Annotated[str | None, option("Data", "TIME", "Leave out readings after this time.")] = None,
    where: Where = None,
    exclude: Exclude = None,
    by: Annotated[
        list[str] | None, option("Data", "COLUMN", "Fit each of its values on its own. Repeat for several.")
    ] = None,
    share: Annotated[
        list[str] | None, option("Data", "NAME", "Fit the groups together, with this constant in common; or auto.")
    ] = None,
    reference: Annotated[str | None, option("Data", "GROUP", "Give each group's fold change against this one.")] = None,
    mechanism: Annotated[
        str | None, option("Ki from an IC50", "NAME", "competitive, uncompetitive or noncompetitive.")
    ] = None,
    km: Annotated[str | None, option("Ki from an IC50", "AMOUNT", "The substrate's km, as in 5uM.", "--km")] = None,
    assay_substrate: Annotated[str | None, option("Ki from an IC50", "AMOUNT", "The substrate in the assay.")] = None,
    enzyme: Annotated[str | None, option("kcat", "AMOUNT", "Enzyme in the assay, as in 2nM or 0.5ug/mL.")] = None,
    enzyme_error: Annotated[str | None, option("kcat", "SD", "Its standard deviation, as in 10% or 0.2nM.")] = None,
    molar_mass: Annotated[str | None, option("kcat", "MASS", "For enzyme given by mass, as in 32kDa.")] = None,
    sites: Annotated[float | None, option("kcat", "N", "Active sites per molecule. Default: 1.")] = None,
    volume: Annotated[
        str | None, option("kcat", "VOLUME", "For rates in amounts (nmol/min), as in 100uL.", "--volume")
    ] = None,
    about: Annotated[
        list[str] | None, option("Output", "FIELD=TEXT", "For the report's STRENDA list, as in ph=7.4.")
    ] = None,
    sampler: Sampler = None,
    draws: Draws = None,
    seed: Seed = None,
) -> None:
    """Only its signature is used."""


def _reading_options(
    *,
    columns: Annotated[
        list[str] | None, option("Reading", "NAME=HEADER", "Rename a column: curve=Patient, 'time (s)=2'.", "--column")
    ] = None,
    time_zero: Annotated[str | None, option("Reading", "WHEN", "The date, or year, that time counts from.")] = None,
    sheet: Annotated[str | None, option("Reading", "NAME", "Which sheet or table, by name or number.")] = None,
    channel: Annotated[str | None, option("Reading", "NAME", "Which wavelength or label of an export.")] = None,
    interval: Annotated[str | None, option("Reading", "TIME", "Between readings, if the file has no clock.")] = None,
    lost_decimals: Annotated[
        int | None, option("Reading", "N", "Whole numbers lost their decimal point, before this many digits.")
    ] = None,
    values: Annotated[
        str | None, option("Reading", "WHAT", "Several value columns are: replicates, or separate series.")
    ] = None,
    layout: Annotated[str | None, option("Plates", "FILE", "What each well holds, and its role.")] = None,
    extinction: Annotated[str | None, option("Plates", "VALUE", "Its change in the reaction, in /M/cm.")] = None,
    path_length: Annotated[str | None, option("Plates", "LENGTH", "The depth of the liquid, as in 0.55cm.")] = None,
) -> None:
    """Only its signature is used."""


def _curve_options(
    *,
    calibration_error: Annotated[str | None, option("Plates", "SD", "Of the calibration, as in 3%.")] = None,
    initial_rates: Annotated[
        bool | None, option("Plates", "", "Use each curve's initial rate in its place.", "--initial-rates")
    ] = None,
    dead_time: Annotated[str | None, option("Plates", "TIME", "For initial rates: from mixing to time zero.")] = None,
    max_conversion: Annotated[str | None, option("Plates", "SHARE", "Follow each curve this far, as in 20%.")] = None,
    cofactor: Annotated[
        str | None, option("Plates", "AMOUNT", "What the signal follows, if that runs out first.")
    ] = None,
) -> None:
    """Only its signature is used."""


def _aim_options(
    *,
    goal: Annotated[str | None, option("Wells", "NAME", "mechanism (the default), or a parameter such as km.")] = None,
    wells: Annotated[int | None, option("Wells", "N", "How many to choose. Default: 1, and 8 in a campaign.")] = None,
    candidates: Annotated[
        list[str] | None,
        option("Wells", "COLUMN=LEVELS", "'substrate=0.1..100' or 'substrate=1,2,5'. Default: the measured range."),
    ] = None,
    cost: Annotated[float | None, option("Stopping", "X", "What one round costs.")] = None,
    value: Annotated[
        float | None, option("Stopping", "Y", "What knowing the mechanism is worth, in the same money.")
    ] = None,
    budget: Annotated[float | None, option("Stopping", "Z", "What there is to spend on further rounds.")] = None,
    precision: Annotated[
        str | None, option("Stopping", "SHARE", "Enough for a parameter: 10% is an interval of ±10%.")
    ] = None,
    signal: Signal = None,
) -> None:
    """Only its signature is used."""


AIM_OPTIONS = tuple(inspect.signature(_aim_options).parameters)


def _takes(*groups: Callable[..., None]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A decorator that shows typer a flag for each of these options, in place of the command's `**options`."""

    def with_flags(command: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(command)
        parameters = [each for each in own.parameters.values() if each.kind != each.VAR_KEYWORD]
        parameters += [each for group in groups for each in inspect.signature(group).parameters.values()]
        vars(command)["__signature__"] = own.replace(parameters=parameters)
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return with_flags


takes_study_options, takes_aim_options = _takes(_study_options, _reading_options, _curve_options), _takes(_aim_options)
takes_reading_options, takes_curve_options = _takes(_reading_options), _takes(_curve_options)
