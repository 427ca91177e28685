"""What the next wells are to tell about, and how unsure of it some readings would leave us."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from halfmax.arrays import Floats, Integers

MECHANISM = "mechanism"


@dataclass(frozen=True)
class Gain:
    """Mutual information in nats, and its Monte Carlo standard error."""

    value: float
    error: float


@dataclass(frozen=True)
class Goal:
    """The model's identity, or a `parameter`.

    `scores` holds each model's draws of it as normal scores of their pooled distribution. Information doesn't change
    with such a change of scale. On it, the entropy is known exactly before the readings and is nearly a normal's after.
    """

    probabilities: Floats
    parameter: str | None = None
    scores: tuple[Floats, ...] = ()

    @staticmethod
    def of_parameter(probabilities: Floats, name: str, draws: Sequence[Floats]) -> "Goal":
        shares = np.concatenate([np.full(len(own), p / len(own)) for p, own in zip(probabilities, draws, strict=True)])
        _, place = np.unique(np.concatenate(draws), return_inverse=True)
        mass = np.bincount(place, shares)
        scores = special.ndtri(np.clip(np.cumsum(mass) - mass / 2, 1e-5, 1 - 1e-5))[place]
        scores = (scores - shares @ scores) / np.sqrt(shares @ (scores - shares @ scores) ** 2)
        return Goal(probabilities, name, tuple(np.split(scores, np.cumsum([len(own) for own in draws])[:-1])))

    @property
    def before(self) -> float:
        return 0.0 if self.scores else float(special.entr(self.probabilities).sum())

    def after(self, chances: Floats, means: Floats, squares: Floats) -> Floats:
        """The entropy left, from each model's probability and its mean and mean square score, along the first axis."""
        if not self.scores:
            return -np.sum(chances * np.log(np.maximum(chances, 1e-37)), axis=0)
        variance = np.sum(chances * squares, axis=0) - np.sum(chances * means, axis=0) ** 2
        return 0.5 * np.log(np.maximum(variance, 1e-12))

    def updated(self, log_densities: Floats) -> Floats:
        """The models' probabilities after readings with these log densities, along the first axis."""
        with np.errstate(divide="ignore"):
            prior = np.log(self.probabilities).reshape(-1, *[1] * (log_densities.ndim - 1))
        return special.softmax(log_densities + prior, axis=0)

    def truths(self, count: int) -> Integers:
        """The model of each simulated experiment. Unlikely models get more than their share."""
        shares = np.sqrt(self.probabilities) + 0.3 / len(self.probabilities)
        return np.repeat(np.arange(len(shares)), np.maximum(2, (count * shares / shares.sum()).astype(int)))

    def weights(self, models: Integers, chances: Floats) -> Floats:
        """What each experiment stands for, given the `chances` after it, with models first and experiments last.

        Doubt about the mechanism is left by the rare readings that several models could give. Those are counted from
        whichever model's experiments they come, which steadies the result (Veach's balance heuristic).
        """
        each = (self.probabilities + 1e-300) / np.bincount(models)
        if self.scores:
            return each[models]
        return 1 / np.tensordot(1 / each, chances, 1)

    def gain(self, weighted: Floats, models: Integers) -> Gain:
        """From the entropy that each experiment leaves, times its weight."""
        means = np.bincount(models, weighted) / np.bincount(models)
        error = np.sqrt(np.sum((weighted - means[models]) ** 2))
        return Gain(max(self.before - float(weighted.sum()), 0.0), float(error))
