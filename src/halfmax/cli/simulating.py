"""Running `simulate`: its flags as a design."""

import re
from collections.abc import Mapping

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.reading import to_csv
from halfmax.data.tables import MAX_ROWS
from halfmax.errors import InputError, quote
from halfmax.models.priors import split_prior
from halfmax.workflow.simulation import simulated
from halfmax.workflow.validation import by_name, given_in, name_and_value


def simulated_csv(
    model: str,
    values: list[str],
    columns: list[str],
    repeats: int,
    unit: str | None,
    seed: int,
    errors: str | None,
    faults: Mapping[str, str | None],
) -> str:
    levels = by_name(map(name_and_value, columns), "sets of values for --at")
    design = {header: _series(header, text) for header, text in levels.items()}
    truth = by_name(map(split_prior, values), "values for --set")
    sizes = {name: _share(name, text) for name, text in given_in(faults).items()}
    return to_csv(simulated(model, truth, design, repeats, unit, seed, errors, sizes))


def _series(header: str, text: str) -> Floats:
    """A range from zero is spaced evenly, as times are, and any other by ratios, as dilutions are."""
    try:
        if span := re.fullmatch(r"(.+?)\.\.(.+)/\s*(\d{1,7})", text.strip()):
            low, high, count = float(span[1]), float(span[2]), min(int(span[3]), MAX_ROWS + 1)
            series = np.geomspace(low, high, count) if min(low, high) > 0 else np.linspace(low, high, count)
            return np.array([float(f"{value:.6g}") for value in series])
        return np.array([float(value) for value in text.split(",")])
    except ValueError:
        raise InputError(
            f"--at {quote(f'{header}={text}')} can't be read. Write 'substrate (uM)=1,2,5', or for 8 values "
            "'substrate (uM)=1..100/8'."
        ) from None


def _share(name: str, text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        remedy = "Give it in the design's unit of time." if name == "dead_time" else "Write it like 3% or 0.03."
        raise InputError(f"--{name.replace('_', '-')} {quote(text)} is not a number. {remedy}") from None
