"""Default priors that a law declares, where the size that its formula implies would be the wrong guess."""

import math
from dataclasses import dataclass

import numpy as np

from halfmax.data.dataset import Dataset
from halfmax.data.trends import trend
from halfmax.data.units import Unit, factor_or_one
from halfmax.models.priors import Prior
from halfmax.models.scales import signal_size


@dataclass(frozen=True)
class Around:
    """Log-normal about `times` the largest value of a `column` raised to a `power`, or about a pure number."""

    times: float
    width: float
    column: str | None = None
    power: int = 1

    def __str__(self) -> str:
        of = "" if self.column is None else f" {'×' if self.power > 0 else '/'} the largest {self.column}"
        return f"log-normal about {self.times:g}{of}, width {self.width:g}"

    def prior(self, data: Dataset, unit: Unit | None) -> Prior:
        size, own = (data.largest(self.column) or 1, data.unit(self.column)) if self.column else (1, None)
        centre = self.times * size**self.power * factor_or_one(own and own**self.power, unit)
        return Prior.of("LogNormal", mu=math.log(centre), sigma=self.width)


@dataclass(frozen=True)
class Plateau:
    """The upper or lower level of a response, which may have either sign."""

    upper: bool

    def __str__(self) -> str:
        return "normal about the largest reading, sd its size" if self.upper else "normal about 0, sd half that size"

    def prior(self, data: Dataset, unit: Unit | None) -> Prior:
        readings, size = data.readings[data.fitted], signal_size(data)
        centre = readings.max() if self.upper else min(0, readings.min())
        return Prior.of("Normal", mu=float(centre), sigma=size if self.upper else size / 2)


@dataclass(frozen=True)
class Along:
    """Normal about a `share` of the way along a column's range, as wide as half of it and one more."""

    column: str
    share: float

    def __str__(self) -> str:
        return f"normal about {self.share:.0%} of the way along the {self.column} range, sd 1 more than half of it"

    def prior(self, data: Dataset, unit: Unit | None) -> Prior:
        values = data.numbers(self.column)[data.fitted]
        return Prior.of(
            "Normal", mu=float(values.min() + self.share * np.ptp(values)), sigma=float(np.ptp(values) / 2 + 1)
        )


@dataclass(frozen=True)
class Potency:
    """A response that never changes would fit any IC50 with equal plateaus, and no sampler can cover all that."""

    def __str__(self) -> str:
        return "the usual default, or far beyond all doses if the response shows no change at all"

    def prior(self, data: Dataset, unit: Unit | None) -> Prior | None:
        dose = next(name for name in ("inhibitor", "dose", "substrate") if name in data.columns)
        if data.groups or trend(data, dose):
            return None
        # So far out that not even the shallowest curve reaches the doses.
        return Prior.of("LogNormal", mu=math.log(1e40 * data.largest(dose)), sigma=0.5)


type Default = Around | Plateau | Along | Potency
