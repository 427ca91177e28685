"""nutpie's NUTS in the whitened space, with longer adaptation and smaller steps while its diagnostics fail."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow
from numba import int64, uint64

from halfmax.arrays import Flags, Floats
from halfmax.engine.density import posterior
from halfmax.engine.native import (
    FLOATS,
    Pointer,
    Record,
    Struct,
    after,
    allocate,
    call,
    floats,
    kernel,
    record_type,
    release,
)
from halfmax.engine.problem import Problem
from halfmax.engine.scoring import GRADIENT
from halfmax.inference.deferring import deferred
from halfmax.inference.diagnostics import MIN_ESS, Diagnostics
from halfmax.inference.mixing import diagnose
from halfmax.inference.modes import Mode
from halfmax.inference.sample import CHAINS, Progress, Sample
from halfmax.inference.whitening import Blocks, from_draws

# nutpie needs ArviZ only to label a trace, and that takes longer to load than most runs of NUTS.
with deferred("arviz"):
    import nutpie
    from nutpie.compile_pymc import CompiledPyMCModel

_WHITENED = record_type("posterior record centre shared_count own_count shared coupling own")
_STATISTICS = ("diverging", "energy", "depth", "n_steps", "step_size", "logp")


@dataclass(frozen=True)
class Attempt:
    """`thin` runs the chains that many times as long as the draws that are kept."""

    tune: int
    target_accept: float
    thin: int = 1


ATTEMPTS = (Attempt(200, 0.8), Attempt(600, 0.95, 2), Attempt(1000, 0.99, 3), Attempt(2000, 0.998, 12))
# The last attempt is for small problems, where it takes seconds. This counts the readings predicted by the one before.
_WORK_FOR_LAST_ATTEMPT = 2e8
_ACCEPT_FOR_BENDS = 0.88


@kernel(uint64, FLOATS, FLOATS, FLOATS, _WHITENED, returns=int64)
def _whitened_density(size: int, white: Pointer, gradient: Pointer, density: Pointer, space: Struct) -> int:
    """nutpie's callback. A positive status marks the point as a divergence."""
    work = allocate(2 * int64(size), 8)
    point, slopes = work, after(work, int64(size))
    shared, own, centre = space.shared_count, space.own_count, floats(space.centre)
    for backwards in range(2):
        for row in range(int64(size)):
            local = row - shared
            across = (
                after(floats(space.shared), row * shared)
                if local < 0
                else after(floats(space.coupling), local * shared)
            )
            within, first = after(floats(space.own), local * own), row - local % own if local >= 0 else 0
            if backwards:
                for column in range(shared):
                    gradient[column] += across[column] * slopes[row]
                for column in range(own if local >= 0 else 0):
                    gradient[first + column] += within[column] * slopes[row]
            else:
                point[row], gradient[row] = centre[row], 0.0
                for column in range(shared):
                    point[row] += across[column] * white[column]
                for column in range(own if local >= 0 else 0):
                    point[row] += within[column] * white[first + column]
        if not backwards:
            density[0] = call(space.posterior, (space.record, GRADIENT, point, slopes))
    release(work)
    return 0 if density[0] > -math.inf else 4


@kernel(uint64, uint64, FLOATS, FLOATS, _WHITENED, returns=int64)
def _keep_draw(size: int, kept_size: int, white: Pointer, out: Pointer, space: Struct) -> int:
    for position in range(int64(size)):
        out[position] = white[position]
    return 0


def compile_callbacks() -> tuple[Any, Any]:
    return _whitened_density.compiled, _keep_draw.compiled


def nuts_samples(
    problem: Problem,
    modes: list[Mode],
    draws: int,
    rng: np.random.Generator,
    progress: Progress,
    inside: Callable[[Floats], Flags] | None = None,
) -> Iterator[Sample]:
    """One sample for each attempt that could help. Chains start from all the modes, so that R-hat sees them.

    With `inside`, only the points in that region are kept and judged. A chain that is watched only there is a chain
    of that part of the posterior.
    """
    centre, whitening = modes[0].point, modes[0].whitening
    # Several noise terms trade off along sharp bends, where the usual step diverges.
    attempt = replace(ATTEMPTS[0], target_accept=_ACCEPT_FOR_BENDS) if problem.model.effects else ATTEMPTS[0]
    diagnostics = None
    for number, planned in enumerate(ATTEMPTS):
        attempt = _remedy(planned, attempt, diagnostics) if diagnostics else attempt
        stage = "NUTS" if number == 0 else f"NUTS, try {number + 1} with smaller steps"
        starts = [whitening.solve(_near(problem, modes[chain % len(modes)], rng) - centre) for chain in range(CHAINS)]
        white, statistics = _run(
            problem, centre, whitening, starts, attempt, draws, rng, lambda share, s=stage: progress(s, share)
        )
        points = (centre + whitening.times(white)).reshape(CHAINS * draws, -1)
        chosen = np.arange(len(points)) if inside is None else np.flatnonzero(inside(points))
        if len(chosen) < len(points) / 4:
            return
        kept = chosen[: len(chosen) - len(chosen) % CHAINS].reshape(CHAINS, -1)
        flat, values = points[kept.ravel()], problem.to_values(points[kept])
        # A fixed value has no spread to judge, so its idle coordinate stands in.
        judged = np.where(np.ptp(values, axis=(0, 1)) > 0, values, points[kept])
        diagnostics = diagnose(judged, int(statistics["diverging"].sum()), len(modes))
        yield Sample(points, np.isin(np.arange(len(points)), kept) / kept.size, kept, diagnostics, None, statistics)
        stuck_apart = not (diagnostics.rhat or 0) < 1.2
        work = statistics["n_steps"].sum() * attempt.thin * problem.work
        too_dear = planned == ATTEMPTS[-2] and work > _WORK_FOR_LAST_ATTEMPT
        if len(flat) < MIN_ESS or (stuck_apart and number > 0) or too_dear:
            return
        if not stuck_apart and diagnostics.ess_bulk > 10:
            centre, whitening = flat.mean(axis=0), from_draws(problem.layout, flat)


