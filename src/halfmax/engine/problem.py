"""A model bound to data: the log density that samplers explore, and its parts."""

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.dataset import Dataset
from halfmax.engine.density import LOG_PRIOR, POSTERIOR, TO_VALUES, posterior, prior_table, to_points
from halfmax.engine.equations import OBSERVE
from halfmax.engine.likelihoods import BY_WELL, GRADIENT, LIKELIHOOD, SCORERS, VALUE, log_likelihood
from halfmax.engine.native import Record
from halfmax.engine.predictor import Predictor
from halfmax.engine.sweeps import sweep
from halfmax.models.expressions import evaluate
from halfmax.models.model import Model
from halfmax.models.noise import add_noise, noise_scale


class Problem(Predictor):
    """Every method takes any array of draws, with a draw along the last axis.

    A draw is either `values`, in the parameters' own units, or a `point` on the unbounded scale of the samplers.
    """

    def __init__(self, model: Model, dataset: Dataset) -> None:
        super().__init__(model, dataset)
        tracks, layout, terms = self.tracks, self.layout, model.errors.terms
        self.size = layout.size
        self._priors, self._anchors = prior_table(layout)
        fixed = np.full(len(tracks), -1)
        likelihood = Record(
            LIKELIHOOD,
            scorer=SCORERS[model.errors.name],
            terms=len(terms),
            term_positions=np.array([layout.positions_by_track(t) if t in layout.blocks else fixed for t in terms]).T,
            fixed_terms=np.array([model.constants.get(term, np.nan) for term in terms]),
            readings=dataset.readings[tracks.order],
            status=dataset.status[tracks.order],
            well_of_track=tracks.well_of_track,
            floor=model.errors.floor,
            span=model.errors.span,
        )
        self.posterior_record = Record(
            POSTERIOR,
            log_likelihood=log_likelihood,
            likelihood=likelihood,
            course=self.record,
            size=self.size,
            wells=len(tracks.wells),
            priors=self._priors,
            anchors=self._anchors,
            amplitude=layout.blocks[model.amplitude.name].positions[0] if model.amplitude else -1,
            factor_task=OBSERVE + len(model.signals),
        )

    def compile(self) -> None:
        """Have every kernel ready, so that the time spent sampling can be measured apart."""
        self.log_density(np.empty((0, self.size)))

    def log_density(self, points: Floats) -> Floats:
        """Prior times likelihood times the transform's Jacobian, so that its integral is the evidence."""
        return self._sweep(VALUE, points, 0)[0]

    def log_density_and_gradient(self, points: Floats) -> tuple[Floats, Floats]:
        return self._sweep(GRADIENT, points, self.size)

    def to_values(self, points: Floats) -> Floats:
        return self._sweep(TO_VALUES, points, self.size, solves=False)[1]

    def to_points(self, values: Floats) -> Floats:
        if amplitude := self.model.amplitude:
            known, values = {**self.model.constants, **self.layout.split(values)}, values.copy()
            values[..., self.layout.blocks[amplitude.name].positions[0]] *= evaluate(
                amplitude.factor, known.__getitem__
            )
        return to_points(self._priors, self._anchors, values)

    def log_prior(self, values: Floats) -> Floats:
        return self._sweep(LOG_PRIOR, values, 0, solves=False)[0]

    def log_likelihood(self, values: Floats) -> Floats:
        """Of each well: a rate, or a whole curve."""
        return self._sweep(BY_WELL, values, len(self.tracks.wells))[1]

    def sample_prior(self, count: int, rng: np.random.Generator) -> Floats:
        uniform = rng.uniform(1e-12, 1 - 1e-12, (self.size, count))
        return np.array([prior.quantile(row) for prior, row in zip(self.layout.priors, uniform, strict=True)]).T

    def simulate(self, values: Floats, rng: np.random.Generator) -> Floats:
        """A reading for each row, with noise."""
        return add_noise(self.model.errors, self.predict(values), self._terms(values), rng)

    def noise_scale(self, values: Floats) -> Floats:
        return noise_scale(self.model.errors, self.predict(values), self._terms(values))

    def _terms(self, values: Floats) -> dict[str, Floats]:
        return {
            name: values[..., self.layout.positions_by_track(name)[self.tracks.track_of_row]]
            if name in self.layout.blocks
            else np.array(self.model.constants[name])
            for name in self.model.errors.terms
        }

    def _sweep(self, task: int, draws: Floats, detail_width: int, *, solves: bool = True) -> tuple[Floats, Floats]:
        readings = len(self.dataset) + 4 * len(self.tracks) if solves else self.size
        return sweep(
            posterior, self.posterior_record, task, draws, width=self.size, detail_width=detail_width, readings=readings
        )
