"""A calibration's error, which moves every reading together and never averages away."""

from dataclasses import replace

from halfmax.data.bench.options import Calibration
from halfmax.data.units import Unit
from halfmax.models.expressions import Name, Number
from halfmax.models.model import Derived, Model, Parameter
from halfmax.models.priors import Prior

CALIBRATION = "calibration_factor"


def with_calibration(model: Model, calibration: Calibration) -> Model:
    if not calibration.error:
        return model
    prior, factor = Prior.of("LogNormal", mu=0, sigma=calibration.error), Name(CALIBRATION)
    gain = (
        [Derived("signal_gain", factor * Number(calibration.gain), calibration.gain_unit)] if calibration.gain else []
    )
    return replace(
        model,
        signals={name: factor * signal for name, signal in model.signals.items()},
        parameters=(*model.parameters, Parameter(CALIBRATION, prior, Unit(), role="internal", guess=Number(1.0))),
        derived=(*model.derived, *gain),
    )
