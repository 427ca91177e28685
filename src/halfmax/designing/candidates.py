"""The wells that may be chosen: every combination of the levels of each condition."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.dataset import CONCENTRATIONS, Dataset
from halfmax.data.headers import find_column
from halfmax.data.tracks import Tracks
from halfmax.data.units import Quantity
from halfmax.errors import InputError, listing, quote

MAX_CANDIDATES = 2000
MAX_TIMES = 10_000
# Levels in a range, by the number of conditions that have one.
_LEVELS = {1: 50, 2: 12, 3: 6}


@dataclass(frozen=True)
class Levels:
    """Those `from_range` are rounded for pipetting. A list is taken as it is."""

    values: Floats
    from_range: bool

    def pipetted(self, value: float) -> float:
        """To two digits, or more in a narrow range, and never outside it."""
        low, high = self.values.min(), self.values.max()
        if not self.from_range:
            return value
        digits = 2 if high - low > 0.3 * abs(high) else 4
        return float(np.clip(float(f"{value:.{digits}g}"), low, high))


@dataclass(frozen=True)
class Candidates:
    """`times` are those at which each curve is read."""

    levels: Mapping[str, Levels]
    times: Floats | None

    @property
    def conditions(self) -> dict[str, Floats]:
        grids = np.meshgrid(*(each.values for each in self.levels.values()), indexing="ij")
        return {name: grid.ravel() for name, grid in zip(self.levels, grids, strict=True)}

    def edges(self, wells: Sequence[Mapping[str, float]]) -> dict[str, list[float]]:
        """For each condition, the ends of its range that these wells use. Nothing lies beyond zero."""
        found = {
            name: [
                end
                for end in each.values[[0, -1]].tolist()
                if end and any(math.isclose(well[name], end) for well in wells)
            ]
            for name, each in self.levels.items()
            if len(each.values) > 2
        }
        return {name: ends for name, ends in found.items() if ends}


def candidates_for(data: Dataset, columns: Sequence[str], given: Mapping[str, Any]) -> Candidates:
    """Each of the models' `columns` keeps to its measured range, unless it is `given`."""
    specifications = {_column(name, data, columns): each for name, each in given.items()}
    times = None
    if data.has_curves and not columns:
        # Where nothing else can be chosen, as in an epidemic, each candidate is one reading at its own time.
        given_times = specifications.get("time", f"{data.numbers('time')[data.fitted].min()}..{data.largest('time')}")
        return Candidates({"time": _parsed(data, "time", given_times, _LEVELS[1])}, None)
    if data.has_curves:
        usual = max(Tracks.of(data).observed_rows(), key=len)
        times = data.numbers("time")[usual]
        if "time" in specifications:
            times = _parsed(data, "time", specifications.pop("time"), len(usual)).values
            times = times[(times >= data.window[0]) & (times <= data.window[1])]
        if len(times) < 3:
            raise InputError("A curve needs three or more times that are fitted. Give them as in 'time=0..30min/61'.")
    if not columns:
        raise InputError("The models use no condition of a well, so there is nothing to choose. Use one in a formula.")
    # A condition that never varied stays as it was, and is no part of the choice.
    columns = [name for name in columns if name in specifications or data.varies(name)] or columns[:1]
    ranges = sum(".." in str(specifications[name]) if name in specifications else data.varies(name) for name in columns)
    count = _LEVELS.get(ranges, 4)
    levels = {
        name: _parsed(data, name, specifications[name], count)
        if name in specifications
        else _measured(data, name, count)
        for name in columns
    }
    if (total := math.prod(len(each.values) for each in levels.values())) > MAX_CANDIDATES:
        raise InputError(f"That is {total:,} candidate wells; the limit is {MAX_CANDIDATES:,}. Give fewer levels.")
    return Candidates(levels, times)


def _column(name: str, data: Dataset, columns: Sequence[str]) -> str:
    known = [*columns, *(["time"] if data.has_curves else [])]
    if found := find_column(name, known):
        return found
    advice = " To vary the enzyme, say how much there was with --enzyme." if name.lower() == "enzyme" else ""
    raise InputError(f"--candidates names {quote(name)}, which no model uses. They use: {listing(known)}.{advice}")


def _measured(data: Dataset, name: str, count: int) -> Levels:
    values = data.numbers(name)[data.fitted]
    if values.min() < 0 or not values.any():
        return Levels(np.unique(np.linspace(values.min(), values.max(), count)), True)
    spaced = np.geomspace(values[values > 0].min(), values.max(), count if np.ptp(values[values > 0]) else 1)
    return Levels(np.append(0.0, spaced) if values.min() == 0 else spaced, True)


def _parsed(data: Dataset, name: str, given: Any, count: int) -> Levels:
    """From a list of numbers, or text like `1,2,5`, `0.1..100 uM`, or for 20 levels `0.1..100/20`."""
    place = f"--candidates {quote(f'{name}={given}')}"
    text = given if isinstance(given, str) else ",".join(map(str, np.ravel(np.asarray(given, dtype=object))))
    span = re.fullmatch(r"([^,]+?)\.\.([^,]+?)(?:/\s*(\d{1,9}))?", text.strip())
    parts = [span[1], span[2]] if span else text.split(",")
    if max(len(parts), count := int(span[3]) if span and span[3] else count) > MAX_TIMES:
        raise InputError(f"{place} has over {MAX_TIMES:,} levels. Give fewer.")
    amounts = [
        Quantity.parse(part.strip(), f"{place}:", "1,2,5 or 0.1..100 uM", concentration=name != "time")
        for part in parts
    ]
    values = np.array(
        [Quantity(each.value, each.unit or amounts[-1].unit, place).in_unit(data.unit(name), name) for each in amounts]
    )
    if values.min() < 0 and name in (*CONCENTRATIONS, "time"):
        raise InputError(f"{place} goes below zero. Start from 0 or more.")
    if not span:
        return Levels(np.unique(values), False)
    low, high = values
    if low >= high or count < 2:
        raise InputError(f"{place} doesn't rise. Put the lower end first, as in '{name}=1..100'.")
    if low < 0 or name == "time":
        return Levels(np.linspace(low, high, count), True)
    # A dilution series down to a thousandth, and then none.
    return Levels(
        np.geomspace(low, high, count) if low else np.append(0, np.geomspace(high, high / 1000, count - 1)[::-1]), True
    )
