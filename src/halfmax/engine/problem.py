"""A model bound to data: the log density that samplers explore, and its parts."""

from functools import cached_property
from typing import Self

import numpy as np

from halfmax.arrays import Flags, Floats, Integers
from halfmax.data.dataset import Dataset, Status
from halfmax.engine.ascent import ascend
from halfmax.engine.density import LOG_PRIOR, POSTERIOR, TO_VALUES, posterior, prior_table, to_points
from halfmax.engine.equations import OBSERVE
from halfmax.engine.levelling import Levelling
from halfmax.engine.likelihoods import SCORERS
from halfmax.engine.native import Kernel, Record
from halfmax.engine.predictor import Predictor
from halfmax.engine.scoring import BY_WELL, GRADIENT, LIKELIHOOD, LOOSEST, VALUE, log_likelihood, tolerance_for
from halfmax.engine.shear import Shear
from halfmax.engine.sweeps import sweep
from halfmax.models.expressions import evaluate
from halfmax.models.model import Model
from halfmax.models.noise import add_noise, noise_scale

_GRADIENTS_IN_ASCENT = 50


class Problem(Predictor):
    """Every method takes any array of draws, with a draw along the last axis.

    A draw is either `values`, in the parameters' own units, or a `point` on the unbounded scale of the samplers.
    """

    _grips: Floats | float = 0.0

    @property
    def size(self) -> int:
        return self.layout.size

    @property
    def work(self) -> int:
        """The cost of one evaluation, in readings."""
        return len(self.dataset) + 4 * len(self.tracks) + self.solving_work

    @property
    def explicit(self) -> "Problem":
        """The problem in which all that belongs to single wells is a parameter."""
        return self

    def dependence(self, sds: Floats) -> list[tuple[int, Integers]]:
        """Each position with its parents: spreads, noise, constants, effects, the widest first. Curves stand alone."""
        layout, rank = self.layout, np.empty(self.size)
        for block in layout.blocks.values():
            rank[block.positions] = 2 if block.levels or block.parameter.spread else block.parameter.role != "noise"
        rank[self.spread_positions[self.spread_positions >= 0]] = -1
        shared = np.lexsort((-sds[: layout.shared], rank[: layout.shared]))
        order = [(int(position), shared[:index]) for index, position in enumerate(shared)]
        for position in range(layout.shared, self.size):
            own = np.arange(position - (position - layout.shared) % layout.per_curve, position)
            order.append((position, np.concatenate((shared, own))))
        return order

    def without(self, well: int) -> "Problem":
        """The same problem with one well's readings skipped."""
        return self.with_data(self.dataset.with_status(self.tracks.well_of_row == well, Status.SKIPPED))

    def with_data(self, dataset: Dataset) -> "Problem":
        return Problem(self.model, dataset)

    def with_drawn_wells(self, values: Floats, rng: np.random.Generator) -> Floats:
        """Draws for the `explicit` problem."""
        return values

    def with_model(self, model: Model) -> "Problem":
        return Problem(model, self.dataset, tracks=self.tracks)

    def _scorer(self) -> tuple[Kernel, Record | int]:
        """The error model's kernel, and any data of its own."""
        return SCORERS[self.model.errors.name], 0

    @cached_property
    def _prior_table(self) -> tuple[Floats, Integers, Integers]:
        return prior_table(self.layout, np.where(self._levelling.constant_of < 0, self._grips, 0.0))

    @cached_property
    def shear(self) -> Shear:
        return Shear.of(self.model, self.layout)

    @cached_property
    def _levelling(self) -> Levelling:
        return Levelling.of(self.layout)

    @property
    def spread_positions(self) -> Integers:
        """For each shared effect the position of its spread, if that is fitted, and otherwise -1."""
        return self._prior_table[2]

    def gripped(self, grips: Floats) -> Self:
        """The same problem with its shared effects on another scale for sampling. See `prior_table`."""
        if not np.any(grips) and not np.any(self._grips):
            return self
        twin = object.__new__(type(self))
        kept = {name: value for name, value in vars(self).items() if name not in ("_prior_table", "posterior_record")}
        vars(twin).update(kept, _grips=grips)
        return twin

    @cached_property
    def posterior_record(self) -> Record:
        model, dataset, tracks, layout = self.model, self.dataset, self.tracks, self.layout
        terms, fixed, (scorer, extra) = model.errors.terms, np.full(len(tracks), -1), self._scorer()
        is_pooled = not (dataset.has_curves or model.states) and not any(
            layout.blocks[t].levels for t in terms if t in layout.blocks
        )
        likelihood = Record(
            LIKELIHOOD,
            scorer=scorer,
            extra=extra,
            terms=len(terms),
            term_positions=np.array([layout.positions_by_track(t) if t in layout.blocks else fixed for t in terms]).T,
            fixed_terms=np.array([model.constants.get(term, np.nan) for term in terms]),
            readings=dataset.readings[tracks.order],
            status=dataset.status[tracks.order],
            well_of_track=tracks.well_of_track,
            twins=self._twins if is_pooled else 0,
            is_additive=model.errors.is_additive,
            floor=model.errors.floor,
            span=model.errors.span,
        )
        return Record(
            POSTERIOR,
            density=posterior,
            log_likelihood=log_likelihood,
            likelihood=likelihood,
            course=self.record,
            size=self.size,
            wells=len(tracks.wells),
            priors=self._prior_table[0],
            anchors=self._prior_table[1],
            spreads=self.spread_positions,
            amplitude=layout.blocks[model.amplitude.name].positions[0] if model.amplitude else -1,
            factor_task=OBSERVE + len(model.signals),
            **vars(self.shear),
            **vars(self._levelling),
        )

    @property
    def _twins(self) -> Integers:
        """For each track, the first that has the same inputs, and so the same prediction."""
        inputs = np.column_stack(
            [self.record[name] for name in ("slot_values", "condition_values", "signal") if self.record[name].size]
        )
        firsts: dict[tuple[float, ...], int] = {}
        return np.array([firsts.setdefault(tuple(row), track) for track, row in enumerate(inputs.tolist())])

    def compile(self) -> None:
        """Have every kernel ready, so that the time spent sampling can be measured apart."""
        self.log_density(np.empty((0, self.size)))

    def log_density(self, points: Floats) -> Floats:
        """Prior times likelihood times the transform's Jacobian, so that its integral is the evidence."""
        return self._sweep(VALUE, points, 0)[0]

    def log_density_and_gradient(self, points: Floats) -> tuple[Floats, Floats]:
        return self._sweep(GRADIENT, points, self.size)

    def ascended(self, points: Floats, held: int = -1) -> tuple[Floats, Floats]:
        """The log density near the peak above each point, and that place. The position `held` doesn't move."""
        work = _GRADIENTS_IN_ASCENT * self.work
        return sweep(
            ascend, self.posterior_record, held, points, width=self.size, detail_width=self.size, readings=work
        )

    def to_values(self, points: Floats) -> Floats:
        return self._sweep(TO_VALUES, points, self.size, solves=False)[1]

    def to_points(self, values: Floats) -> Floats:
        values = self._levelling.applied(values, self.spread_positions)
        if amplitude := self.model.amplitude:
            known = {**self.model.constants, **self.layout.split(values)}
            values[..., self.layout.blocks[amplitude.name].positions[0]] *= evaluate(
                amplitude.factor, known.__getitem__
            )
        return self.shear.applied(to_points(*self._prior_table, values))

    def log_prior(self, values: Floats) -> Floats:
        return self.log_priors(values).sum(axis=-1)

    def log_priors(self, values: Floats) -> Floats:
        """Of each position."""
        return self._sweep(LOG_PRIOR, values, self.size, solves=False)[1]

    def log_likelihood(self, values: Floats) -> Floats:
        """Of each well: a rate, or a whole curve."""
        return self._sweep(BY_WELL, values, len(self.tracks.wells))[1]

    def sample_prior(self, count: int, rng: np.random.Generator) -> Floats:
        uniform = rng.uniform(1e-12, 1 - 1e-12, (self.size, count))
        values = np.array([prior.quantile(row) for prior, row in zip(self.layout.priors, uniform, strict=True)]).T
        self.draw_effects(values, np.ones(len(self.tracks.wells), dtype=bool), rng)
        return values

    def draw_effects(self, values: Floats, wells: Flags, rng: np.random.Generator) -> None:
        """Overwrite these wells' effects with those of new, sound wells, from each draw's own spreads.

        A baseline shares no spread with other wells, and is left as it is.
        """
        known = {**self.model.constants, **self.layout.split(values)}
        shared = [effect for effect in self.model.effects if not effect.spread.startswith("_")]
        for effect in shared if not self.model.integrates_effects else ():
            drawn = np.asarray(known[effect.spread])[..., None] * rng.standard_normal((len(values), wells.sum()))
            values[:, self.layout.blocks[effect.name].positions[wells]] = np.exp(drawn) if effect.is_factor else drawn

    def expected(self, values: Floats) -> Floats:
        """As `predict`, but solved only as finely as the likelihood is, which takes a third of the steps."""
        errors, tolerance = self.model.errors, LOOSEST
        if not self.model.states:
            return self.predict(values)
        if errors.is_additive:
            tolerance = tolerance_for(float(np.median(self.terms(values)["sigma"])) + errors.floor, errors.span)
        return self._solve(self.record.changed(tolerance=max(tolerance, self.record["tolerance"])), values, 1)[..., 0]

    def simulate(self, values: Floats, rng: np.random.Generator, expected: Floats | None = None) -> Floats:
        """A reading for each row, with noise. `expected` saves predicting them again."""
        expected = self.expected(values) if expected is None else expected
        return add_noise(self.model.errors, self.tracks, expected, self.terms(values), rng)

    def noise_scale(self, values: Floats, expected: Floats | None = None) -> Floats:
        expected = self.expected(values) if expected is None else expected
        return noise_scale(self.model.errors, self.tracks, expected, self.terms(values))

    def terms(self, values: Floats) -> dict[str, Floats]:
        """The error model's terms, shaped to go with the rows."""
        return {
            name: values[..., self._positions_by_row(name)]
            if name in self.layout.blocks
            else np.array(self.model.constants[name])
            for name in self.model.errors.terms
        }

    def _positions_by_row(self, name: str) -> Integers:
        block = self.layout.blocks[name]
        return self.layout.positions_by_track(name)[self.tracks.track_of_row] if block.levels else block.positions

    def _sweep(self, task: int, draws: Floats, detail_width: int, *, solves: bool = True) -> tuple[Floats, Floats]:
        readings = self.work if solves else self.size
        return sweep(
            posterior, self.posterior_record, task, draws, width=self.size, detail_width=detail_width, readings=readings
        )
