"""Small linear systems, inside kernels. Most entries of a scheme's matrix are zero, and those are skipped."""

from halfmax.engine.native import Pointer, after, inlined


@inlined
def add_multiple(target: Pointer, factor: float, source: Pointer, count: int) -> None:
    for item in range(count):
        target[item] += factor * source[item]


@inlined
def _swap(rows: Pointer, first: int, second: int, width: int) -> None:
    for item in range(width):
        one, other = first * width + item, second * width + item
        rows[one], rows[other] = rows[other], rows[one]


@inlined
def factorise(matrix: Pointer, size: int, weights: Pointer, pivots: Pointer) -> None:
    """LU in place, with the diagonal inverted. `weights` free the rows of units, and are swapped along with them."""
    for column in range(size):
        # Any pivot that isn't tiny will do, and the diagonal keeps the most zeros.
        best, largest = column, 1e3 * abs(matrix[column * size + column]) * weights[column]
        for row in range(column + 1, size):
            if abs(matrix[row * size + column]) * weights[row] > largest:
                best, largest = row, abs(matrix[row * size + column]) * weights[row]
        pivots[column] = best
        if best != column:
            _swap(matrix, column, best, size)
            weights[best] = weights[column]
        pivot = after(matrix, column * size + column)
        pivot[0] = inverse = 1 / pivot[0]
        for row in range(column + 1, size):
            entry = after(matrix, row * size + column)
            if entry[0] != 0:
                entry[0] *= inverse
                add_multiple(after(entry, 1), -entry[0], after(pivot, 1), size - column - 1)


@inlined
def solve(matrix: Pointer, size: int, pivots: Pointer, sides: Pointer, width: int) -> None:
    """Replace `sides`, which has `width` columns, by the solution."""
    for row in range(size):
        if pivots[row] != row:
            _swap(sides, row, int(pivots[row]), width)
        for column in range(row):
            if matrix[row * size + column] != 0:
                add_multiple(
                    after(sides, row * width), -matrix[row * size + column], after(sides, column * width), width
                )
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            if matrix[row * size + column] != 0:
                add_multiple(
                    after(sides, row * width), -matrix[row * size + column], after(sides, column * width), width
                )
        for item in range(width):
            sides[row * width + item] *= matrix[row * size + row]
