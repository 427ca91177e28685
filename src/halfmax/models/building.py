"""From a law and a table to a `Model`: columns found, units worked out and priors resolved to numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from halfmax.data.dataset import Dataset
from halfmax.data.enzyme import Enzyme
from halfmax.data.tracks import Tracks
from halfmax.errors import InputError, listing, quote
from halfmax.models import scales
from halfmax.models.amplitude import with_amplitude
from halfmax.models.curves import Offset, StartingProduct, integrated, with_offset, with_starting_product
from halfmax.models.derived import with_derived
from halfmax.models.dilution import with_dilution
from halfmax.models.doses import Assay, with_potency
from halfmax.models.enzyme import turnover_for, with_enzyme
from halfmax.models.expressions import Name, Number, names_in, substitute
from halfmax.models.laws import Law
from halfmax.models.model import Derived, Model
from halfmax.models.naming import formulas_for, place_of
from halfmax.models.noise import independent_errors
from halfmax.models.plate import on_a_plate
from halfmax.models.priors import parse_prior
from halfmax.models.repeats import repeat_levels, with_repeats
from halfmax.models.sizing import sized_model

# The axes of a trace.
_AXES = ("chain", "draw", "row", "curve")


@dataclass(frozen=True)
class Choices:
    """What the user decides beside the law. `default_priors` are the defaults as an earlier run resolved them."""

    errors: str
    p0: StartingProduct | None = None
    offset: Offset | None = None
    priors: Mapping[str, str | float] = field(default_factory=dict)
    default_priors: Mapping[str, str] = field(default_factory=dict)
    enzyme: Enzyme = field(default_factory=Enzyme)
    assay: Assay = field(default_factory=Assay)


def build_model(law: Law, tracks: Tracks, choices: Choices) -> Model:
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
    model = with_starting_product(model)
    _check_names(model, place)
    model = with_amplitude(_with_given_priors(model, law, dataset, choices), bare_law, dataset)
    # Each repeat has its own dilution series, whose errors are then part of how the repeats differ.
    if levels := repeat_levels(dataset, bare_law):
        model = with_repeats(model, bare_law, levels)
    elif choices.errors == "combined" and not dataset.has_curves:
        model = with_dilution(model, dataset)
    _check_names(model, place)
    model = _with_given_priors(model, law, dataset, choices)
    model = with_derived(model, turnover_for(model, dataset, choices.enzyme), scales.rate_unit(dataset))
    return with_potency(model, dataset, choices.assay)


def _check_names(model: Model, place: str) -> None:
    names = [each.name for each in model.parameters] + [effect.name for effect in model.effects]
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


def given_prior(name: str, priors: Mapping[str, str | float], model: Model) -> str | float | None:
    """The user's prior on a parameter, named in any case, unless the model has both K and k."""
    loosely_named = {key.lower(): spec for key, spec in priors.items() if key not in model.settable}
    return priors.get(name, loosely_named.get(name.lower()))


def _with_given_priors(model: Model, law: Law, dataset: Dataset, choices: Choices) -> Model:
    """Replace the defaults that the user has a prior for. A fixed value turns the parameter into a constant."""
    fitted, constants = [], dict(model.constants)
    fixed: list[Derived] = []
    sizes = {*model.errors.terms, *(each.spread for each in model.parameters)}
    for parameter in model.parameters:
        if any(each.name == parameter.spread and each.formula == Number(0.0) for each in fixed):
            constants[parameter.name] = 0.0
            continue
        spec = given_prior(parameter.name, choices.priors, model)
        spec = choices.default_priors.get(parameter.name) if spec is None else spec
        if spec is None:
            fitted.append(parameter)
            continue
        positive = parameter.name in sizes or (
            parameter.name in law.parameters and parameter.prior.resolve().lower >= 0
        )
        if spec in (0, "0") and parameter.name in sizes - {"drift_time"}:
            # An error term is switched off. The kernels divide by some, so a thousandth of its default stays.
            constants[parameter.name] = 1e-3 * parameter.prior.resolve().quantile(0.5).item()
            fixed.append(Derived(parameter.name, Number(0.0), parameter.unit, role=parameter.role))
            continue
        prior = parse_prior(parameter.name, spec, parameter.unit, positive=positive)
        for column in prior.columns:
            if parameter.per is None or column not in dataset.names:
                allowed = f"a column ({listing(dataset.names)})" if parameter.per else "a number"
                raise InputError(f"The prior on {parameter.name} holds {quote(column)}, which is not {allowed}.")
        if prior.fixed_value is None:
            fitted.append(replace(parameter, prior=prior))
        else:
            constants[parameter.name] = prior.fixed_value
            fixed.append(Derived(parameter.name, Name(parameter.name), parameter.unit, role=parameter.role))
    if not fitted:
        raise InputError(f"Every parameter of {quote(model.name)} is fixed, so there is nothing to fit. Free one.")
    return replace(model, parameters=tuple(fitted), constants=constants, derived=(*fixed, *model.derived))
