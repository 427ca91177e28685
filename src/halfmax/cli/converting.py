"""Running `convert`: the table as `fit` would take it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from halfmax.cli.printing import say, show
from halfmax.data.bench.layouts import template
from halfmax.data.reading import to_csv
from halfmax.data.wells import well_column
from halfmax.errors import InputError
from halfmax.workflow.opening import converted, understood


def convert(source: Path | None, options: Mapping[str, Any], *, as_template: bool) -> None:
    if source is None and not as_template:
        raise InputError("Give a file to convert, or - for standard input.")
    table = converted(source, options) if source else None
    if table is None or as_template:
        show(template(table).rstrip("\n"))
        return
    say(*understood(table))
    text = to_csv(table).rstrip("\n")
    has_wells = table.names[0] == "curve" and "well" not in table.columns and well_column(table) == "curve"
    show("well" + text.removeprefix("curve") if has_wells else text)
