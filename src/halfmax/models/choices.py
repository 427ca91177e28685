"""What the user decides beside the law, and a model with the user's priors in place of its defaults."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from halfmax.data.bench.options import Calibration
from halfmax.data.dataset import Dataset
from halfmax.data.enzyme import Enzyme
from halfmax.data.tracks import Tracks
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.models.curves import Offset, StartingProduct
from halfmax.models.doses import Assay
from halfmax.models.expressions import Name, Number
from halfmax.models.model import Derived, Model, Parameter
from halfmax.models.priors import Prior, parse_prior


@dataclass(frozen=True)
class Choices:
    """`default_priors` are the defaults as an earlier run resolved them."""

    errors: str
    p0: StartingProduct | None = None
    offset: Offset | None = None
    priors: Mapping[str, str | float] = field(default_factory=dict)
    default_priors: Mapping[str, str] = field(default_factory=dict)
    enzyme: Enzyme = field(default_factory=Enzyme)
    assay: Assay = field(default_factory=Assay)
    calibration: Calibration = field(default_factory=Calibration)


def given_prior(name: str, priors: Mapping[str, str | float], names: Collection[str]) -> str | float | None:
    """The user's prior on a parameter, named in any case, unless the model's `names` hold both K and k."""
    loosely_named = {key.lower(): spec for key, spec in priors.items() if key not in names}
    return priors.get(name, loosely_named.get(name.lower()))


def with_given_priors(model: Model, dataset: Dataset, choices: Choices, declared: Collection[str]) -> Model:
    """A fixed value turns a parameter into a constant. Those that are `declared` positive stay so."""
    fitted, constants, names = [], dict(model.constants), model.settable
    fixed: list[Derived] = []
    sizes = {*model.errors.terms, *(each.spread for each in model.parameters)}
    for parameter in model.parameters:
        if any(each.name == parameter.spread and each.formula == Number(0.0) for each in fixed):
            constants[parameter.name] = 0.0
            continue
        if (spec := given_prior(parameter.name, choices.priors, names)) is not None:
            parameter = replace(parameter, level_priors={})
        elif (spec := choices.default_priors.get(parameter.name)) is None:
            fitted.append(parameter)
            continue
        positive = parameter.name in sizes or (parameter.name in declared and parameter.prior.resolve().lower >= 0)
        if spec in (0, "0") and parameter.name in sizes - {"drift_time", "phi"}:
            # An error term is switched off. The kernels divide by some, so a thousandth of its default stays.
            constants[parameter.name] = 1e-3 * parameter.prior.resolve().quantile(0.5).item()
            fixed.append(Derived(parameter.name, Number(0.0), parameter.unit, role=parameter.role))
            continue
        prior = _parsed(parameter, parameter.name, spec, dataset, positive=positive)
        has_own = any(key.lower().startswith(f"{parameter.name.lower()}[") for key in choices.priors)
        if prior.fixed_value is None or has_own:
            fitted.append(replace(parameter, prior=prior))
        else:
            constants[parameter.name] = prior.fixed_value
            fixed.append(Derived(parameter.name, Name(parameter.name), parameter.unit, role=parameter.role))
    if not fitted:
        raise InputError(f"Every parameter of {quote(model.name)} is fixed, so there is nothing to fit. Free one.")
    levelled = {each.per for each in fitted}
    derived = [each if each.per in levelled else replace(each, per=None) for each in model.derived]
    return replace(model, parameters=tuple(fitted), constants=constants, derived=(*fixed, *derived))


def with_level_priors(model: Model, tracks: Tracks, choices: Choices) -> Model:
    """Priors on the value in one curve, group or signal, as in `S0[A1]`."""
    parameters, names = [], model.settable
    for parameter in model.parameters:
        own = dict(parameter.level_priors)
        stored = {key: spec for key, spec in choices.default_priors.items() if key.partition("[")[2][:-1] in own}
        for key, spec in {**stored, **choices.priors}.items():
            name, bracket, level = key.removesuffix("]").partition("[")
            if bracket and given_prior(parameter.name, {name: spec}, names) is not None:
                _check_level(key, name, level, parameter.per, tracks)
                positive = not parameter.prior.columns and parameter.prior.resolve().lower >= 0
                own[level] = _parsed(parameter, key, spec, tracks.dataset, positive=positive)
        parameters.append(replace(parameter, level_priors=own))
    return replace(model, parameters=tuple(parameters))


def _check_level(key: str, name: str, level: str, per: str | None, tracks: Tracks) -> None:
    if not per:
        raise InputError(f"There is a prior on {quote(key)}, but {name} has one value. Give it for {name} alone.")
    if level not in (levels := list(dict.fromkeys(tracks.labels(per)))):
        raise InputError(
            f"There is a prior on {quote(key)}, but {name} has no {per} {quote(level)}.{suggestion(level, levels)} "
            f"There are: {listing(levels)}."
        )


def _parsed(parameter: Parameter, label: str, spec: str | float, dataset: Dataset, *, positive: bool) -> Prior:
    prior = parse_prior(label, spec, parameter.unit, positive=positive)
    for column in prior.columns:
        if parameter.per is None or column not in dataset.names:
            allowed = f"a column ({listing(dataset.names)})" if parameter.per else "a number"
            raise InputError(f"The prior on {label} holds {quote(column)}, which is not {allowed}.")
    return prior
