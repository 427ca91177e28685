"""How well chains have mixed: rank-normalised split R-hat and effective sizes (Vehtari and others, 2021).

ArviZ has the same, and the tests compare the two, but importing it takes longer than most runs of NUTS.
"""

import numpy as np
from scipy import special

from halfmax.arrays import Floats
from halfmax.inference.diagnostics import Diagnostics

_LEAST_DRAWS, _WORST_RHAT = 4, 99.0


def diagnose(values: Floats, divergences: int, modes: int) -> Diagnostics:
    """From values by chain, draw and parameter."""
    if values.shape[1] < _LEAST_DRAWS or not np.isfinite(values).all():
        return Diagnostics("nuts", 0.0, 0.0, _WORST_RHAT, divergences, modes=modes)
    with np.errstate(all="ignore"):
        bulk, tail, rhat = np.array([_judged(each) for each in np.moveaxis(values, -1, 0)]).T
    worst = float(np.fmin(rhat, _WORST_RHAT).max()) if len(values) > 1 else _WORST_RHAT
    return Diagnostics("nuts", float(bulk.min()), float(tail.min()), worst, divergences, modes=modes)


def _judged(chains: Floats) -> tuple[float, float, float]:
    """The bulk's and the tails' effective size, and R-hat."""
    half = chains.shape[1] // 2
    halves = np.vstack((chains[:, :half], chains[:, -half:]))
    scores, folded = _normal_scores(halves), _normal_scores(np.abs(halves - np.median(halves)))
    tail = min(_effective_size((halves <= end) * 1.0) for end in np.quantile(chains, [0.05, 0.95]))
    return _effective_size(scores), tail, max(_rhat(scores), _rhat(folded))


def _normal_scores(values: Floats) -> Floats:
    """Ties share their mean rank."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return special.ndtri((ranks - 3 / 8) / (values.size + 1 / 4))[places]


def _variances(chains: Floats) -> tuple[float, float]:
    """Within the chains, and in all."""
    within = chains.var(axis=1, ddof=1).mean()
    return within, within * (1 - 1 / chains.shape[1]) + chains.mean(axis=1).var(ddof=1)


def _rhat(chains: Floats) -> float:
    within, total = _variances(chains)
    return float(np.sqrt(total / within))


def _effective_size(chains: Floats) -> float:
    """By Geyer's rule: sums of two successive correlations count while they are positive, and never rise."""
    if not np.ptp(chains):
        return chains.size
    draws, (within, total) = chains.shape[1], _variances(chains)
    spectrum = np.abs(np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * draws)) ** 2
    correlations = 1 - (within - np.fft.irfft(spectrum.mean(axis=0))[:draws] / draws) / total
    correlations[0] = 1
    pairs = correlations[: 2 * max(1, (draws - 1) // 2)].reshape(-1, 2).sum(axis=1)
    count = int(np.argmax(np.append(pairs[:-1] <= 0, True)))
    lasting = 2 * np.minimum.accumulate(pairs[:count]).sum() - 1 + max(correlations[2 * count], 0)
    return float(chains.size / max(lasting, 1 / np.log10(chains.size)))
