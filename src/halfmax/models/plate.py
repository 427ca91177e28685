"""The `plate` error model: what differs from well to well, and how a well's signal drifts."""

import math
from dataclasses import replace

import numpy as np

from halfmax.data.tracks import Tracks
from halfmax.data.units import Unit
from halfmax.models.curves import Offset, StartingProduct, integrated
from halfmax.models.expressions import Call, Name, Number, names_in, substitute
from halfmax.models.model import Effect, ErrorModel, Model, Parameter, State
from halfmax.models.noise import noise_term
from halfmax.models.priors import Prior
from halfmax.models.scales import column_scale, signal_size, signal_span

READING_TERMS = ("sigma", "cv", "drift", "drift_cv", "drift_time")
_ENZYME, _SUBSTRATE, _GAIN = Name("well_enzyme"), Name("well_substrate"), Name("well_gain")


def on_a_plate(model: Model, tracks: Tracks, p0: StartingProduct | None, offset: Offset | None) -> Model:
    """A model of a rate or of the product, as curves in wells that each differ a little from their label."""
    dataset = tracks.dataset
    span, size, signal_unit = signal_span(dataset), signal_size(dataset), dataset.unit("product")
    run = float(np.ptp(dataset.numbers("time")[dataset.fitted]))
    constants = {"_run": run, "_offset_spread": size}
    parameters = [
        noise_term("sigma", 0.003 * span, 1.5, signal_unit),
        noise_term("cv", 0.003, 1.2, Unit()),
        noise_term("drift", 0.002 * span, 1.5, signal_unit),
        noise_term("drift_cv", 0.003, 1.2, Unit()),
        noise_term("drift_time", 0.3 * run, 1.0, dataset.unit("time")),
    ]
    effects = []

    def vary(name: Name, spread: str, median: float, width: float, unit: Unit | None, *, factor: bool) -> None:
        parameters.append(noise_term(spread, median, width, unit))
        effects.append(Effect(name.name, spread, factor, None if factor else unit))

    is_rate = "rate" in model.signals
    if is_rate:
        model = integrated(model, tracks, "zero" if p0 == "fitted" else p0)
        vary(_ENZYME, "enzyme_spread", 0.03, 0.8, Unit(), factor=True)
        model = model.with_rate_times(_ENZYME)
    if is_rate and p0 == "fitted":
        reaction_time = min(run, span / math.exp(column_scale(tracks, "rate").centre))
        prior = Prior.of("Normal", mu=0, sigma=0.25 * reaction_time)
        parameters.append(
            Parameter(
                "dead_time", prior, dataset.unit("time"), role="noise", guess=Number(0.0), size=0.25 * reaction_time
            )
        )
        vary(Name("well_dead_time"), "dead_time_spread", 0.01 * reaction_time, 1.0, dataset.unit("time"), factor=False)
        model, constants["_trace"] = _with_head_start(model), 1e-12 * span
    if "substrate" in names_in(*model.signals.values()):
        vary(_SUBSTRATE, "substrate_spread", 0.03, 0.8, Unit(), factor=True)
        model = model.substituted({"substrate": Name("substrate") * _SUBSTRATE})
    # Where no enzyme amount can be told from the formula, the gain stands for it too.
    vary(_GAIN, "gain_spread", 0.01 if is_rate else 0.03, 0.8, Unit(), factor=True)
    vary(Name("well_trend"), "trend_spread", 0.002 * span, 1.5, signal_unit, factor=False)
    signal = _GAIN * model.signals["product"] + Name("well_trend") * Name("time") / Name("_run")
    if offset == "fitted":
        # Baselines often follow the substrate, so they share no spread: each is as free as under `constant`.
        effects.append(Effect("offset", "_offset_spread", False, signal_unit))
        signal += Name("offset")
    return replace(
        model,
        signals={"product": signal},
        parameters=(*model.parameters, *parameters),
        constants={**model.constants, **constants},
        effects=tuple(effects),
        errors=ErrorModel("plate", (*READING_TERMS, *(effect.spread for effect in effects)), span, run),
    )


def _with_head_start(model: Model) -> Model:
    """The product made before the clock starts. It is exact far below km, and elsewhere to first order."""
    state, *others = model.states
    made = substitute(state.change, {each.name: each.initial for each in model.states}) * (
        Name("dead_time") + Name("well_dead_time")
    )
    if "substrate" in names_in(state.change):
        total = Name("substrate") * Name("_product_per_substrate") + Name("_trace")
        # A lag, which is a negative dead time, stays linear: run backwards, the exponential would explode.
        spent = Call("expm1", (Call("negative", (Call("max", (made, Number(0.0))) / total,)),))
        made = Call("min", (made, Number(0.0))) - total * spent
    return replace(model, states=(replace(state, initial=made), *map(_aged, others)))


def _aged(state: State) -> State:
    """A share of the enzyme after the dead time. Its change is linear in itself, so that is an exponential."""
    if state.initial != Number(1.0):
        return state
    waited = Call("max", (Name("dead_time") + Name("well_dead_time"), Number(0.0)))
    at_one, at_zero = (
        substitute(state.change, {state.name: Number(each), "product": Number(0.0)}) for each in (1.0, 0.0)
    )
    decay = (at_zero - at_one) * waited + Number(1e-8)
    return replace(state, initial=Number(1.0) - at_one * waited * Call("expm1", (Call("negative", (decay,)),)) / decay)


def with_explicit_effects(model: Model) -> Model:
    """The same model with each well's effects as parameters, for predicting single wells."""
    own = (
        Parameter(
            effect.name,
            Prior.of("Normal", sigma=model.constants.get(effect.spread, 1) or 1),
            effect.unit,
            "curve",
            "well",
            Number(float(effect.is_factor)),
        )
        for effect in model.effects
    )
    return replace(model, parameters=(*model.parameters, *own), amplitude=None)
