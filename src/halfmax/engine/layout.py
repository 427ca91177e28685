"""Where each parameter's values lie in a draw, which is one flat vector."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from halfmax.arrays import Floats, Integers
from halfmax.data.dataset import number_levels
from halfmax.data.tracks import Tracks
from halfmax.errors import InputError, listing
from halfmax.models.distributions import Distribution
from halfmax.models.expressions import Expression, evaluate
from halfmax.models.model import Model, Parameter, Role
from halfmax.models.priors import check_valid


@dataclass(frozen=True, eq=False)
class Block:
    """One parameter: a position for each of its levels. A global parameter has one, and no level names."""

    parameter: Parameter
    levels: list[str]
    positions: Integers
    level_of_track: Integers

    @property
    def labels(self) -> list[str]:
        return [f"{self.parameter.name}[{level}]" for level in self.levels] or [self.parameter.name]

    @cached_property
    def first_tracks(self) -> Integers:
        return np.unique(self.level_of_track, return_index=True)[1]


@dataclass(frozen=True, eq=False)
class Layout:
    """The first `shared` positions are global or per group. Then come `per_curve` positions for each curve."""

    tracks: Tracks
    blocks: dict[str, Block]
    shared: int
    per_curve: int
    size: int

    @staticmethod
    def of(model: Model, tracks: Tracks) -> "Layout":
        local = [parameter.name for parameter in model.parameters if parameter.per == "curve"]
        blocks, shared = {}, 0
        for parameter in sorted(model.parameters, key=lambda each: each.per == "curve"):
            per = parameter.per
            levels, index = number_levels(tracks.labels(per)) if per else ([], np.zeros(len(tracks), dtype=np.int64))
            count = np.arange(len(levels) or 1)
            if parameter.name in local:
                positions = shared + local.index(parameter.name) + len(local) * count
            else:
                positions, shared = shared + count, shared + len(count)
            blocks[parameter.name] = Block(parameter, levels, positions, index)
        return Layout(tracks, blocks, shared, len(local), shared + len(local) * len(tracks.wells))

    def positions_by_track(self, name: str) -> Integers:
        block = self.blocks[name]
        return block.positions[block.level_of_track]

    def positions_of(self, role: Role) -> Integers:
        own = [block.positions for block in self.blocks.values() if block.parameter.role == role]
        return np.concatenate([np.empty(0, dtype=np.int64), *own])

    def by_level(self, block: Block, formula: Expression) -> Floats:
        """A formula over columns, at the first track of each of a parameter's levels."""
        values = evaluate(formula, lambda name: self.tracks.numbers(name)[block.first_tracks])
        return np.broadcast_to(values, block.positions.shape)

    @cached_property
    def priors(self) -> list[Distribution]:
        """The prior at each position."""
        found: dict[int, Distribution] = {}
        for block in self.blocks.values():
            usual, own = block.parameter.prior, block.parameter.level_priors
            names = dict.fromkeys(name for prior in (usual, *own.values()) for name in prior.columns)
            columns = [self.tracks.numbers(name)[block.first_tracks] for name in names]
            resolved: dict[tuple[float, ...], Distribution] = {}
            for level, (position, label) in enumerate(zip(block.positions, block.labels, strict=True)):
                prior = own.get(block.levels[level], usual) if own else usual
                conditions = tuple(column[level] for column in columns)
                if (key := (id(prior), *conditions)) not in resolved:
                    resolved[key] = prior.resolve(dict(zip(names, conditions, strict=True)))
                    check_valid(resolved[key], f"The prior on {label}, {prior.text(4)},")
                found[position] = resolved[key]
        return [found[position] for position in range(self.size)]

    def split(self, draws: Floats) -> dict[str, Floats]:
        """Each parameter's values, with a last axis over its levels if it has any."""
        return {
            name: draws[..., block.positions if block.levels else block.positions[0]]
            for name, block in self.blocks.items()
        }

    def join(self, values: Mapping[str, ArrayLike]) -> Floats:
        """The inverse of `split`. A single value serves all draws and levels. Shared effects may be left out."""
        typical: dict[str, ArrayLike] = {}
        for name, block in self.blocks.items():
            if block.parameter.spread:
                typical[name] = 0.0
                if spread := self.blocks.get(block.parameter.spread):
                    typical[block.parameter.spread] = self.priors[spread.positions[0]].quantile(0.5)
        values = {**typical, **values}
        if lacking := [name for name in self.blocks if name not in values]:
            raise InputError(f"Give a value for {listing(lacking)} too.")
        arrays = {
            name: np.atleast_1d(values[name]) if block.levels else np.asarray(values[name])[..., None]
            for name, block in self.blocks.items()
        }
        draws = np.empty((*np.broadcast_shapes(*(array.shape[:-1] for array in arrays.values())), self.size))
        for name, array in arrays.items():
            draws[..., self.blocks[name].positions] = array
        return draws
