"""Backward differentiation formulas of orders one to five, for stiff systems.

The past is kept as modified divided differences (Brenan, Campbell and Petzold, chapter 5), so every step may have its
own length. Every step also has its own Jacobian. Then Newton's method is all but done in one iteration, and the
sensitivities, whose equations are linear, take one solution with the same factors.
"""

import math

from halfmax.engine.equations import CHANGE, JACOBIAN
from halfmax.engine.linear import add_multiple, factorise, solve
from halfmax.engine.native import Pointer, Struct, after, call, floats, inlined, integers
from halfmax.engine.stepping import ARRIVED, FAILED, allow_for_rounding, note_sizes, parts, stepper

_HIGHEST = 5
_ROWS = _HIGHEST + 3
_ITERATIONS, _CONVERGED = 4, 0.01


def implicit_work(states: int, size: int) -> int:
    return (_ROWS + 2) * size + 2 * states**2 + 6 * states + 4 * _ROWS


@inlined
def _norm(vector: Pointer, weights: Pointer, count: int) -> float:
    total = 0.0
    for item in range(count):
        total += (vector[item] * weights[item]) ** 2
    return math.sqrt(total)


@inlined
def _growth(error: float, order: int) -> float:
    """The factor on the step that would bring this error well within the tolerance."""
    return math.pow(4 * error + 1e-10, -1 / (order + 1))


@stepper
def backward_differences(course: Struct, run: Struct, inputs: Pointer, out: Pointer, work: Pointer) -> float:
    equations, states, size, width = course.equations, course.states, run.size, run.width
    _, floors, _, y, table = parts(course, work)
    between = after(table, _ROWS * size)
    # The Jacobian's task fills these three.
    change = after(between, size)
    by_state = after(change, states)
    by_parameter = after(by_state, states * states)
    matrix = after(by_parameter, size - states)
    weights = after(matrix, states * states)
    row_weights, pivots = after(weights, states), after(weights, 2 * states)
    moved, trend = after(weights, 3 * states), after(weights, 4 * states)
    # The time back to each earlier point, from the last point and from the next.
    ages = after(weights, 5 * states)
    next_ages, stretches, shares = after(ages, _ROWS), after(ages, 2 * _ROWS), after(ages, 3 * _ROWS)
    time, read_items = floats(course.time), integers(course.read_items)
    reads, with_slopes = course.reads * (1 + course.dynamic) if width > 1 else course.reads, width - 1
    origin, t, end, reading = run.origin, run.t, run.end, run.reading
    step, order, at_order, refusals = run.step / 8, 1, 0, 0

    for item in range(_ROWS * size + 2 * size + states * states):
        table[item] = y[item] if item < size else 0.0
    call(equations, (CHANGE, with_slopes, origin + t, y, inputs, between))
    add_multiple(after(table, size), step, between, size)
    for row in range(_ROWS):
        ages[row] = row * step
    while t < end:
        reached = t + step if t + step < end else end
        step, now = reached - t, origin + reached
        run.steps += 1
        if not step > 0 or run.steps > run.most_steps:
            return FAILED

        # Extrapolate. The formula is then y - extrapolated = reach * (change - trend).
        stretches[0], shares[0], next_ages[0] = 1.0, 0.0, 0.0
        for row in range(1, _ROWS):
            next_ages[row] = ages[row - 1] + step
            stretches[row] = stretches[row - 1] * next_ages[row] / ages[row]
            shares[row] = shares[row - 1] + 1 / next_ages[row]
        reach = 1 / shares[order]
        for state in range(states):
            value, slope = 0.0, 0.0
            for row in range(order, -1, -1):
                value += stretches[row] * table[row * size + state]
                slope += shares[row] * stretches[row] * table[row * size + state]
            y[state], trend[state], moved[state] = value, slope, 0.0
            weights[state] = row_weights[state] = 1 / (run.tolerance * (abs(table[state]) + floors[state]))
        call(equations, (JACOBIAN, with_slopes, now, y, inputs, change))
        for item in range(states * states):
            # An infinite slope, as of a root at zero, would freeze its state.
            matrix[item] = -reach * by_state[item] if abs(by_state[item]) < math.inf else 0.0
        for state in range(states):
            matrix[state * states + state] += 1
        factorise(matrix, states, row_weights, pivots)

        error = math.inf
        for iteration in range(_ITERATIONS):
            if iteration:
                call(equations, (CHANGE, 0, now, y, inputs, change))
            for state in range(states):
                change[state] = reach * (change[state] - trend[state]) - moved[state]
            solve(matrix, states, pivots, change, 1)
            for state in range(states):
                moved[state] += change[state]
                y[state] += change[state]
            if _norm(change, weights, states) < _CONVERGED:
                error = _norm(moved, weights, states) * step / next_ages[order + 1]
                break
        if not error <= 1:
            for state in range(states):
                if abs(moved[state]) * weights[state] > 1:
                    allow_for_rounding(course, run, work, state, weights[state])
            refusals += 1
            step *= _growth(error, order) if error < 100 and refusals < 3 else 0.25
            if refusals > 1 and order > 1:
                order, at_order = order - 1, 0
            continue

        if with_slopes:
            slopes = after(y, states)
            for item in range(size - states):
                slopes[item] = reach * by_parameter[item]
            for row in range(order):
                share = stretches[row] * (1 - reach * shares[row])
                add_multiple(slopes, share, after(table, row * size + states), size - states)
            solve(matrix, states, pivots, slopes, course.dynamic)
        for item in range(size):
            between[item] = y[item]
        for row in range(order + 2):
            past, stretch = after(table, row * size), stretches[row]
            for item in range(size):
                past[item], between[item] = between[item], between[item] - stretch * past[item]
        for row in range(_ROWS):
            ages[row] = next_ages[row]
        note_sizes(course, work)
        t, at_order = reached, at_order + 1

        growth, chosen = _growth(error, order), order
        if at_order > order:
            lower = _growth(_norm(after(table, order * size), weights, states) * step / ages[order], order - 1)
            higher = _growth(_norm(between, weights, states) * step / ages[order + 2], order + 1)
            if order > 1 and lower > growth:
                growth, chosen, at_order = lower, order - 1, 0
            elif order < _HIGHEST and higher > growth:
                growth, chosen, at_order = higher, order + 1, 0

        while reading < run.stop and time[reading] - origin <= t:
            for row in range(order):
                shares[row] = (time[reading] - origin - t + ages[row]) / ages[row + 1]
            for index in range(reads):
                item, value = read_items[index], 0.0
                for row in range(order, 0, -1):
                    value = (value + table[row * size + item]) * shares[row - 1]
                between[item] = table[item] + value
            call(
                equations,
                (run.task, with_slopes, time[reading], between, inputs, after(out, (reading - run.first) * width)),
            )
            reading += 1
        # Steps that grow fast make the higher orders unstable.
        most = 1.0 if refusals else 2.0 if chosen < 4 else 1.4
        step, order, refusals = step * (growth if growth < most else most), chosen, 0
    return ARRIVED
