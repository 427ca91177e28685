"""Each unknown name of a law with its unit and default prior, by dimensional analysis."""

from dataclasses import replace

from halfmax.data.dataset import Dataset
from halfmax.data.enzyme import Enzyme
from halfmax.data.tracks import Tracks
from halfmax.data.units import Unit
from halfmax.errors import InputError
from halfmax.models import scales
from halfmax.models.dimensions import Analysis, Powers, analyse, simplified_unit
from halfmax.models.expressions import Call, Expression, Name, Number, names_in, substitute
from halfmax.models.laws import Law
from halfmax.models.model import Derived, ErrorModel, Model, Negligible, Parameter
from halfmax.models.naming import Formulas, place_of

MAX_PARAMETERS = 30
RELATIVE = "_relative"


def sized_model(
    law: Law, formulas: Formulas, tracks: Tracks, errors: ErrorModel, enzyme: Enzyme, given: list[str]
) -> Model:
    """Before integration: its signals are the rate, and what a curve shows if that isn't the product.

    `given` names the parameters that the user has a prior for.
    """
    dataset = tracks.dataset
    units, sizes = _dimensions(formulas, tracks, enzyme)
    if (count := len(set(names_in(*formulas.fitted)) - set(units))) > MAX_PARAMETERS:
        raise InputError(f"{place_of(law)} has {count} parameters; the limit is {MAX_PARAMETERS}. Simplify it.")
    equations: list[tuple[Expression, Powers | None]] = [(formulas.main, {formulas.result: 1})]
    equations += [(each.change, {each.name: 1, "time": -1}) for each in formulas.states]
    equations += [(formulas.signal, None)] if formulas.signal else []
    equations += [(formula, None) for formula in formulas.derived.values()]
    equations += [(formula, {}) for formula in formulas.reductions]
    analysis = analyse(equations, units, [place_of(law)] * len(equations))
    parameters, derived, constants, stand_ins = _parameters(law, analysis, units, sizes, dataset, given)

    results = zip((substitute(each, stand_ins) for each in analysis.formulas), analysis.powers, strict=True)
    signals = {formulas.result: next(results)[0]}
    states = tuple(replace(each, change=next(results)[0]) for each in formulas.states)
    if formulas.signal:
        signals["product"] = next(results)[0]
    for name in formulas.derived:
        formula, powers = next(results)
        unit, factor = simplified_unit(powers, units)
        derived.append(Derived(name, formula * Number(factor), unit))
    largest = {name: Number(dataset.largest(name)) for name in units if name in dataset.columns}
    least = {name: Number(float(dataset.numbers(name)[dataset.fitted].min())) for name in largest}
    if "enzyme" in largest:
        largest["enzyme"] = Number(
            dataset.largest("enzyme") * (enzyme.sites or 1) * enzyme.in_moles(dataset.unit("enzyme"))[1]
        )
    reductions = tuple(
        Negligible(each.law, substitute(next(results)[0], least if each.at_least else largest), each.low, each.high)
        for each in law.reductions
    )
    return Model(
        law.name, signals, tuple(parameters), errors, states, constants=constants, derived=tuple(derived),
        equation="; ".join([formulas.equation, *law.lines[1:]]), law=law.name if law.built_in else "",
        reductions=reductions,
    )  # fmt: skip


def _dimensions(
    formulas: Formulas, tracks: Tracks, enzyme: Enzyme
) -> tuple[dict[str, Unit | None], dict[str, scales.Scale]]:
    """The unit and the size of each column, state and result."""
    dataset = tracks.dataset
    used = names_in(
        *formulas.fitted, *formulas.reductions, *([Name("time"), Name("product")] if formulas.states else [])
    )
    units = {name: dataset.unit(name) for name in used if name in dataset.columns}
    units[formulas.result] = scales.rate_unit(dataset) if formulas.result == "rate" else dataset.unit(formulas.result)
    sizes = {name: scales.column_scale(tracks, name) for name in units}
    if "enzyme" in units:
        units["enzyme"], to_moles = enzyme.in_moles(units["enzyme"])
        sizes["enzyme"] = sizes["enzyme"].times(to_moles)
    for state in formulas.states:
        is_product = state.initial != Number(1.0)
        units[state.name], sizes[state.name] = (
            (units["product"], sizes["product"]) if is_product else (Unit(), scales.Scale(0))
        )
    return units, sizes


def _parameters(
    law: Law,
    analysis: Analysis,
    units: dict[str, Unit | None],
    sizes: dict[str, scales.Scale],
    dataset: Dataset,
    given: list[str],
) -> tuple[list[Parameter], list[Derived], dict[str, float], dict[str, Expression]]:
    """With the values that follow from them, the constants that they need, and what stands for each in formulas."""
    parameters, derived, constants = [], [], dict(analysis.factors)
    stand_ins: dict[str, Expression] = {}
    for name in sorted(analysis.dimensions, key=[*law.parameters, *analysis.dimensions].index):
        dimension = analysis.dimensions[name]
        unit, factor = (None, 1.0) if dimension.varying else simplified_unit(dimension.powers, units)
        if name in law.defaults and (declared := law.defaults[name].prior(dataset, unit)):
            prior = declared
        elif name in analysis.exponents:
            prior = scales.exponent_prior()
        else:
            prior = scales.default_prior(dimension.powers, sizes, factor)
        resolved = prior.resolve()
        guess = float(resolved.quantile(0.5))
        parameter = Parameter(
            name, prior, unit, guess=Number(guess), size=resolved.scale if resolved.lower < 0 else guess
        )
        if factor != 1:
            constants[f"_unit_of_{name}"] = 1 / factor
            stand_ins[name] = Name(name) * Name(f"_unit_of_{name}")
        if dimension.varying and name.lower() not in map(str.lower, given):
            # Its unit holds a fitted exponent, so only its ratio to the design's scale has a prior free of units.
            whole: Expression = Name(name + RELATIVE)
            for index, (exponent, powers) in enumerate(dimension.varying.items()):
                constants[f"_log_scale_{index}_{name}"] = scales.log_size(powers, sizes)
                whole = whole * Call("exp", (exponent * Name(f"_log_scale_{index}_{name}"),))
            if not set(names_in(whole)) & set(units):
                stand_ins[name] = whole
                derived.append(Derived(name, whole))
                parameter = replace(parameter, name=name + RELATIVE, role="internal")
        parameters.append(parameter)
    return parameters, derived, constants, stand_ins
