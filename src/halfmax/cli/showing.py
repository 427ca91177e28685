"""What the commands that fit share: printing a result, and naming its folder."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich.console import Console

from halfmax.cli.printing import say, show
from halfmax.reporting.terminal import render
from halfmax.workflow.folders import to_json
from halfmax.workflow.opening import STUDY_FILE
from halfmax.workflow.running import Fits
from halfmax.workflow.writing import unused_name


def new_folder(source: Path, kind: str, is_wanted: Callable[[Path], bool] = lambda _: False) -> Path:
    """One that doesn't exist yet, unless an earlier one `is_wanted`."""
    named = source.resolve().parent if source.name == STUDY_FILE else source.resolve()
    return unused_name(Path(f"{named.stem.split('-result')[0][:100].strip('-') or 'stdin'}-{kind}"), is_wanted)


def show_fits(fits: Fits, content: dict[str, Any] | None) -> None:
    if content is not None:
        show_json(content)
        return
    console = Console(width=None if sys.stdout.isatty() else 100)
    with console.capture() as shown:
        console.print(render(fits))
    show(shown.get())


def show_json(content: dict[str, Any], *, with_notes: bool = True) -> None:
    show(to_json(content))
    failures = [each["message"] for each in content["findings"] if each["code"] == "failed-diagnostics"]
    say(*(content.get("notes", ()) if with_notes else ()), *failures)
