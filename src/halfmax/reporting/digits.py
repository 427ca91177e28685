"""Numbers with only the digits that their errors support."""

import math
import re

import numpy as np


def rounded(value: float, error: float) -> str:
    """The value to the second significant digit of its error, and to at least two digits of its own."""
    if value == 0 or not math.isfinite(value) or not 0 < error < math.inf:
        return f"{value:.6g}"
    size = math.floor(math.log10(abs(value)))
    last = min(math.floor(math.log10(error)) - 1, size - 1)
    if -5 < size < 6:
        return f"{round(value, -last):.{max(0, -last)}f}"
    return _as_power(value, size - last)


def mean_and_sd(mean: float, sd: float) -> str:
    if 1e-4 < sd < 1e5 and abs(mean) < 1e6:
        places = 1 - math.floor(math.log10(sd))
        return " ± ".join(f"{round(value, places):z.{max(0, places)}f}" for value in (mean, sd))
    shown = rounded(mean, sd)
    return f"{shown} ± {_as_power(sd, 1) if 'e' in shown and sd else rounded(sd, sd)}"


def _as_power(value: float, decimals: int) -> str:
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", f"{value:.{decimals}e}")


def r_squared_text(share: float | None) -> str:
    if share is None:
        return "-"
    return f"{share:z.{int(np.clip(1 - math.floor(math.log10(max(1 - share, 1e-12))), 3, 8))}f}"
