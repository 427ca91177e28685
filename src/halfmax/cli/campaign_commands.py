"""The `campaign` commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

from halfmax.cli.options import (
    Exclude,
    Input,
    Json,
    Where,
    option,
    takes_aim_options,
    takes_reading_options,
    takes_study_options,
)
from halfmax.cli.printing import say

campaign = typer.Typer(
    help="Keep the rounds of a study in a folder, and learn after each what to do next.", no_args_is_help=True
)

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The campaign's folder.")]


def _opened(folder: Path) -> Any:
    from halfmax.workflow.campaigns import Campaign

    return Campaign(folder)


def _show(status: Any, *, as_json: bool) -> None:
    from halfmax.cli.questions import answered

    raise typer.Exit(answered(status, passed=status.latest["passed"], as_json=as_json))


@campaign.command()
@takes_study_options
@takes_aim_options
def start(folder: Folder, source: Input, as_json: Json = False, **options: Any) -> None:
    """Begin from a first round, or from a table whose readings are still empty."""
    from halfmax.workflow.campaigns import Campaign

    _show(Campaign.start(folder, source, **options).status(), as_json=as_json)


@campaign.command()
@takes_reading_options
@takes_aim_options
def add(
    folder: Folder,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A table with only the new wells.")],
    where: Where = None,
    exclude: Exclude = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Add a round. Options for the next wells change from here on."""
    _show(_opened(folder).add(data, where=where, exclude=exclude, **options), as_json=as_json)


@campaign.command("add-model")
@takes_aim_options
def add_model(
    folder: Folder,
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A name from 'halfmax models', a formula or a scheme.")],
    name: Annotated[str | None, option("Model", "TEXT", "A short name for it.", "--name")] = None,
    priors: Annotated[list[str] | None, option("Model", "NAME=SPEC", "A prior of its own.", "--prior")] = None,
    odds: Annotated[float | None, option("Model", "N", "Its prior odds. Default: 1.")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Add a model, and fit it to all rounds so far."""
    _show(_opened(folder).add_model(model, name=name, priors=priors, odds=odds, **options), as_json=as_json)


@campaign.command()
@takes_aim_options
def drop(
    folder: Folder,
    number: Annotated[int | None, option("What", "N", "A round that was wrong.", "--round")] = None,
    model: Annotated[str | None, option("What", "NAME", "A model.", "--model", "-m")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Stop counting a round or a model. Its files stay."""
    _show(_opened(folder).drop(round=number, model=model, **options), as_json=as_json)


@campaign.command()
def status(folder: Folder, as_json: Json = False) -> None:
    """Show each round's probabilities, the decision and the next wells."""
    _show(_opened(folder).status(), as_json=as_json)


@campaign.command()
def report(
    folder: Folder, out: Annotated[Path | None, option("Output", "FILE", "Default: report.html in the folder.")] = None
) -> None:
    """Write the fits, the campaign's course and the next wells as one page."""
    say(f"Report: {_opened(folder).report(out)}")
