"""From a scheme and a table to a `Model`."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from halfmax.data.dataset import Dataset
from halfmax.data.headers import find_column
from halfmax.data.tracks import Tracks
from halfmax.data.units import Unit
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.models import scales
from halfmax.models.building import finished
from halfmax.models.choices import Choices, given_prior
from halfmax.models.curves import with_offset
from halfmax.models.enzyme import with_enzyme
from halfmax.models.expressions import Call, Expression, Name, Number, names_in, terms_of, total
from halfmax.models.model import Derived, ErrorModel, Model, Parameter, State
from halfmax.models.noise import independent_errors, noise_term, shared_effect
from halfmax.models.plate import MAX_INPUTS, scheme_on_a_plate
from halfmax.models.priors import Prior, parse_prior
from halfmax.models.schemes.magnitudes import GROWTH, magnitudes
from halfmax.models.schemes.measures import Measured, measured
from halfmax.models.schemes.protocol import durations, protocol_of, with_delay
from halfmax.models.schemes.resolving import CLOCK, READ, Dynamics, resolved
from halfmax.models.schemes.scheme import Scheme

# The median sd of the log of a parameter between individuals, and the width of its prior.
_SPREAD, _SPREAD_WIDTH = 0.3, 0.8


def build_scheme(scheme: Scheme, tracks: Tracks, choices: Choices) -> Model:
    table = tracks.dataset
    found = measured(resolved(scheme, table), scheme.quantities, table, choices.enzyme)
    dynamics = found.dynamics
    protocol = protocol_of(dynamics.steps, tracks, found.constants, scheme.place)
    if not table.has_curves and not any(
        table.varies(name) for name in names_in(*dynamics.acting) if name in table.columns
    ):
        raise InputError(
            f"{scheme.place} uses no column that varies in {table.source}. There are: {listing(table.names)}."
        )
    time = table.numbers("time") if table.has_curves else np.zeros(1)
    if time.min() > max(1000, 10 * np.ptp(time)) and len(protocol.jumps) == protocol.before_clock:
        raise InputError(
            f"{scheme.place} starts at time zero, but the readings of {table.source} only at {time.min():g}. Say "
            f"when it starts, as in --time-zero {time.min():g}."
        )
    errors, noise = independent_errors(choices.errors, table)
    model = replace(
        _bare_model(scheme, found, tracks, errors, choices), start=protocol.start, jumps=protocol.jumps, is_scheme=True
    )
    model = with_enzyme(_with_spreads(model, scheme, choices), table, choices.enzyme)
    offset = None if "offset" in model.settable else choices.offset
    if choices.errors == "plate":
        inputs = _checked_inputs(scheme, table)
        model, delay = scheme_on_a_plate(model, tracks, inputs, choices.p0, offset)
        model = with_delay(model, protocol.before_clock, delay, 1e-3 * model.errors.run) if delay else model
    else:
        if table.has_curves and offset == "fitted":
            if len(model.signals) > 1:
                raise InputError(
                    f"{scheme.place} has several signals. Put an offset in each 'observe' line, not --offset."
                )
            model = with_offset(model, table, None)
        model = replace(model, parameters=(*model.parameters, *noise))
    return finished(model, total(dynamics.acting), table, choices, scheme.rate_constants, scheme.place)


def inputs_by_well(scheme: Scheme, table: Dataset) -> list[str]:
    """What differs from well to well on a plate. Unless the text says, that is an assay's enzyme and substrate."""
    dynamics = resolved(scheme, table)
    used = [name for name in names_in(*dynamics.acting) if not name.startswith("_") and name != "time"]
    inputs = [name if name in used else find_column(name, used) or name for name in scheme.by_well]
    for name, place in zip(inputs, scheme.by_well.values(), strict=True):
        if name not in used:
            raise InputError(
                f"{place} names {quote(name)}, which is no column or parameter of the model.{suggestion(name, used)} "
                f"There are: {listing(used)}."
            )
    if inputs or table.response != "product" or scheme.per_curve or scheme.spread:
        return inputs
    return [*[name for name in ("enzyme", "vmax") if name in used][:1], *({"substrate"} & set(used))]


def _checked_inputs(scheme: Scheme, table: Dataset) -> list[str]:
    inputs = inputs_by_well(scheme, table)
    if not table.has_curves or len(scheme.observed) > 1 or scheme.per_curve or scheme.spread:
        raise InputError(
            f"{scheme.place} can't take plate errors, which are for curves of one signal with no parameter per curve. "
            "Use --errors constant, or 'varies by well:' for what differs."
        )
    if not 0 < len(inputs) <= MAX_INPUTS:
        raise InputError(
            f"{scheme.place} must say which 1 or {MAX_INPUTS} inputs differ by well to take plate errors. Add a "
            "line like 'varies by well: enzyme, substrate', or use --errors constant."
        )
    return inputs


