"""A rate law as a progress curve: product builds up at the law's rate while the substrate is spent."""

from dataclasses import replace
from typing import Literal

from halfmax.data.dataset import Dataset
from halfmax.data.tracks import FIRST_READING, START_TIME
from halfmax.data.units import unit_text
from halfmax.errors import InputError
from halfmax.models.expressions import Call, Expression, Name, Number, names_in, substitute
from halfmax.models.model import Model, Parameter, State
from halfmax.models.priors import Prior
from halfmax.models.scales import signal_size

type StartingProduct = Literal["zero", "first", "fitted"]
type Offset = Literal["none", "fitted"]


def integrated(model: Model, dataset: Dataset, p0: StartingProduct) -> Model:
    """Turn a model whose signal is a rate into one of the product that this rate makes."""
    rate, product, size = model.signals["rate"], Name("product"), signal_size(dataset)
    signal: Expression = product
    constants, prior = dict(model.constants), Prior.of("Normal", mu=0, sigma=size)
    if "substrate" in names_in(rate):
        factor = constants["_product_per_substrate"] = _product_per_substrate(dataset)
        total = Name("substrate") * Name("_product_per_substrate")
        left = Call("max", (total - product, Number(0.0))) / Name("_product_per_substrate")
        rate = substitute(rate, {"substrate": left})
        # A step of the solver may carry the product a hair past the end. The cap gives the exact plateau and slopes.
        signal = Call("min", (product, total))
        most = Name("substrate") if factor == 1 else Name("substrate") * Number(factor)
        # Below zero too: a well may hold more substrate than its label says, and a bound there would bias km.
        prior = Prior.of("TruncatedNormal", mu=0, sigma=most / Number(2.0), upper=most)
    initial: dict[str, Expression] = {"zero": Number(0.0), "first": Name(FIRST_READING), "fitted": Name("p0")}
    fitted = Parameter("p0", prior, dataset.unit("product"), "curve", "well", Number(0.0), size)
    return replace(
        model,
        states=(State("product", initial[p0], rate),),
        start=Number(0.0) if p0 == "zero" else Name(START_TIME),
        signals={"product": signal},
        parameters=(*model.parameters, fitted) if p0 == "fitted" else model.parameters,
        constants=constants,
    )


def with_offset(model: Model, dataset: Dataset, p0: StartingProduct) -> Model:
    size = signal_size(dataset)
    offset = Parameter(
        "offset",
        Prior.of("Normal", mu=0, sigma=size),
        dataset.unit("product"),
        per="curve",
        role="well",
        guess=Name(FIRST_READING) if model.states and p0 == "fitted" else Number(0.0),
        size=size,
        anchor="p0",
    )
    signals = {name: signal + Name("offset") for name, signal in model.signals.items()}
    return replace(model, signals=signals, parameters=(*model.parameters, offset))


def _product_per_substrate(dataset: Dataset) -> float:
    substrate, product = dataset.unit("substrate"), dataset.unit("product")
    factor = substrate.factor_to(product) if substrate and product else 1.0
    if factor is None:
        raise InputError(
            f"{dataset.source} has product in {unit_text(product)} but substrate in {unit_text(substrate)}. To follow "
            "the substrate that is left, both must be concentrations: convert the readings with your standard curve."
        )
    return factor
