"""A rate law as a progress curve: product builds up at the law's rate while the substrate is spent."""

from dataclasses import replace
from typing import Literal

from halfmax.data.dataset import Dataset
from halfmax.data.tracks import FIRST_READING, START_TIME, Tracks
from halfmax.data.units import unit_text
from halfmax.errors import InputError
from halfmax.models.expressions import Call, Expression, Name, Number, names_in, substitute
from halfmax.models.model import Model, Parameter, State
from halfmax.models.priors import Prior
from halfmax.models.scales import signal_size

type StartingProduct = Literal["zero", "first", "fitted"]
type Offset = Literal["none", "fitted"]


def integrated(model: Model, tracks: Tracks, p0: StartingProduct | None) -> Model:
    """Turn a model whose signal is a rate into one of the product that this rate makes, one for one."""
    dataset = tracks.dataset
    rate, product, size = model.signals["rate"], Name("product"), signal_size(dataset)
    made: Expression = product
    states, shown = (State("product", Number(0.0), rate), *model.states), model.signals.get("product", product)
    constants, prior = dict(model.constants), Prior.of("Normal", mu=0, sigma=size)
    for name in (name for name in ("substrate_b", "substrate") if name in names_in(model.signals["rate"])):
        factor = constants[f"_product_per_{name}"] = _product_per(name, dataset)
        total = Name(name) * Name(f"_product_per_{name}")
        left = Call("max", (total - product, Number(0.0))) / Name(f"_product_per_{name}")
        states = tuple(replace(each, change=substitute(each.change, {name: left})) for each in states)
        # A step of the solver may carry the product a hair past the end. The cap gives the exact plateau and slopes.
        made = Call("min", (made, total))
        most = Name(name) if factor == 1 else Name(name) * Number(factor)
        # Below zero too: a well may hold more substrate than its label says, and a bound there would bias km.
        prior = Prior.of("TruncatedNormal", mu=0, sigma=most / Number(2.0), upper=most)
    firsts = tracks.first_kept_rows
    for row in firsts[dataset.fitted[firsts] & ~dataset.observed[firsts]][:1] if p0 == "first" else ():
        raise InputError(f"{dataset.place(row)} starts a curve but is only a limit. Use --p0 fitted, or --skip it.")
    initial: dict[str, Expression] = {"zero": Number(0.0), "first": Name(FIRST_READING), "fitted": Name("p0")}
    fitted = Parameter("p0", prior, dataset.unit("product"), "curve", "well", Number(0.0), size)
    return replace(
        model,
        states=(replace(states[0], initial=initial[p0 or "zero"]), *states[1:]),
        # Other states are known only at time zero.
        start=Number(0.0) if p0 == "zero" or model.states else Name(START_TIME),
        signals={"product": substitute(shown, {"product": made})},
        parameters=(*model.parameters, fitted) if p0 == "fitted" else model.parameters,
        constants=constants,
    )


def with_starting_product(model: Model) -> Model:
    """Later states may start from the product's own starting value."""
    first = {each.name: each.initial for each in model.states[:1]}
    return replace(model, states=tuple(replace(each, initial=substitute(each.initial, first)) for each in model.states))


def with_offset(model: Model, dataset: Dataset, p0: StartingProduct | None) -> Model:
    size = signal_size(dataset)
    offset = Parameter(
        "offset",
        Prior.of("Normal", mu=0, sigma=size),
        dataset.unit(dataset.response),
        per="curve",
        role="well",
        guess=Name(FIRST_READING) if model.states and p0 == "fitted" else Number(0.0),
        size=size,
        anchor="p0" if model.states and p0 == "fitted" else None,
    )
    signals = {name: signal + Name("offset") for name, signal in model.signals.items()}
    return replace(model, signals=signals, parameters=(*model.parameters, offset))


def _product_per(name: str, dataset: Dataset) -> float:
    substrate, product = dataset.unit(name), dataset.unit("product")
    factor = substrate.factor_to(product) if substrate and product else 1.0
    if factor is None:
        raise InputError(
            f"{dataset.source} has product in {unit_text(product)} but {name} in {unit_text(substrate)}. To follow "
            "the substrate that is left, both must be concentrations: convert the readings with your standard curve."
        )
    return factor