def _bare_model(scheme: Scheme, found: Measured, tracks: Tracks, errors: ErrorModel, choices: Choices) -> Model:
    dynamics, table = found.dynamics, tracks.dataset
    sizes, baselines = magnitudes(dynamics, _known_sizes(found, tracks, choices)), dict(_baselines(dynamics))
    parameters = []
    for name in dynamics.parameters(table):
        size = math.exp(sizes[baselines.get(name, name)].centre) if name in sizes else 1.0
        if name in baselines:
            prior = Prior.of("Normal", mu=0, sigma=size)
        elif name in found.exponents or name not in sizes:
            prior = scales.exponent_prior()
        else:
            prior = scales.default_prior({name: 1}, sizes)
        per = "curve" if name in scheme.per_curve else None
        parameters.append(Parameter(name, prior, found.units[name], per, "well" if per else "constant", size=size))
    derived = []
    for name, formula in dynamics.derived.items():
        per = "curve" if set(names_in(formula.value)) & set(scheme.per_curve) else None
        derived.append(Derived(name, formula.value, found.units[name], role="well" if per else "constant", per=per))
    return Model(
        scheme.name,
        {name: each.value for name, each in dynamics.signals.items()},
        tuple(parameters),
        errors,
        tuple(State(name, start.value, _change(name, dynamics)) for name, start in dynamics.initial.items()),
        constants=found.constants,
        derived=tuple(derived),
        equation="; ".join(dynamics.lines),
    )


def _change(state: str, dynamics: Dynamics) -> Expression:
    if state in dynamics.changes:
        return dynamics.changes[state].value
    counts = [(each.products.get(state, 0) - each.reactants.get(state, 0), each.rate) for each in dynamics.reactions]
    return total([rate.value if count == 1 else Number(count) * rate.value for count, rate in counts if count])


def _known_sizes(found: Measured, tracks: Tracks, choices: Choices) -> dict[str, scales.Scale]:
    table, dynamics = tracks.dataset, found.dynamics
    sizes = {name: scales.column_scale(tracks, name) for name in names_in(*dynamics.acting) if name in table.columns}
    if "enzyme" in sizes:
        sizes["enzyme"] = sizes["enzyme"].times(choices.enzyme.in_moles(table.unit("enzyme"))[1])
    sizes |= {name: scales.Scale(math.log(abs(value) or 1)) for name, value in found.constants.items()}
    times = [durations(dynamics.steps, tracks, found.constants)]
    times += [table.numbers("time")[table.fitted]] if table.has_curves else []
    readings = np.abs(table.readings[table.fitted])
    growth = scales.scale_of(readings).reach + math.log(10)
    sizes[GROWTH] = scales.Scale(growth, growth)
    sizes[CLOCK] = scales.scale_of(np.concatenate(times))
    for name in dynamics.signals:
        sizes[READ + name] = scales.Scale(math.log(scales.signal_size(table.take(table.of_signal(name))) or 1))
    names = dynamics.parameters(table)
    for name in names:
        if (spec := given_prior(name, choices.priors, names)) is not None:
            prior = parse_prior(name, spec, found.units[name])
            if not prior.columns and (size := float(np.abs(prior.resolve().quantile([0.4, 0.6])).mean())) > 0:
                sizes[name] = scales.Scale(math.log(size))
    return sizes


def _baselines(dynamics: Dynamics) -> Iterator[tuple[str, str]]:
    """The parameters that are only added to a signal, each with that signal's readings. They may be below zero."""
    for signal, formula in dynamics.signals.items():
        terms, others = terms_of(formula.value), [each for each in dynamics.acting if each != formula.value]
        for term in (term for term in terms if isinstance(term, Name) and len(terms) > 1):
            if term.name not in names_in(*others, *(each for each in terms if each != term)):
                yield term.name, READ + signal


def _with_spreads(model: Model, scheme: Scheme, choices: Choices) -> Model:
    """Each curve has a factor on a positive parameter, and a shift of any other in units of its size."""
    parameters, derived, changes = [], [], {}
    for each in (each for each in model.parameters if each.name in scheme.spread):
        spread = noise_term(f"{each.name}_spread", _SPREAD, _SPREAD_WIDTH, Unit())
        parameters += [spread, shared_effect(f"{each.name}_effect", spread.name, "curve")]
        effect = Name(spread.name) * Name(parameters[-1].name)
        spec = given_prior(each.name, choices.priors, model.settable)
        prior = each.prior if spec is None else parse_prior(each.name, spec, each.unit)
        if each.name not in scheme.rate_constants and not prior.columns and prior.resolve().lower < 0:
            changes[each.name] = Name(each.name) + effect * Number(each.size)
        else:
            changes[each.name] = Name(each.name) * Call("exp", (effect,))
        derived.append(Derived(f"curve_{each.name}", changes[each.name], each.unit, role="well", per="curve"))
    return replace(
        model.substituted(changes), parameters=(*model.parameters, *parameters), derived=(*model.derived, *derived)
    )
