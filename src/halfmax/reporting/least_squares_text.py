"""Our constants beside those of least squares, since that is what users will check them against."""

from collections.abc import Sequence

from halfmax.analysis.finding import Finding
from halfmax.analysis.least_squares import differences, least_squares
from halfmax.inference.fit import Fit
from halfmax.reporting.digits import mean_and_sd, rounded
from halfmax.reporting.phrases import Row, estimate_row
from halfmax.reporting.symbols import plain_symbol


def beside_least_squares(fit: Fit, findings: Sequence[Finding]) -> tuple[list[tuple[Row, str, str]], str]:
    """For each constant our row, their value with its standard error, and their interval. Then how the two compare."""
    theirs, rows = least_squares(fit), []
    for label, each in theirs.items():
        if fit.parameters[label].sd == 0:
            continue
        ours = estimate_row(label, fit.parameters[label])
        if each is None:
            rows.append((ours, "unstable", ""))
        elif each.is_exact:
            rows.append((ours, f"{each.value:.6g}", "an exact fit"))
        else:
            ends = " to ".join(rounded(end, each.error) for end in (each.lower, each.upper))
            rows.append((ours, mean_and_sd(each.value, each.error), ends))
    return rows, " ".join(differences(fit, theirs, findings, plain_symbol)) or "The two agree."
