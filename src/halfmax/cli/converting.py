"""Running `convert`: the table as `fit` would take it."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from halfmax.cli.printing import show
from halfmax.data.bench.layouts import template
from halfmax.data.reading import to_csv
from halfmax.data.wells import well_name
from halfmax.errors import InputError
from halfmax.workflow.opening import converted, understood


def convert(source: Path | None, options: Mapping[str, Any], *, as_template: bool) -> None:
    if source is None and not as_template:
        raise InputError("Give a file to convert, or - for standard input.")
    table = converted(source, options) if source else None
    if table is None or as_template:
        show(template(table).rstrip("\n"))
        return
    for note in understood(table):
        print("".join(each if each.isprintable() else " " for each in note), file=sys.stderr)
    text = to_csv(table).rstrip("\n")
    has_wells = table.names[0] == "curve" and all(map(well_name, set(table.labels("curve"))))
    show("well" + text.removeprefix("curve") if has_wells else text)
