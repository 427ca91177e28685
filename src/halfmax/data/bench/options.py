"""What the user says of an assay's signal, as typed."""

import math
from dataclasses import dataclass
from typing import Literal

from halfmax.data.units import PERCENT, Quantity, Unit
from halfmax.errors import InputError


@dataclass(frozen=True)
class Bench:
    """docs/plates.md describes each."""

    extinction: str | float | None = None
    path_length: str | float | None = None
    calibration_error: str | float | None = None
    cofactor: str | float | None = None
    max_conversion: str | float | None = None
    initial_rates: bool = False
    dead_time: str | float | None = None

    @property
    def changes_readings(self) -> bool:
        """A calibration's error only widens the fit."""
        return self != Bench(calibration_error=self.calibration_error)


@dataclass(frozen=True)
class Calibration:
    """The readings are off by a factor whose log has the sd `error`. They were divided by any fitted `gain`.

    `origin` is what gave the curves their scale, if they did so themselves.
    """

    error: float = 0.0
    gain: float | None = None
    gain_unit: Unit | None = None
    origin: Literal["plateaus", "cofactor"] | None = None


def share(text: str | float | None, option: str) -> float | None:
    if text is None:
        return None
    quantity = Quantity.parse(text, option, "10%")
    value = quantity.value / 100 if quantity.unit == PERCENT else quantity.value if quantity.unit is None else math.nan
    if not 0 <= value <= 1:
        raise InputError(f"{quantity.origin} must be a share from 0 to 100%. Write it like 10% or 0.1.")
    return value


def positive(text: str | float, option: str, example: str, *, concentration: bool = False) -> Quantity:
    quantity = Quantity.parse(text, option, example, concentration=concentration)
    if quantity.value <= 0:
        raise InputError(f"{quantity.origin} must be above zero. Write it like {example}.")
    return quantity
