"""Which way a response goes with its dose, before any model is fitted."""

import numpy as np
from scipy import special

from halfmax.data.dataset import Dataset

# The share of flat responses in which a trend is found.
_FALSE_ALARMS = 0.005
_MOST_STEPS = 200


def trend(data: Dataset, dose: str) -> int:
    """1 or -1 if the response clearly rises or falls, all along or at any one step, and otherwise 0."""
    readings = data.readings[data.fitted]
    rank = np.unique(data.numbers(dose)[data.fitted], return_inverse=True)[1]
    if len(readings) < 5 or not rank.any():
        return int(np.sign((rank - rank.mean()) @ readings))
    shapes = np.vstack((rank, rank > np.linspace(0, rank.max() - 1, min(int(rank.max()), _MOST_STEPS))[:, None]))
    correlations = np.array([np.corrcoef(shape, readings)[0, 1] for shape in shapes])
    best = correlations[np.abs(correlations).argmax()]
    clear = special.stdtrit(len(readings) - 2, _FALSE_ALARMS / 2 / len(shapes))
    return int(np.sign(best)) if best**2 * (len(readings) - 2) > clear**2 * (1 - best**2) else 0


def is_near_zero(data: Dataset) -> bool:
    readings = data.readings[data.fitted]
    return bool(abs(readings.mean()) < 3 * readings.std())
