"""Pareto-smoothed importance sampling (Vehtari and others, 2024), along the last axis.

ArviZ has the same, and the tests compare the two, but importing it takes longer than a whole small fit.
"""

import numpy as np
from scipy import special

from halfmax.arrays import Floats

# Above this, weights are too uneven to trust.
MAX_K = 0.7


def pareto_k(weights: Floats) -> float:
    """The shape of the largest weights' tail."""
    largest = np.sort(weights)[-_tail_length(len(weights)) - 1 :]
    return float(_fitted_tail(largest[1:] - largest[0])[0])


def smoothed(log_weights: Floats) -> tuple[Floats, Floats]:
    """Weights that sum to one, the largest replaced by the quantiles of their fitted tail, and that tail's k."""
    weights, count = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True)), _tail_length(log_weights.shape[-1])
    places = np.argpartition(weights, -count - 1, axis=-1)[..., -count - 1 :]
    places = np.take_along_axis(places, np.take_along_axis(weights, places, -1).argsort(axis=-1), -1)
    largest = np.take_along_axis(weights, places, -1)
    cutoff, tail = largest[..., :1], largest[..., 1:]
    shape, scale = (each[..., None] for each in _fitted_tail(tail - cutoff))
    with np.errstate(all="ignore"):
        quantiles = cutoff + scale / shape * np.expm1(-shape * np.log1p(-(np.arange(count) + 0.5) / count))
    np.put_along_axis(weights, places[..., 1:], np.where(np.isfinite(quantiles), np.minimum(quantiles, 1), tail), -1)
    # Weights that hardly vary have no tail to fit, and need none.
    return weights / weights.sum(axis=-1, keepdims=True), np.where(cutoff > 0.99, 0, shape)[..., 0]


def _tail_length(draws: int) -> int:
    return max(2, int(min(draws / 5, 3 * np.sqrt(draws))))


def _fitted_tail(excess: Floats) -> tuple[Floats, Floats]:
    """The shape and scale of a generalised Pareto distribution, from sorted values (Zhang and Stephens)."""
    count = excess.shape[-1]
    quartile, top, grid = excess[..., [int(count / 4 + 0.5) - 1]], excess[..., -1:], 30 + int(np.sqrt(count))
    with np.errstate(all="ignore"):
        rates = 1 / top + (1 - np.sqrt(grid / (np.arange(grid) + 0.5))) / (3 * quartile)
        shapes = np.log1p(-rates[..., None] * excess[..., None, :]).mean(axis=-1)
        rate = np.sum(rates * special.softmax(count * (np.log(-rates / shapes) - shapes - 1), axis=-1), axis=-1)
        shape = np.log1p(-rate[..., None] * excess).mean(axis=-1)
        usable = (quartile > 1e-100 * top)[..., 0] & np.isfinite(shape)
        return np.where(usable, (count * shape + 5) / (count + 10), np.inf), -shape / rate
