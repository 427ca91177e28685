"""Dose responses that give no IC50, whose draws a report must not show as if they were estimates."""

from halfmax.inference.fit import Fit
from halfmax.models.doses import DOSE_RESPONSE, dose_column

# The default prior puts the IC50 of a flat response further than this above the highest dose, and nothing else does.
_OUT_OF_REACH = 1e20
POTENCIES = ("ic50", "pic50", "ki")


def is_taken_as_flat(fit: Fit) -> bool:
    """Whether the IC50 was only put out of the way, since the response shows no trend."""
    if not fit.model.law.startswith(DOSE_RESPONSE) or "ic50" not in fit.draws:
        return False
    return bool(fit.draws["ic50"].min() > _OUT_OF_REACH * fit.data.largest(dose_column(fit.model, fit.data)))


def lacks_ic50(fit: Fit) -> bool:
    return is_taken_as_flat(fit) or ("ic50" in fit.parameters and fit.parameters["ic50"].beyond_doses is not None)
