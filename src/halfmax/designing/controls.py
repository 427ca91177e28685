"""Controls: conditions that the models use, but that never varied."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from halfmax.data.units import factor_or_one
from halfmax.inference.fit import Fit
from halfmax.models.enzyme import SITES
from halfmax.models.model import Model


def control_levels(fits: Sequence[Fit], given: Sequence[str | None]) -> Mapping[str, list[float]]:
    """Levels to try for each such condition that isn't `given`: less and more enzyme, and added product."""
    data, columns, levels = fits[0].data, {name for fit in fits for name in fit.columns}, {}
    if "enzyme" in columns and not data.varies("enzyme") and any(_feels_enzyme(fit.model) for fit in fits):
        levels["enzyme"] = data.largest("enzyme") * np.array([0.25, 1, 4])
    if {"added_product", "substrate"} <= columns and not data.varies("added_product"):
        most = data.largest("substrate") * factor_or_one(data.unit("substrate"), data.unit("added_product"))
        levels["added_product"] = data.largest("added_product") + most * np.array([0, 0.25, 1])
    return {name: [float(f"{each:.2g}") for each in values] for name, values in levels.items() if name not in given}


def _feels_enzyme(model: Model) -> bool:
    """Whether more enzyme does more than to speed the clock up, as it does beside anything that takes its own time."""
    return (
        SITES in model.constants or len(model.states) > 1 or bool(re.search(r"\b(time|k_background)\b", model.equation))
    )
