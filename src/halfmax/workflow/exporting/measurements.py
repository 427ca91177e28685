"""A fit's curves as EnzymeML measurements.

Programs that simulate a document take its numbers as they are, so all go into the units of the substrate and the time.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfmax.data.dataset import CONCENTRATIONS, Dataset, Status
from halfmax.data.enzyme import Enzyme
from halfmax.data.enzymeml.units import written_unit
from halfmax.data.units import Unit
from halfmax.inference.fit import Fit
from halfmax.models.enzyme import SITES

_CONDITIONS = ("ph", "temperature")


@dataclass(frozen=True)
class Units:
    amount: Unit | None = None
    time: Unit | None = None

    @staticmethod
    def of(data: Dataset) -> "Units":
        return Units(data.unit("substrate"), data.unit("time")) if data.has_curves else Units()

    def like(self, unit: Unit | None) -> tuple[Unit | None, float]:
        """The same kind of unit in these, if there is one, and the factor to it."""
        amount, time = self.amount or Unit(), self.time or Unit()
        if unit is None or not unit.powers:
            return unit, 1.0
        for target in (amount**a * time**b for a in (1, 0, -1, 2, -2, 3, -3) for b in (0, -1, 1)):
            if target.powers and (factor := unit.factor_to(target)):
                return target, factor
        return unit.in_symbols({"M": str(amount)} if str(amount).endswith("M") else {})

    def convert(self, value: float, unit: Unit | None) -> float:
        return value * self.like(unit)[1]


def species_columns(fit: Fit) -> list[str]:
    names = (*(name for name in CONCENTRATIONS if name in fit.data.columns), *fit.columns)
    return [name for name in dict.fromkeys(names) if name not in (*_CONDITIONS, "time")]


def is_written(data: Dataset) -> np.ndarray:
    """EnzymeML can't mark a reading as a limit, or as skipped."""
    return np.isin(data.status, (Status.OBSERVED, Status.EXACT, Status.SPIKE))


def measurements_of(fit: Fit, enzyme: Enzyme, group: str | None, empty: Collection[str]) -> Iterator[dict[str, Any]]:
    data, tracks, units = fit.data, fit.problem.tracks, Units.of(fit.data)
    columns = {name: (data.numbers(name), data.unit(name)) for name in (*species_columns(fit), "product")}
    if SITES in fit.model.constants:
        columns["enzyme"] = data.numbers("enzyme") * fit.model.constants[SITES], enzyme.in_moles(data.unit("enzyme"))[0]
    columns |= {name: (np.zeros(len(data)), units.amount) for name in empty if name != "product"}
    converted = {name: (values, *units.like(unit)) for name, (values, unit) in columns.items()}
    written, groups = is_written(data), data.labels(fit.model.group) if fit.model.group else None
    conditions = {name: data.labels(name) for name in _CONDITIONS if name in data.columns}
    for track, curve in enumerate(tracks.labels("curve")):
        rows = tracks.rows(track)[written[tracks.rows(track)]]
        if not len(rows):
            continue
        entries = []
        for name, (values, unit, factor) in converted.items():
            start = float(values[rows[0]] * factor)
            entry = {"species_id": name, "prepared": start, "initial": start, "data_unit": written_unit(unit)}
            if name == "product":
                entry |= {"prepared": 0.0, "data": (values[rows] * factor).tolist()}
                entry |= {"time": data.numbers("time")[rows].tolist(), "time_unit": written_unit(units.time)}
            entries.append({**entry, "data_type": "concentration", "is_simulated": False})
        yield {
            "name": curve,
            "group_id": group if groups is None else groups[rows[0]],
            **{name: _steady(labels[rows]) for name, labels in conditions.items()},
            "temperature_unit": written_unit(data.unit("temperature")) if "temperature" in conditions else None,
            "species_data": entries,
        }


def _steady(labels: np.ndarray) -> float | None:
    """A measurement has one pH and one temperature, and they are numbers."""
    try:
        return float(labels[0]) if len(set(labels)) == 1 else None
    except ValueError:
        return None
