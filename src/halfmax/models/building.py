"""From a law and a table to a `Model`: columns found, units worked out and priors resolved to numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from halfmax.data.dataset import Dataset
from halfmax.data.enzyme import Enzyme
from halfmax.data.headers import ALIASES, find_column
from halfmax.data.tracks import Tracks
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.models import scales
from halfmax.models.amplitude import with_amplitude
from halfmax.models.curves import Offset, StartingProduct, integrated, with_offset
from halfmax.models.derived import with_derived
from halfmax.models.dilution import with_dilution
from halfmax.models.dimensions import analyse, unit_of
from halfmax.models.enzyme import turnover_for, with_enzyme
from halfmax.models.expressions import Call, Expression, Name, Number, names_in, substitute
from halfmax.models.formulas import parse_equation
from halfmax.models.laws import Law
from halfmax.models.model import Derived, Model, Parameter
from halfmax.models.noise import independent_errors
from halfmax.models.plate import on_a_plate
from halfmax.models.priors import parse_prior
from halfmax.models.repeats import repeat_levels, with_repeats

MAX_PARAMETERS = 30
_ROLES = ("substrate", "inhibitor", "enzyme", "product", "time")
# The axes of a trace.
_AXES = ("chain", "draw", "row", "curve")
_RELATIVE = "_relative"


@dataclass(frozen=True)
class Choices:
    """What the user decides beside the law. `default_priors` are the defaults as an earlier run resolved them."""

    errors: str
    p0: StartingProduct | None = None
    offset: Offset | None = None
    priors: Mapping[str, str | float] = field(default_factory=dict)
    default_priors: Mapping[str, str] = field(default_factory=dict)
    enzyme: Enzyme = field(default_factory=Enzyme)


def build_model(law: Law, tracks: Tracks, choices: Choices) -> Model:
    dataset = tracks.dataset
    place = f"The {law.name} model" if law.built_in else f"The formula {quote(law.equation)}"
    result, formula = _in_column_names(law, dataset, place)
    columns = [name for name in names_in(formula) if name in dataset.columns]
    _check_design(dataset, columns, place)
    if choices.errors == "plate" and not dataset.has_curves:
        raise InputError(f"--errors plate applies to progress curves, but {dataset.source} holds rates. Leave it out.")
    errors, noise = independent_errors(choices.errors, dataset)
    model = Model(law.name, {result: formula}, (), errors, equation=law.equation)
    model = _with_parameters(model, tracks, choices, place)
    bare_law = model.signals[result]
    model = with_enzyme(model, dataset, choices.enzyme)
    if choices.errors == "plate":
        model = on_a_plate(model, tracks, choices.p0, choices.offset)
    else:
        if dataset.has_curves and result == "rate":
            model = integrated(model, tracks, choices.p0)
        if dataset.has_curves and choices.offset == "fitted":
            model = with_offset(model, dataset, choices.p0)
        model = replace(model, parameters=(*model.parameters, *noise))
    _check_names(model, place)
    model = with_amplitude(_with_given_priors(model, law, dataset, choices), bare_law, dataset)
    # Each repeat has its own dilution series, whose errors are then part of how the repeats differ.
    if levels := repeat_levels(dataset, bare_law):
        model = with_repeats(model, bare_law, levels)
    elif choices.errors == "combined" and not dataset.has_curves:
        model = with_dilution(model, dataset)
    _check_names(model, place)
    model = _with_given_priors(model, law, dataset, choices)
    return with_derived(model, turnover_for(model, dataset, choices.enzyme), scales.rate_unit(dataset))


def _check_names(model: Model, place: str) -> None:
    names = [each.name for each in model.parameters] + [effect.name for effect in model.effects]
    for name in {name for name in names if names.count(name) > 1 or name in _AXES}:
        raise InputError(f"{place} uses {quote(name)}, which halfmax needs for itself. Rename it.")


def _in_column_names(law: Law, dataset: Dataset, place: str) -> tuple[str, Expression]:
    left, formula = parse_equation(law.equation)
    result = find_column(left, ["rate", dataset.response])
    if result is None:
        starts = "'rate =' or 'product ='" if dataset.has_curves else "'rate ='"
        raise InputError(f"{place} gives {quote(left)}, but for {dataset.source} it must start with {starts}.")
    renamed: dict[str, Expression] = {}
    for name in names_in(formula):
        column = None if name in law.parameters else _column_meant(name, dataset)
        if column == result or name.lower() == "rate":
            raise InputError(f"{place} has {quote(name)} on both sides. Keep it on the left alone.")
        if column:
            renamed[name] = Name(column)
        elif name not in law.parameters and (law.built_in or name.lower() in _ROLES):
            raise InputError(
                f"{place} needs the column {name.lower()!r}, but {dataset.source} has only {listing(dataset.names)}. "
                f"Add one or rename a header, as in '{name.lower()} ({'min' if name.lower() == 'time' else 'uM'})'."
                + (" Or give --enzyme." if name.lower() == "enzyme" else "")
            )
        elif not law.built_in and len(name) > 5 and (slip := suggestion(name, dataset.names, closeness=0.85)):
            raise InputError(f"{place} uses {quote(name)}, which is no column.{slip} If not, choose another name.")
    return result, substitute(formula, renamed)


def _column_meant(name: str, dataset: Dataset) -> str | None:
    column = find_column(name, dataset.names)
    # In 'rate = V*S/(K + S)', V is a parameter even though v may head the rates.
    is_alias_of_reading = name.lower() in ALIASES[dataset.response] and name != "P"
    return None if is_alias_of_reading else column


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


def _with_parameters(model: Model, tracks: Tracks, choices: Choices, place: str) -> Model:
    """Give each unknown name of the formula its unit and default prior, by dimensional analysis."""
    dataset = tracks.dataset
    [(result, formula)] = model.signals.items()
    units = {name: dataset.unit(name) for name in names_in(formula) if name in dataset.columns}
    if "enzyme" in units:
        units["enzyme"], to_moles = choices.enzyme.in_moles(units["enzyme"])
    units[result] = scales.rate_unit(dataset) if result == "rate" else dataset.unit(result)
    if (count := len(set(names_in(formula)) - set(units))) > MAX_PARAMETERS:
        raise InputError(f"{place} has {count} parameters; the limit is {MAX_PARAMETERS}. Simplify it.")
    analysis = analyse(formula, result, units, place)
    sizes = {name: scales.column_scale(tracks, name) for name in units}
    if "enzyme" in sizes:
        sizes["enzyme"] = replace(sizes["enzyme"], centre=sizes["enzyme"].centre + math.log(to_moles))
    parameters, derived, constants = [], [], dict(analysis.factors)
    stand_ins: dict[str, Expression] = {}
    for name, dimension in analysis.dimensions.items():
        natural = None if dimension.varying else unit_of(dimension.powers, units)
        unit, factor = natural.simplified() if natural else (None, 1.0)
        prior = (
            scales.exponent_prior()
            if name in analysis.exponents
            else scales.default_prior(dimension.powers, sizes, factor)
        )
        size = math.exp(prior.resolve().location)
        parameter = Parameter(name, prior, unit, guess=Number(size), size=size)
        if factor != 1:
            constants[f"_unit_of_{name}"] = 1 / factor
            stand_ins[name] = Name(name) * Name(f"_unit_of_{name}")
        if dimension.varying and name.lower() not in map(str.lower, choices.priors):
            # Its unit holds a fitted exponent, so only its ratio to the design's scale has a prior free of units.
            whole: Expression = Name(name + _RELATIVE)
            for index, (exponent, powers) in enumerate(dimension.varying.items()):
                constants[f"_log_scale_{index}_{name}"] = scales.log_size(powers, sizes)
                whole = whole * Call("exp", (exponent * Name(f"_log_scale_{index}_{name}"),))
            if not set(names_in(whole)) & set(units):
                stand_ins[name] = whole
                derived.append(Derived(name, whole))
                parameter = replace(parameter, name=name + _RELATIVE, role="internal")
        parameters.append(parameter)
    signals = {result: substitute(analysis.formula, stand_ins)}
    return replace(model, signals=signals, parameters=tuple(parameters), constants=constants, derived=tuple(derived))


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
        positive = parameter.name in sizes or parameter.name in law.parameters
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
