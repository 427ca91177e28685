"""Controls: conditions that the models use, but that never varied."""

from collections.abc import Mapping, Sequence

import numpy as np

from halfmax.data.dataset import Dataset
from halfmax.data.units import factor_or_one


def control_levels(data: Dataset, columns: Sequence[str], given: Sequence[str]) -> Mapping[str, list[float]]:
    """Levels to try for each such condition that isn't `given`: less and more enzyme, and added product."""
    levels = {}
    if "enzyme" in columns and not data.varies("enzyme"):
        levels["enzyme"] = data.largest("enzyme") * np.array([0.25, 1, 4])
    if "added_product" in columns and not data.varies("added_product"):
        most = data.largest("substrate") * factor_or_one(data.unit("substrate"), data.unit("added_product"))
        levels["added_product"] = data.largest("added_product") + most * np.array([0, 0.25, 1])
    return {name: [float(f"{each:.2g}") for each in values] for name, values in levels.items() if name not in given}
