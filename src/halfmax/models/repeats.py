"""Days and plates: each has its own constants, spread about those that are reported."""

from dataclasses import replace

import numpy as np

from halfmax.data.dataset import REPEATS, Dataset
from halfmax.data.units import Unit
from halfmax.errors import InputError
from halfmax.models.calibration import CALIBRATION
from halfmax.models.enzyme import ENZYME_FACTOR
from halfmax.models.expressions import Call, Expression, Name, names_in
from halfmax.models.model import Model
from halfmax.models.noise import noise_term, shared_effect

MAX_REPEATS = 100
# Median sds of the log of a constant. Activity moves most, with the enzyme's dilution, age and temperature.
_ACTIVITY, _OTHER, _EXPONENT = 0.1, 0.06, 0.02


def repeat_levels(dataset: Dataset, law: Expression) -> list[str]:
    """The columns that divide the table into repeats, the coarsest first. A plate belongs to its day.

    A campaign's first round counts already, since its constants must hold for the rounds to come.
    """
    found: list[str] = []
    for name in REPEATS:
        if name in dataset.columns and name not in names_in(law):
            for row in np.flatnonzero(dataset.fitted & (dataset.labels(name) == ""))[:1]:
                raise InputError(f"{dataset.place(row)} names no {name}. Repeat the {name} on each of its rows.")
            nested = "+".join([*found, name])
            coarser = dataset.count(found[-1]) if found else 0 if name == "round" else 1
            if dataset.count(nested) > coarser:
                found.append(nested)
    if found and (count := dataset.count(found[-1])) > MAX_REPEATS:
        raise InputError(
            f"{dataset.source} has {count:,} values of {found[-1]}; one fit takes up to {MAX_REPEATS}. "
            "Split it with --by, or rename the column if it doesn't mark repeats."
        )
    return found


def with_repeats(model: Model, law: Expression, levels: list[str]) -> Model:
    """Each positive constant gets a factor for each level, and any other a shift in units of its size."""
    parameters, changes, constants = [], {}, dict(model.constants)
    for constant in model.parameters:
        is_of_the_assay = constant.name in (ENZYME_FACTOR, CALIBRATION)
        if constant.role not in ("constant", "internal") or constant.spread or is_of_the_assay:
            continue
        is_signed = constant.prior.resolve().lower < 0
        is_activity = constant.name in ("vmax", "top", model.amplitude and model.amplitude.name)
        median = _ACTIVITY if is_activity else _EXPONENT if constant.name in _exponents(law) else _OTHER
        varied: Expression = Name(constant.name)
        for depth, level in enumerate(levels):
            name = f"{constant.name}_{level.split('+')[-1]}"
            spread = noise_term(f"{name}_spread", median / (1 + depth), 0.8, Unit())
            own = shared_effect(f"{name}_effect", spread.name, level)
            parameters += [spread, replace(own, effect_on=constant.name)]
            effect = Name(spread.name) * Name(own.name)
            varied = (
                varied + effect * Name(f"_size_of_{constant.name}") if is_signed else varied * Call("exp", (effect,))
            )
        constants[f"_size_of_{constant.name}"] = constant.size
        changes[constant.name] = varied
    return replace(model.substituted(changes), parameters=(*model.parameters, *parameters), constants=constants)


def _exponents(node: Expression) -> list[str]:
    if not isinstance(node, Call):
        return []
    own = names_in(node.arguments[1]) if node.function == "^" else []
    return [*own, *(name for part in node.arguments for name in _exponents(part))]
