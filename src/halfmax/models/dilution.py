"""The errors of a dilution series, which its replicates share and which build up from the top down.

The log of the true over the labelled concentration is a random walk along the series. It is written as its first few
sine terms (Karhunen-Loève). They hold nearly all that can move a constant, and the rough rest passes for noise.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from halfmax.data.dataset import Dataset
from halfmax.data.units import Unit
from halfmax.models.expressions import Call, Expression, Name, Number, names_in
from halfmax.models.model import Model, Parameter
from halfmax.models.noise import shared_effect
from halfmax.models.priors import Prior

SPREAD = "dilution_spread"
_DILUTED = ("substrate", "substrate_b", "inhibitor", "dose", "ligand")
_TERMS = 6
# Concentrations closer than this were not diluted from one another.
_LEAST_FOLD = 1.4


def with_dilution(model: Model, dataset: Dataset) -> Model:
    used, series = names_in(*model.formulas), {}
    for name in _DILUTED:
        if name in dataset.columns and name in used:
            values = dataset.numbers(name)[dataset.fitted]
            if len(levels := np.unique(values[values > 0])) > 2:
                series[name] = levels
    if not series:
        return model
    # With as many terms as rates, any data could be fitted without noise.
    most = max(1, (int(dataset.fitted.sum()) - 4) // (2 * len(series)))
    # A light tail, or a wrong law would be rescued by dilution errors that nobody could make.
    spread = Parameter(SPREAD, Prior.of("Gamma", alpha=3, beta=220), Unit(), role="noise", guess=Number(0.01))
    parameters, conditions = [spread], dict(model.conditions)
    changes: dict[str, Expression] = {}
    for name, values in series.items():
        walk: Expression = Number(0.0)
        for term, shape in enumerate(_shapes(name, values[0], values[-1], len(values))):
            # Idle terms stay, so that all tables share one compiled model.
            conditions[f"_{name}_shape_{term}"] = shape if term < min(most, len(values)) else Number(0.0)
            parameters.append(shared_effect(f"{name}_dilution_{term + 1}", SPREAD))
            walk += Name(f"_{name}_shape_{term}") * Name(parameters[-1].name)
        changes[name] = Name(name) * Call("exp", (Name(SPREAD) * walk,))
    return replace(model.substituted(changes), parameters=(*model.parameters, *parameters), conditions=conditions)


@lru_cache(256)
def _shapes(name: str, lowest: float, highest: float, count: int) -> tuple[Expression, ...]:
    """The walk's terms for steps of sd 1. Pipetting the top from its stock is the first step."""
    reach = math.log(highest / lowest)
    steps = min(count - 1, reach / math.log(_LEAST_FOLD))
    down = Call("log", (Number(highest) / Name(name),)) * Number(steps / reach)
    along = Call("min", (Call("max", (down, Number(0.0))), Number(steps))) + Number(1.0)
    length = steps + 1.5
    waves = [(term + 0.5) * math.pi / length for term in range(_TERMS)]
    return tuple(Number(math.sqrt(2 / length) / wave) * Call("sin", (Number(wave) * along,)) for wave in waves)