def _remedy(planned: Attempt, last: Attempt, failed: Diagnostics) -> Attempt:
    """A near miss needs only a part of the planned attempt: smaller steps, or else longer chains."""
    if replace(failed, divergences=0, ess_tail=failed.ess_tail / 1.5).passed:
        return replace(planned, tune=planned.tune // 2, thin=last.thin)
    if not failed.divergences and min(failed.ess_bulk, failed.ess_tail) > MIN_ESS / 2:
        return replace(last, thin=2 * last.thin)
    return planned


def _near(problem: Problem, mode: Mode, rng: np.random.Generator) -> Floats:
    """A random point about a mode, drawn nearer where a curved ridge would make it absurdly unlikely."""
    offset = mode.whitening.times(rng.standard_normal(problem.size))
    points = mode.point + np.array([1, 0.5, 0.2, 0.05, 0])[:, None] * offset
    plausible = problem.log_density_and_gradient(points)[0] > mode.log_density - 2 * problem.size - 10
    return np.asarray(points[np.argmax(plausible)])


def _run(
    problem: Problem,
    centre: Floats,
    whitening: Blocks,
    starts: list[Floats],
    attempt: Attempt,
    draws: int,
    rng: np.random.Generator,
    progress: Any,
) -> tuple[Floats, dict[str, Any]]:
    space = Record(
        _WHITENED,
        posterior=posterior,
        record=problem.posterior_record,
        centre=centre,
        shared_count=problem.layout.shared,
        own_count=problem.layout.per_curve,
        **vars(whitening),
    )
    size, statistics = problem.size, []
    white: list[Floats] = []

    def begin(start: Floats) -> Any:
        # Of nutpie's model classes, this is the one that takes compiled callbacks. Nothing in it needs PyMC.
        model = CompiledPyMCModel(
            compiled_logp_func=_whitened_density.compiled,
            compiled_expand_func=_keep_draw.compiled,
            initial_point_func=lambda _seed: start,
            user_data=space.memory,
            n_expanded=size,
            shape_info=(["white"], [slice(0, size)], [(size,)]),
            _n_dim=size,
            _shapes={"white": (size,)},
            **dict.fromkeys(("dims", "_coords", "logp_func", "expand_func")),
            shared_data={},
            shared_var_keys={},
        )
        return nutpie.sample(
            model,
            draws=draws * attempt.thin,
            tune=attempt.tune,
            target_accept=attempt.target_accept,
            chains=1,
            seed=int(rng.integers(2**63)),
            blocking=False,
            progress_bar=False,
            return_raw_trace=True,
            progress_callback=lambda chains: progress(
                (len(white) + chains[0].finished_draws / chains[0].total_draws) / CHAINS
            ),
        )

    # One sampler for each chain, since nutpie doesn't tell the function for starting points which chain asks.
    running = [begin(start) for start in starts]
    try:
        for sampler in running:
            [positions], [stats] = sampler.wait().get_arrow_trace()
            white.append(
                pyarrow.array(positions.column("white")).flatten().to_numpy().reshape(-1, size)[attempt.tune :]
            )
            statistics.append(
                {
                    name: np.asarray(stats.column(name).to_numpy())[attempt.tune :].reshape(draws, -1)
                    for name in _STATISTICS
                }
            )
    except BaseException:
        for sampler in running[len(white) :]:
            sampler.cancel()
        raise
    stacked = {name: np.array([chain[name] for chain in statistics]) for name in _STATISTICS}
    kept = {name: array.any(axis=-1) if name == "diverging" else array[..., 0] for name, array in stacked.items()}
    return np.array(white)[:, :: attempt.thin], kept
