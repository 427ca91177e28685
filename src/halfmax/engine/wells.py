"""A `plate` problem, linear in each well's effects about their fitted values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.dataset import Dataset, Status
from halfmax.engine.native import Kernel, Record
from halfmax.engine.plate import PLATE, plate
from halfmax.engine.problem import Problem
from halfmax.engine.scoring import MAX_EFFECTS, SUMMARIES, WELL_SUMMARY
from halfmax.models.expressions import names_in
from halfmax.models.model import Model
from halfmax.models.noise import noise_scale
from halfmax.models.plate import with_explicit_effects

# How many sds of one reading the integral over a censored reading covers.
_CENSORED_RANGE = 4
_WELLS_AT_ONCE = 20_000
# The log of a factor. A draw for a failed well can lie anywhere, and must not overflow.
_WILDEST = 30


@dataclass(frozen=True)
class Linearisation:
    """The parameters' `values`, and the `effects` of each well, with factors as logarithms."""

    values: Floats
    effects: Floats


@dataclass(frozen=True)
class WellPosterior:
    """Given the parameters: the chance that each well failed, and the mean and covariance of its effects."""

    failure: Floats
    mean: Floats
    covariance: Floats


class PlateProblem(Problem):
    """Without a linearisation, only the effects that add to the signal are free. That serves to find a start."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        linearisation: Linearisation | None = None,
        explicit: Problem | None = None,
    ) -> None:
        self.linearisation = linearisation
        self._explicit = explicit = explicit or Problem(with_explicit_effects(model), dataset)
        self.is_factor = np.array([effect.is_factor for effect in model.effects])
        shared, tracks = explicit.layout.shared, explicit.tracks
        self._about = about = linearisation or Linearisation(
            np.array([prior.quantile(0.5) for prior in explicit.layout.priors[:shared]]),
            np.zeros((len(tracks), len(model.effects))),
        )
        inputs = self._inputs(about.effects)
        names = [effect.name for effect in model.effects]
        super().__init__(model, dataset, tracks=tracks, given=dict(zip(names, inputs.T, strict=True)))

    def __reduce__(self) -> tuple[Any, ...]:
        return PlateProblem, (self.model, self.dataset, self.linearisation)

    @property
    def explicit(self) -> Problem:
        return self._explicit

    @property
    def effects(self) -> Floats:
        return self._about.effects

    @property
    def centre(self) -> Floats:
        return self._about.values

    def with_drawn_wells(self, values: Floats, rng: np.random.Generator) -> Floats:
        effects = []
        for batch in np.array_split(values, 1 + len(values) * len(self.tracks) // _WELLS_AT_ONCE):
            wells = self.well_posterior(batch)
            # Factors and signals differ in scale by any amount, so the root is taken of the correlations.
            sds = np.sqrt(np.abs(np.diagonal(wells.covariance, axis1=-1, axis2=-2))) + 1e-150
            root = _root(np.nan_to_num(wells.covariance / sds[..., None] / sds[..., None, :]))
            effects.append(wells.mean + sds * np.einsum("...ij,...j->...i", root, rng.standard_normal(sds.shape)))
        return self.with_effects(values, np.concatenate(effects))

    def with_model(self, model: Model) -> "PlateProblem":
        return PlateProblem(model, self.dataset, self.linearisation)

    def with_data(self, dataset: Dataset) -> "PlateProblem":
        return PlateProblem(self.model, dataset, self.linearisation)

    def about(self, linearisation: Linearisation) -> "PlateProblem":
        return PlateProblem(self.model, self.dataset, linearisation, self.explicit)

    def with_effects(self, values: Floats, effects: Floats) -> Floats:
        """Draws for the `explicit` problem."""
        return np.concatenate((values, self._inputs(effects).reshape(*values.shape[:-1], -1)), axis=-1)

    def well_posterior(self, values: Floats) -> WellPosterior:
        wells, count = self._about.effects.shape
        summary = self._sweep(SUMMARIES, values, wells * WELL_SUMMARY)[1].reshape(*values.shape[:-1], wells, -1)
        step = summary[..., 1 : 1 + count]
        moments = summary[..., 1 + MAX_EFFECTS :].reshape(*summary.shape[:-1], MAX_EFFECTS, MAX_EFFECTS)
        covariance = moments[..., :count, :count] - step[..., None] * step[..., None, :]
        return WellPosterior(summary[..., 0], self._about.effects + step, covariance)

    def _inputs(self, effects: Floats) -> Floats:
        return np.where(self.is_factor, np.exp(np.clip(effects, -_WILDEST, _WILDEST)), effects)

    def _scorer(self) -> tuple[Kernel, Record]:
        tracks, dataset, about = self.tracks, self.dataset, self._about
        values = self.with_effects(about.values, about.effects)
        by_name = self.explicit.sensitivities(values)
        by_input = np.array([by_name[effect.name] for effect in self.model.effects]).T
        slopes = by_input * np.where(self.is_factor, self._inputs(about.effects), 1)[tracks.track_of_row]
        signal = self.explicit.predict(values)
        if self.linearisation is None:
            adding = names_in(*self.model.signals.values())
            slopes *= [not effect.is_factor and effect.name in adding for effect in self.model.effects]
            signal = dataset.readings
        signal = np.nan_to_num(signal)
        scale = noise_scale(self.model.errors, tracks, signal, self.explicit.terms(values))
        censored, limits = self._censored(signal, scale)
        padding = MAX_EFFECTS - len(self.model.effects)
        return plate, Record(
            PLATE,
            slopes=np.pad(np.nan_to_num(slopes), ((0, 0), (0, padding)))[tracks.order],
            size=np.abs(signal)[tracks.order],
            effects=np.pad(about.effects, ((0, 0), (0, padding))),
            is_factor=np.pad(self.is_factor, (0, padding)),
            reach=tracks.reach(signal),
            censored=censored,
            limits=limits,
            run=self.model.errors.run,
        )

    def _censored(self, signal: Floats, scale: Floats) -> tuple[np.ndarray, Floats]:
        """Only a well's first censored reading counts: the later ones mostly repeat it."""
        tracks, dataset = self.tracks, self.dataset
        censored, limits = np.full(len(tracks), -1), np.zeros((len(tracks), 2))
        for track in np.unique(tracks.track_of_row[dataset.fitted & ~dataset.observed]):
            rows = tracks.rows(track)
            if dataset.observed[rows].any():
                # Next to the measured readings, where the curve crosses the limit.
                beyond, measured = (
                    np.flatnonzero(dataset.fitted[rows] & ~dataset.observed[rows]),
                    dataset.observed[rows].argmax(),
                )
                censored[track] = beyond[beyond > measured][0] if beyond[-1] > measured else beyond[-1]
                row = rows[censored[track]]
                side = 1 if dataset.status[row] == Status.ABOVE else -1
                limit, fitted, margin = side * dataset.readings[row], side * signal[row], _CENSORED_RANGE * scale[row]
                limits[track] = sorted(side * np.array([max(limit, fitted - margin), max(limit, fitted) + margin]))
        return censored, limits


def _root(correlations: Floats) -> Floats:
    try:
        return np.linalg.cholesky(correlations)
    except np.linalg.LinAlgError:
        # Rounding has left a variance below zero. This way takes ten times as long.
        variances, axes = np.linalg.eigh(correlations)
        return np.asarray(axes * np.sqrt(np.abs(variances))[..., None, :])


def problem_for(model: Model, dataset: Dataset) -> Problem:
    return PlateProblem(model, dataset) if model.integrates_effects else Problem(model, dataset)
