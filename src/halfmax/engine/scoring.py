"""The kernel for the log likelihood, which solves each track and has an error model's kernel score it.

A scorer gets the predictions `width` apart and its `terms`, and returns the track's log likelihood. It writes the slope
of that by each prediction to `pulls` and by each term to `term_slopes`, and after those any summary of the well.

Rates that share their terms are scored in one call, as the track `ALL_TRACKS`, and replicates are predicted once.
"""

import math

from numba import int64

from halfmax.engine.native import (
    FLOATS,
    Pointer,
    Struct,
    after,
    allocate,
    call,
    floats,
    inlined,
    integers,
    kernel,
    record_type,
    release,
)
from halfmax.engine.predictor import solve_track
from halfmax.engine.stepping import COURSE

LIKELIHOOD = record_type(
    "scorer extra terms term_positions fixed_terms readings status well_of_track twins is_additive", "floor span"
)
scorer = kernel(LIKELIHOOD, COURSE, int64, int64, FLOATS, int64, FLOATS, FLOATS, FLOATS)

# What a kernel writes beside the value that it returns.
VALUE, GRADIENT, BY_WELL, SUMMARIES = range(4)
# A summary holds the chance that the well failed, and the first and second moments of its effects.
MAX_EFFECTS = 6
WELL_SUMMARY = 1 + MAX_EFFECTS + MAX_EFFECTS**2
# The solver's relative tolerance follows the first term, the constant noise, so its error never shows in a fit.
_SHARE_OF_NOISE, LOOSEST = 5e-4, 1e-6
ALL_TRACKS = -1


@inlined
def tolerance_for(noise: float, span: float) -> float:
    tolerance = _SHARE_OF_NOISE * noise / span
    return tolerance if tolerance < LOOSEST else LOOSEST


@inlined
def readings_of(course: Struct, track: int) -> tuple[int, int]:
    """The first, and their number."""
    bounds = integers(course.bounds)
    return (0, course.tracks) if track == ALL_TRACKS else (bounds[track], bounds[track + 1] - bounds[track])


@kernel(LIKELIHOOD, COURSE, int64, FLOATS, FLOATS)
def log_likelihood(likelihood: Struct, course: Struct, task: int, values: Pointer, out: Pointer) -> float:
    """The sum over tracks. With GRADIENT or BY_WELL, that is added to `out`. Any failure gives minus infinity."""
    width, count = 1 + course.parameters if task == GRADIENT else 1, likelihood.terms
    has_twins = likelihood.twins != 0
    is_pooled, longest = has_twins and task <= GRADIENT, course.tracks if has_twins else course.longest
    together = course.tracks if is_pooled else 1
    work = allocate(course.work + 2 * count + WELL_SUMMARY + longest * (width + 1), 8)
    terms, term_slopes = after(work, course.work), after(work, course.work + count)
    pulls = after(term_slopes, count + WELL_SUMMARY)
    predicted, bounds, total = after(pulls, longest), integers(course.bounds), 0.0
    for first in range(0, course.tracks, together):
        positions = after(integers(likelihood.term_positions), first * count)
        for term in range(count):
            terms[term] = values[positions[term]] if positions[term] >= 0 else floats(likelihood.fixed_terms)[term]
        tolerance = tolerance_for(terms[0] + likelihood.floor, likelihood.span) if likelihood.is_additive else LOOSEST
        score, is_solved = -math.inf, True
        expected = after(predicted, first * width * has_twins)
        for track in range(first, first + together):
            twin, own = (
                integers(likelihood.twins)[track] if has_twins else track,
                after(expected, (track - first) * width),
            )
            if twin == track:
                is_solved = is_solved and solve_track(course, track, values, own, width, tolerance, work) > 0
            else:
                for item in range(width):
                    own[item] = predicted[twin * width + item]
        if is_solved:
            scored = ALL_TRACKS if is_pooled else first
            score = call(
                likelihood.scorer, (likelihood, course, scored, task, expected, width, terms, pulls, term_slopes)
            )
        score = score if score < math.inf else -math.inf
        total += score
        if task == BY_WELL:
            out[integers(likelihood.well_of_track)[first]] += score
        elif task == SUMMARIES:
            for item in range(WELL_SUMMARY):
                out[first * WELL_SUMMARY + item] = term_slopes[count + item] if score > -math.inf else math.nan
        elif score == -math.inf:
            break
        elif task == GRADIENT:
            for track in range(first, first + together):
                slots = after(integers(course.slot_values), track * course.parameters)
                for slot in range(course.parameters):
                    slope = 0.0
                    for index in range(bounds[track] - bounds[first], bounds[track + 1] - bounds[first]):
                        slope += pulls[index] * expected[index * width + 1 + slot]
                    out[slots[slot]] += slope
            for term in range(count):
                if positions[term] >= 0:
                    out[positions[term]] += term_slopes[term]
    release(work)
    return total
