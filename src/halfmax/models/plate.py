"""The `plate` error model: what differs from well to well, and how a well's signal drifts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from halfmax.data.tracks import Tracks
from halfmax.data.units import Unit
from halfmax.models.curves import Offset, StartingProduct, integrated
from halfmax.models.expressions import Call, Expression, Name, Number, names_in, substitute
from halfmax.models.model import Effect, ErrorModel, Model, Parameter, State
from halfmax.models.noise import noise_term
from halfmax.models.priors import Prior
from halfmax.models.scales import column_scale, signal_size, signal_span

READING_TERMS = ("sigma", "cv", "drift", "drift_cv", "drift_time")
# Of a scheme. With the dead time, the gain, the trend and the baseline, that makes all that the kernel takes.
MAX_INPUTS = 2


class _Wells:
    """The terms and effects of a plate, as they are gathered."""

    def __init__(self, tracks: Tracks) -> None:
        dataset = tracks.dataset
        self.span, self.unit, self.clock = signal_span(dataset), dataset.unit(dataset.response), dataset.unit("time")
        self.run, self._tracks = float(np.ptp(dataset.numbers("time")[dataset.fitted])), tracks
        self.constants = {"_run": self.run, "_offset_spread": signal_size(dataset)}
        self.parameters = [
            noise_term("sigma", 0.003 * self.span, 1.5, self.unit),
            noise_term("cv", 0.003, 1.2, Unit()),
            noise_term("drift", 0.002 * self.span, 1.5, self.unit),
            noise_term("drift_cv", 0.003, 1.2, Unit()),
            noise_term("drift_time", 0.3 * self.run, 1.0, self.clock),
        ]
        self.effects: list[Effect] = []

    @property
    def reaction_time(self) -> float:
        return min(self.run, self.span / math.exp(column_scale(self._tracks, "rate").centre))

    def factor(self, name: str, median: float = 0.03) -> Name:
        self.parameters.append(noise_term(f"{name}_spread", median, 0.8, Unit()))
        self.effects.append(Effect(f"well_{name}", f"{name}_spread", True))
        return Name(f"well_{name}")

    def shift(self, name: str, median: float, width: float, unit: Unit | None) -> Name:
        self.parameters.append(noise_term(f"{name}_spread", median, width, unit))
        self.effects.append(Effect(f"well_{name}", f"{name}_spread", False, unit))
        return Name(f"well_{name}")

    def read(self, model: Model, offset: Offset | None, *, enzyme_varies: bool) -> Model:
        """The model's one signal as a reader gives it. Where no enzyme amount can vary, the gain stands for it too."""
        [(name, signal)] = model.signals.items()
        signal = self.factor("gain", 0.01 if enzyme_varies else 0.03) * signal
        signal += self.shift("trend", 0.002 * self.span, 1.5, self.unit) * Name("time") / Name("_run")
        if offset == "fitted":
            # Baselines often follow the substrate, so they share no spread: each is as free as under `constant`.
            self.effects.append(Effect("offset", "_offset_spread", False, self.unit))
            signal += Name("offset")
        terms = (*READING_TERMS, *(effect.spread for effect in self.effects))
        return replace(
            model,
            signals={name: signal},
            parameters=(*model.parameters, *self.parameters),
            constants={**model.constants, **self.constants},
            effects=tuple(self.effects),
            errors=ErrorModel("plate", terms, self.span, self.run),
        )


def on_a_plate(model: Model, tracks: Tracks, p0: StartingProduct | None, offset: Offset | None) -> Model:
    """A model of a rate or of the product, as curves in wells that each differ a little from their label."""
    wells, is_rate = _Wells(tracks), "rate" in model.signals
    if is_rate:
        model = integrated(model, tracks, "zero" if p0 == "fitted" else p0).with_rate_times(wells.factor("enzyme"))
    if is_rate and p0 == "fitted":
        size = 0.25 * wells.reaction_time
        prior = Prior.of("Normal", mu=0, sigma=size)
        wells.parameters.append(Parameter("dead_time", prior, wells.clock, role="noise", guess=Number(0.0), size=size))
        wells.shift("dead_time", 0.01 * wells.reaction_time, 1.0, wells.clock)
        model, wells.constants["_trace"] = _with_head_start(model), 1e-12 * wells.span
    if "substrate" in names_in(*model.signals.values()):
        model = model.substituted({"substrate": Name("substrate") * wells.factor("substrate")})
    return wells.read(model, offset, enzyme_varies=is_rate)


def scheme_on_a_plate(
    model: Model, tracks: Tracks, inputs: Sequence[str], p0: StartingProduct | None, offset: Offset | None
) -> tuple[Model, Expression | None]:
    """With each well's dead time, if that is fitted. A scheme can't be run backwards, so it is never below zero."""
    wells, delay = _Wells(tracks), None
    model = model.substituted({name: Name(name) * wells.factor(name) for name in inputs})
    if p0 == "fitted":
        wells.parameters.append(noise_term("dead_time", 0.02 * wells.reaction_time, 1.5, wells.clock))
        delay = Name("dead_time") * Call("exp", (wells.shift("dead_time", 0.2, 0.7, Unit()),))
    return wells.read(model, offset, enzyme_varies=list(inputs) != ["substrate"]), delay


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
