"""Several proposals drawn from together: one for each mode, and more for tails that those miss."""

from dataclasses import dataclass

import numpy as np

from halfmax.arrays import Floats, Integers
from halfmax.inference.proposal import Proposal, Target


@dataclass(frozen=True)
class Draws:
    """Points, and log weights whose exponentials average to the evidence.

    `responsibilities` are by part and point: the chance that each part of the mixture drew it.
    """

    points: Floats
    log_weights: Floats
    responsibilities: Floats

    def heaviest(self, count: int) -> Integers:
        return np.argsort(-self.log_weights)[:count]

    @staticmethod
    def joined(batches: list["Draws"]) -> "Draws":
        return Draws(
            np.vstack([each.points for each in batches]),
            np.concatenate([each.log_weights for each in batches]),
            np.hstack([each.responsibilities for each in batches]),
        )


@dataclass(frozen=True)
class Mixture:
    parts: tuple[Proposal, ...]
    shares: Floats

    @staticmethod
    def even(*parts: Proposal) -> "Mixture":
        return Mixture(parts, np.full(len(parts), 1 / len(parts)))

    def log_density(self, points: Floats) -> Floats:
        return self._combined(np.array([part.log_density(points) for part in self.parts]))[0]

    def weighed(self, target: Target, count: int, rng: np.random.Generator) -> Draws:
        drawn_by = np.sort(rng.choice(len(self.parts), count, p=self.shares))
        points, by_part = np.empty((count, target.size)), np.empty((len(self.parts), count))
        for index, part in enumerate(self.parts):
            own = drawn_by == index
            points[own], by_part[index, own] = part.sample(int(own.sum()), rng)
        for index, part in enumerate(self.parts if len(self.parts) > 1 else ()):
            by_part[index, drawn_by != index] = part.log_density(points[drawn_by != index])
        density, responsibilities = self._combined(by_part)
        return Draws(points, target.log_density(points) - density, responsibilities)

    def _combined(self, by_part: Floats) -> tuple[Floats, Floats]:
        terms = by_part + np.log(self.shares)[:, None]
        density = np.logaddexp.reduce(terms, axis=0)
        return density, np.exp(terms - density)
