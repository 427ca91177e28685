"""From a law and a table to a `Model`: columns found, units worked out and priors resolved to numbers."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from halfmax.data.dataset import Dataset
from halfmax.data.tracks import Tracks
from halfmax.errors import InputError, listing, quote
from halfmax.models import scales
from halfmax.models.amplitude import with_amplitude
from halfmax.models.calibration import with_calibration
from halfmax.models.choices import Choices, with_given_priors
from halfmax.models.curves import integrated, with_offset, with_starting_product
from halfmax.models.derived import with_derived
from halfmax.models.dilution import with_dilution
from halfmax.models.doses import with_potency
from halfmax.models.enzyme import turnover_for, with_enzyme
from halfmax.models.expressions import Expression, names_in, substitute
from halfmax.models.laws import Law
from halfmax.models.model import Model
from halfmax.models.naming import formulas_for, place_of
from halfmax.models.noise import independent_errors
from halfmax.models.plate import on_a_plate
from halfmax.models.repeats import repeat_levels, with_repeats
from halfmax.models.sizing import sized_model

# The axes of a trace.
_AXES = ("chain", "draw", "row", "curve")


def build_model(law: Law, tracks: Tracks, choices: Choices) -> Model:
    if tracks.dataset.response not in ("rate", "response", "product"):
        raise InputError(f"{place_of(law)} gives a rate or a product, but the study observes other columns. Remove it.")
    dataset, place, formulas = tracks.dataset, place_of(law), formulas_for(law, tracks.dataset)
    _check_design(dataset, [name for name in names_in(*formulas.fitted) if name in dataset.columns], place)
    if choices.errors == "plate" and not dataset.has_curves:
        raise InputError(f"--errors plate applies to progress curves, but {dataset.source} holds rates. Leave it out.")
    if formulas.states and choices.p0 == "first":
        raise InputError(f"{place} must be followed from time zero, so it can't take --p0 first. Leave that out.")
    errors, noise = independent_errors(choices.errors, dataset)
    model = sized_model(law, formulas, tracks, errors, choices.enzyme, list(choices.priors))
    bare_law = substitute(model.signals[formulas.result], {each.name: each.initial for each in model.states})
    model = with_enzyme(model, dataset, choices.enzyme)
    if choices.errors == "plate":
        model = on_a_plate(model, tracks, choices.p0, choices.offset)
    else:
        if dataset.has_curves and formulas.result == "rate":
            model = integrated(model, tracks, choices.p0)
        if dataset.has_curves and choices.offset == "fitted":
            model = with_offset(model, dataset, choices.p0)
        model = replace(model, parameters=(*model.parameters, *noise))
    model = finished(with_starting_product(model), bare_law, dataset, choices, law.parameters, place)
    return with_potency(model, dataset, choices.assay)


def finished(
    model: Model, law: Expression, dataset: Dataset, choices: Choices, declared: Collection[str], place: str
) -> Model:
    """With the user's priors, the errors that wells share, and what follows from the constants of this `law`."""
    model = with_calibration(model, choices.calibration)
    _check_names(model, place)
    model = with_given_priors(model, dataset, choices, declared)
    model = model if model.is_scheme else with_amplitude(model, law, dataset)
    # Each repeat has its own dilution series, whose errors are then part of how the repeats differ.
    if levels := repeat_levels(dataset, law):
        model = with_repeats(model, law, levels)
    elif choices.errors == "combined" and not dataset.has_curves:
        model = with_dilution(model, dataset)
    _check_names(model, place)
    model = with_given_priors(model, dataset, choices, declared)
    return with_derived(model, turnover_for(model, dataset, choices.enzyme), scales.rate_unit(dataset))


def _check_names(model: Model, place: str) -> None:
    names = [each.name for group in (model.parameters, model.derived, model.effects) for each in group]
    for name in {name for name in names if names.count(name) > 1 or name in _AXES}:
        raise InputError(f"{place} uses {quote(name)}, which halfmax needs for itself. Rename it.")


def _check_design(dataset: Dataset, columns: list[str], place: str) -> None:
    if not columns and not dataset.has_curves:
        raise InputError(f"{place} uses no column of {dataset.source}. Its columns are: {listing(dataset.names)}.")
    if dataset.has_curves and not dataset.varies("time"):
        raise InputError(f"{dataset.source} has readings at one time only. A progress curve needs several.")
    values = [dataset.numbers(name)[dataset.fitted] for name in columns]
    if "substrate" in columns:
        present = values[columns.index("substrate")] > 0
        if not present.any():
            raise InputError(f"The substrate is 0 in every row of {dataset.source}. Fill in its concentrations.")
        values = [column[present] for column in values]
    if not dataset.has_curves and not any(np.ptp(column) for column in values):
        conditions = ", ".join(f"{dataset.header(name)} {v[0]:g}" for name, v in zip(columns, values, strict=True))
        raise InputError(
            f"All rates in {dataset.source} are at a single concentration, {conditions}, which can't fix the "
            "constants of a rate law. Measure at several concentrations, best both below and above km."
        )
