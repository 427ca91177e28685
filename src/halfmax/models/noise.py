"""The error models: their parameters, default priors and random draws. The engine has their densities."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.dataset import SIGNAL, Dataset
from halfmax.data.tracks import Tracks
from halfmax.data.units import Unit
from halfmax.errors import InputError
from halfmax.models.expressions import Number
from halfmax.models.model import COUNTS, LEAST_LOG_SD, LEAST_MEAN, ErrorModel, Parameter
from halfmax.models.priors import Prior
from halfmax.models.readings import drawn
from halfmax.models.scales import signal_span

DESCRIPTIONS = {
    "constant": "Gaussian noise of one size, sigma",
    "combined": "constant noise (sigma) plus proportional noise (cv), with Student-t tails",
    "plate": "each well has its own enzyme, substrate, gain, dead time and baseline, and its signal drifts",
    "log-normal": "the logarithms of the readings have Gaussian noise of one size, sigma",
    "poisson": "Poisson counts",
    "negative-binomial": "counts with a variance of mean + mean²/phi",
}


def noise_term(name: str, median: float, width: float, unit: Unit | None) -> Parameter:
    prior = Prior.of("LogNormal", mu=math.log(median), sigma=width)
    # The search starts from much noise, which smooths its path.
    return Parameter(name, prior, unit, role="noise", guess=Number(3 * median))


@lru_cache(256)
def shared_effect(name: str, spread: str, per: str | None = None) -> Parameter:
    return Parameter(name, Prior.of("Normal", mu=0, sigma=1), None, per, "internal", Number(0.0), spread=spread)


def independent_errors(name: str, dataset: Dataset) -> tuple[ErrorModel, list[Parameter]]:
    """Each of several signals has its own terms."""
    _check_counts(name, dataset)
    parts = {signal: dataset.take(dataset.of_signal(signal)) for signal in dataset.signals}
    spans = {signal: signal_span(part) for signal, part in parts.items() if part.fitted.any()}
    by_signal = {signal: _terms(name, span, dataset.signals[signal]) for signal, span in spans.items()}
    terms = next(iter(by_signal.values()))
    for index, term in enumerate(terms if len(by_signal) > 1 else ()):
        own = {signal: each[index] for signal, each in by_signal.items()}
        unit = term.unit if len({each.unit for each in own.values()}) == 1 else None
        priors = {signal: each.prior for signal, each in own.items()}
        terms[index] = replace(term, per=SIGNAL, unit=unit, guess=None, level_priors=priors)
    return ErrorModel(name, tuple(each.name for each in terms), min(spans.values())), terms


def _terms(name: str, span: float, unit: Unit | None) -> list[Parameter]:
    match name:
        case "constant":
            return [noise_term("sigma", 0.03 * span, 2.0, unit)]
        case "log-normal":
            return [noise_term("sigma", 0.1, 1.5, Unit())]
        case "negative-binomial":
            return [replace(noise_term("phi", 20, 2.0, Unit()), guess=Number(3.0))]
        case "poisson":
            return []
    return [noise_term("sigma", 0.01 * span, 1.5, unit), noise_term("cv", 0.03, 1.5, Unit())]


def _check_counts(name: str, dataset: Dataset) -> None:
    readings = np.where(dataset.fitted, dataset.readings, 1)
    if name in COUNTS:
        wrong = (readings < 0) | (readings % 1 != 0) | (dataset.fitted & ~dataset.observed)
        for row in np.flatnonzero(wrong)[:1]:
            raise InputError(
                f"{dataset.place(row)} reads {readings[row]:g}, but {name} errors take whole counts from 0 up, and no "
                "limits. Give the counts themselves, or use --errors combined."
            )


def white_scale(errors: ErrorModel, expected: Floats, terms: Mapping[str, Floats]) -> Floats:
    if errors.name in COUNTS:
        mean = np.clip(expected, LEAST_MEAN, 1e100)
        return np.sqrt(mean * (1 + mean / terms.get("phi", np.inf)))
    if errors.name == "log-normal":
        return np.hypot(terms["sigma"], LEAST_LOG_SD) * np.clip(expected, 1e-150, 1e150)
    share = terms.get("cv", 0) ** 2 + errors.least_cv**2
    return np.sqrt(errors.floor**2 + terms["sigma"] ** 2 + share * np.minimum(np.abs(expected), 1e100) ** 2)


def drift_scale(errors: ErrorModel, tracks: Tracks, expected: Floats, terms: Mapping[str, Floats]) -> Floats:
    """The drift's steady sd. Its terms give the sd of its change over the whole run."""
    change = np.hypot(terms["drift"], terms["drift_cv"] * tracks.reach(expected)[..., tracks.track_of_row])
    return change / np.sqrt(-2 * np.expm1(-errors.run / terms["drift_time"]))


def noise_scale(errors: ErrorModel, tracks: Tracks, expected: Floats, terms: Mapping[str, Floats]) -> Floats:
    white = white_scale(errors, expected, terms)
    return np.hypot(white, drift_scale(errors, tracks, expected, terms)) if "drift" in terms else white


def add_noise(
    errors: ErrorModel, tracks: Tracks, expected: Floats, terms: Mapping[str, Floats], rng: np.random.Generator
) -> Floats:
    readings = drawn(errors, expected, white_scale(errors, expected, terms), rng)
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
