"""A model's formulas as one compiled function, cached on disk by their content."""

import hashlib
import importlib.util
import os
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from numba import float64, int64

from halfmax.engine.native import FLOATS, Kernel, cache_folder
from halfmax.models.expressions import Expression, Name, names_in, substitute
from halfmax.models.model import Model, State

# What the compiled function is asked for. Signal `i` is task OBSERVE + i, and an amplitude's factor follows them.
# The kinds of jump count down from JUMP.
JUMP, INITIAL, CHANGE, JACOBIAN, OBSERVE = range(-1, 4)
_SIGNATURE = float64(int64, int64, float64, FLOATS, FLOATS, FLOATS)


@dataclass(frozen=True)
class System:
    """Formulas in which states are y0, y1, ..., inputs v0, v1, ... and time t. No user's text is left in them.

    The first `slots` inputs are parameters, and the first `dynamic` of those act on the states.
    """

    initial: tuple[Expression, ...]
    change: tuple[Expression, ...]
    signals: tuple[Expression, ...]
    jumps: tuple[tuple[Expression, ...], ...]
    dynamic: int
    slots: int


@dataclass(frozen=True)
class Equations:
    """`kernel(task, with_slopes, t, y, v, out)`, where `v` holds the `parameters` and then the `conditions`.

    `y`, and `out` for the states, hold each state and then each state's slopes by the dynamic parameters. For a
    signal, `out` holds its value and then its slope by each parameter. For JACOBIAN it holds the change, its matrix of
    slopes by the states, and with slopes that by the dynamic parameters; entries that are always zero aren't written.

    `read` lists the states that any signal reads, and `jump_tasks` has the task for each of the model's jumps.
    """

    kernel: Kernel
    parameters: list[str]
    conditions: list[str]
    dynamic: int
    read: list[int]
    jump_tasks: list[int]


def compile_equations(model: Model, *, has_clock: bool) -> Equations:
    """Without a clock, as for rates, `time` is a column like any other. The solver's time is always `_clock`."""
    observed = (*model.signals.values(), *([model.amplitude.factor] if model.amplitude else []))
    jumps = tuple(
        tuple(jump.values.get(state.name, Name(state.name)) for state in model.states) for jump in model.jumps
    )
    return _compiled(model.states, observed, jumps, frozenset(each.name for each in model.parameters), has_clock)


@lru_cache(256)
def _compiled(
    states: tuple[State, ...],
    observed: tuple[Expression, ...],
    jumps: tuple[tuple[Expression, ...], ...],
    fitted: frozenset[str],
    has_clock: bool,
) -> Equations:
    initial, change = [state.initial for state in states], [state.change for state in states]
    kinds = list(dict.fromkeys(jumps))
    acting = names_in(*initial, *change, *(formula for kind in kinds for formula in kind))
    renamed = {state.name: Name(f"y{index}") for index, state in enumerate(states)}
    renamed |= dict.fromkeys(["_clock", "time"] if has_clock else ["_clock"], Name("t"))
    used = [name for name in dict.fromkeys(acting + names_in(*observed)) if name not in renamed]
    parameters = [name for name in used if name in fitted]
    conditions = [name for name in used if name not in fitted]
    renamed |= {name: Name(f"v{index}") for index, name in enumerate(parameters + conditions)}
    dynamic = len(fitted.intersection(acting))

    def plain(formulas: Iterable[Expression]) -> tuple[Expression, ...]:
        return tuple(substitute(formula, renamed) for formula in formulas)

    system = System(plain(initial), plain(change), plain(observed), tuple(map(plain, kinds)), dynamic, len(parameters))
    read = [index for index, state in enumerate(states) if state.name in names_in(*observed)]
    return Equations(_kernel(system), parameters, conditions, dynamic, read, [JUMP - kinds.index(j) for j in jumps])


@cache
def _kernel(system: System) -> Kernel:
    name = f"halfmax_equations_{hashlib.sha256(repr(system).encode()).hexdigest()[:24]}"
    path = cache_folder() / f"{name}.py"
    if not path.exists():
        from halfmax.engine.source import generate_source

        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, suffix=".part", delete=False) as file:
            file.write(generate_source(system))
        try:
            os.replace(file.name, path)
        except PermissionError:
            # Windows won't replace a file that is open: another process has just written the same, and is reading it.
            Path(file.name).unlink()
            if not path.exists():
                raise
    specification = importlib.util.spec_from_file_location(name, path)
    assert specification is not None
    assert specification.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return Kernel(module.equations, _SIGNATURE)
