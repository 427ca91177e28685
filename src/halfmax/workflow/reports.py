"""A report of fits, with the answers that it gives unasked: the next wells, and the times from the readings."""

import hashlib
import warnings
from collections.abc import Mapping
from typing import Any

from halfmax.analysis.reading_times import ReadingTimes
from halfmax.analysis.result import Result
from halfmax.data.reading import to_csv
from halfmax.designing.proposal import Plan
from halfmax.designing.stopping import SURE
from halfmax.errors import InputError
from halfmax.inference.sample import Progress, silent
from halfmax.reporting.contents import Contents
from halfmax.reporting.html import brief_page, report_page
from halfmax.reporting.potency_text import lacks_ic50
from halfmax.workflow.aims import USUAL_WELLS, Aim
from halfmax.workflow.proposals import proposal_for
from halfmax.workflow.running import Fits
from halfmax.workflow.time_checks import time_check

# Beyond this cost of solving a model once, choosing wells takes longer than a report should.
_MOST_SOLVING_WORK = 20_000
_ASK = "'halfmax next' chooses them."


def report_of(
    fits: Fits,
    progress: Progress = silent,
    *,
    plan: Plan | str | None = None,
    campaign: Mapping[str, Any] | None = None,
) -> str:
    plan = _next_wells(fits, progress) if plan is None else plan
    progress("drawing the report", 0.5)
    digest = hashlib.sha256(to_csv(fits.table).encode(errors="replace")).hexdigest()
    study = fits.study.as_stored(fits.table).to_toml()
    try:
        return report_page(Contents(fits, fits.origin, study, digest, fits.study.about, plan, _times(fits), campaign))
    except Exception as error:
        # The fits may have taken minutes, and are saved only together with a report.
        warnings.warn(f"The report is cut short, by a fault in halfmax: {error!r}", RuntimeWarning, stacklevel=1)
        return brief_page(fits, repr(error))


def _next_wells(fits: Fits, progress: Progress) -> Plan | str:
    """For the mechanism, or once that is settled for the constant that is known least."""
    if not fits.best.diagnostics.passed:
        return "No wells are chosen from a fit that failed its diagnostics. Mend that first, as the findings say."
    if lacks_ic50(fits.best):
        return "More wells at these doses would tell little. Try higher doses, with controls at zero dose."
    if fits.best.model.group:
        return f"Wells are chosen for one {fits.best.model.group} at a time, by 'halfmax next' with --where."
    if any(fit.problem.solving_work > _MOST_SOLVING_WORK for fit in fits.values()):
        return f"For a scheme of this size the best wells take a while to find. {_ASK}"
    verdict = fits.ranking.verdict
    try:
        is_settled = verdict and verdict.probability >= SURE and not fits.ranking.unranked
        asked = _best_alone(fits) if is_settled else fits
        return proposal_for(asked, Aim(wells=USUAL_WELLS), progress).plan
    except (InputError, ArithmeticError, ValueError) as error:
        # The fits must be saved whatever becomes of this.
        return f"No wells could be chosen. {error}"


def _best_alone(fits: Fits) -> Result:
    return Result(fits.title, [fits.best], findings=[])


def _times(fits: Fits) -> ReadingTimes | None:
    best = fits.best
    if best.data.response != "product" or best.model.is_scheme or not best.diagnostics.passed:
        return None
    try:
        times = time_check(_best_alone(fits)).models[best.name]
    except InputError:
        return None
    # Only a rising curve tells the time.
    return times if times.finite.any() else None
