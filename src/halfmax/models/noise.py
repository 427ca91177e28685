"""The error models: their parameters, default priors and random draws. The engine has their densities."""

import math
from collections.abc import Mapping

import numpy as np
from scipy import special

from halfmax.arrays import Floats
from halfmax.data.dataset import Dataset
from halfmax.data.tracks import Tracks
from halfmax.data.units import Unit
from halfmax.models.expressions import Number
from halfmax.models.model import ErrorModel, Parameter
from halfmax.models.priors import Prior
from halfmax.models.scales import signal_span

# Heavy enough to shrug off a wild rate. The closed forms here and in the engine hold for this value alone.
_FOUR_DEGREES = 4
DESCRIPTIONS = {
    "constant": "Gaussian noise of one size, sigma",
    "combined": "constant noise (sigma) plus proportional noise (cv), with Student-t tails",
    "plate": "each well has its own enzyme, substrate, gain, dead time and baseline, and its signal drifts",
}


def default_errors(dataset: Dataset) -> str:
    return "plate" if dataset.has_curves else "combined"


def noise_term(name: str, median: float, width: float, unit: Unit | None) -> Parameter:
    prior = Prior.of("LogNormal", mu=math.log(median), sigma=width)
    # The search starts from much noise, which smooths its path.
    return Parameter(name, prior, unit, role="noise", guess=Number(3 * median))


def shared_effect(name: str, spread: str, per: str | None = None) -> Parameter:
    return Parameter(name, Prior.of("Normal", mu=0, sigma=1), None, per, "internal", Number(0.0), spread=spread)


def independent_errors(name: str, dataset: Dataset) -> tuple[ErrorModel, list[Parameter]]:
    span, unit = signal_span(dataset), dataset.unit(dataset.response)
    if name == "constant":
        terms = [noise_term("sigma", 0.03 * span, 2.0, unit)]
    else:
        terms = [noise_term("sigma", 0.01 * span, 1.5, unit), noise_term("cv", 0.03, 1.5, Unit())]
    return ErrorModel(name, tuple(each.name for each in terms), span), terms


def white_scale(errors: ErrorModel, expected: Floats, terms: Mapping[str, Floats]) -> Floats:
    return np.sqrt(errors.floor**2 + terms["sigma"] ** 2 + (terms.get("cv", 0) ** 2 + errors.least_cv**2) * expected**2)


def drift_scale(errors: ErrorModel, tracks: Tracks, expected: Floats, terms: Mapping[str, Floats]) -> Floats:
    """The drift's steady sd. Its terms give the sd of its change over the whole run."""
    change = np.hypot(terms["drift"], terms["drift_cv"] * tracks.reach(expected)[..., tracks.track_of_row])
    return change / np.sqrt(-2 * np.expm1(-errors.run / terms["drift_time"]))


def noise_scale(errors: ErrorModel, tracks: Tracks, expected: Floats, terms: Mapping[str, Floats]) -> Floats:
    white = white_scale(errors, expected, terms)
    return np.hypot(white, drift_scale(errors, tracks, expected, terms)) if "drift" in terms else white


def standard_noise(errors: ErrorModel, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    return rng.standard_t(_FOUR_DEGREES, shape) if errors.name == "combined" else rng.standard_normal(shape)


def standard_log_density(errors: ErrorModel, z: Floats) -> Floats:
    if errors.name == "combined":
        return math.log(0.375) - 2.5 * np.log1p(z * z / _FOUR_DEGREES)
    return -0.5 * (z * z + math.log(2 * math.pi))


def location_variance(errors: ErrorModel) -> float:
    """The variance of Gaussian noise that says as much about the mean as standard noise does."""
    return (_FOUR_DEGREES + 3) / (_FOUR_DEGREES + 1) if errors.name == "combined" else 1.0


def standard_below(errors: ErrorModel, z: Floats) -> Floats:
    """The chance that standard noise is under z."""
    if errors.name != "combined":
        return special.ndtr(z)
    bent = z / np.sqrt(_FOUR_DEGREES + z * z)
    return (1 + bent) ** 2 * (2 - bent) / 4


def add_noise(
    errors: ErrorModel, tracks: Tracks, expected: Floats, terms: Mapping[str, Floats], rng: np.random.Generator
) -> Floats:
    readings = expected + white_scale(errors, expected, terms) * standard_noise(errors, expected.shape, rng)
    if "drift" in terms:
        readings += drift_scale(errors, tracks, expected, terms) * _standard_drift(
            tracks, terms["drift_time"], expected.shape, rng
        )
    return readings


def _standard_drift(tracks: Tracks, lasting: Floats, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    drift, time, lengths = rng.standard_normal(shape), tracks.dataset.numbers("time"), np.diff(tracks.bounds)
    for step in range(1, lengths.max()):
        places = tracks.bounds[:-1][lengths > step] + step
        rows, before = tracks.order[places], tracks.order[places - 1]
        kept = np.exp((time[before] - time[rows]) / lasting)
        drift[..., rows] = kept * drift[..., before] + np.sqrt(1 - kept**2) * drift[..., rows]
    return drift


def predictive_interval(errors: ErrorModel, expected: Floats, scale: Floats) -> Floats:
    """The central 95% of readings over draws of the prediction and the noise, by bisection, so that it is smooth."""
    ends = np.array([[0.025], [0.975]])
    low = np.tile((expected - 4 * scale).min(axis=0), (2, 1))
    high = np.tile((expected + 4 * scale).max(axis=0), (2, 1))
    for _ in range(14):
        middle = (low + high) / 2
        too_low = standard_below(errors, (middle[:, None] - expected) / scale).mean(axis=1) < ends
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return np.asarray((low + high) / 2)
