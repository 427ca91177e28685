"""What the integrators share: their records, their working memory and the measure of error.

A stepper carries the states from `run.t` to `run.end`, both counted from `run.origin`, and fills in the readings up to
`run.stop` on its way.
"""

from halfmax.engine.native import FLOATS, Pointer, Struct, after, floats, inlined, kernel, record_reader, record_type

COURSE = record_type(
    "equations solver stepper stiff_stepper failures states dynamic parameters conditions tracks longest work "
    "bounds signal start time slot_values condition_values jumps jump_times jump_tasks depths reads read_items",
    "tolerance",
)
course_at = record_reader(COURSE)
RUN = record_type("task width size first reading stop steps most_steps", "origin t end step tolerance")
run_at = record_reader(RUN)
RUN_SIZE = RUN.size // 8
stepper = kernel(COURSE, RUN, FLOATS, FLOATS, FLOATS)

FAILED, ARRIVED, STIFF = 0.0, 1.0, 2.0
# A state's error is relative to its own size, until it has fallen to this share of its own peak. One that a signal
# reads is followed further, since it may be read on a log scale.
HIDDEN_DEPTH, READ_DEPTH = 1e-6, 1e-12
# An error under this share of a state's peak may be mere rounding.
_ROUNDING = 1e-13


@inlined
def parts(course: Struct, work: Pointer) -> tuple[Pointer, Pointer, Pointer, Pointer, Pointer]:
    """For each state its peak, its floor, and its floor while rising from zero. Then `y`, and the stepper's own."""
    states = course.states
    y = after(work, 3 * states)
    return work, after(work, states), after(work, 2 * states), y, after(y, states * (1 + course.dynamic))


@inlined
def note_sizes(course: Struct, work: Pointer) -> None:
    """Set each floor, below which a state's error is held to an absolute size."""
    peaks, floors, first_floors, y, _ = parts(course, work)
    for state in range(course.states):
        rising = abs(y[state]) >= peaks[state]
        peaks[state] = abs(y[state]) if rising else peaks[state]
        floor = floats(course.depths)[state] * peaks[state] + (first_floors[state] if rising else 0.0) + 1e-280
        floors[state] = floor if rising or floor > 0.9 * floors[state] else 0.9 * floors[state]


@inlined
def allow_for_rounding(course: Struct, run: Struct, work: Pointer, state: int, weight: float) -> None:
    """Raise, for a while, the floor of a state that spoiled a step.

    One that is fed by the difference of two large amounts ends up as noise, which no shorter step would mend.
    """
    peaks, floors, _, _, _ = parts(course, work)
    if _ROUNDING * peaks[state] * weight > 1:
        floors[state] = 10 / (weight * run.tolerance)
