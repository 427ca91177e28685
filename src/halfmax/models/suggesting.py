"""The models that a table's columns call for, and those that may mend a misfit."""

import numpy as np

from halfmax.data.dataset import Dataset
from halfmax.data.trends import trend
from halfmax.errors import InputError
from halfmax.models.catalogue import MM

_MECHANISMS = ("competitive", "uncompetitive", "noncompetitive", "mixed")


def usual_models(data: Dataset) -> tuple[str, ...]:
    def varies(name: str) -> bool:
        if name not in data.columns:
            return False
        if name != "substrate":
            return data.varies(name)
        # Blanks without substrate make no series of it.
        values = data.numbers(name)[data.fitted]
        return len(np.unique(values[values > 0])) > 1

    if varies("dose") and varies("substrate"):
        raise InputError(
            f"Both dose and substrate vary in {data.source}. Rename the dose 'inhibitor', or use --by substrate."
        )
    if varies("inhibitor") and varies("substrate"):
        return MM, *_MECHANISMS
    if varies("inhibitor") and data.has_curves:
        return "competitive", "slow-binding", "covalent"
    if varies("inhibitor") or (varies("dose") and not data.has_curves):
        return ("dose-response",)
    if varies("substrate_b"):
        return "ordered", "ping-pong"
    if varies("added_product"):
        return MM, "product-inhibition"
    if not varies("substrate") and varies("ligand"):
        return ("binding",)
    if not varies("substrate") and varies("ph") and not data.has_curves:
        return "ph-bell", "ph-rising", "ph-falling"
    falls = data.response == "response" and varies("substrate") and trend(data, "substrate") < 0
    return ("dose-response",) if falls else (MM, "hill")


def revisions(law: str, data: Dataset) -> list[str]:
    """Each differs from the law by one thing."""
    base, *artefacts = law.split("+")
    if base in ("dose-response", "binding") or base.startswith("ph-"):
        return []
    others = ["hill", "substrate-inhibition"] if base in (MM, "hill", "substrate-inhibition") else []
    others += ["product-inhibition", "reversible"] if others and data.has_curves else []
    others += ["mixed"] if base in _MECHANISMS else []
    others += ["morrison"] if base in _MECHANISMS and "enzyme" in data.columns else []
    others += ["slow-binding", "covalent"] if base in _MECHANISMS and data.has_curves else []
    added = ["background", "inner-filter", *(["inactivation", "lag", "photobleaching"] if data.has_curves else [])]
    return [
        *("+".join([other, *artefacts]) for other in others if other != base),
        *(f"{law}+{name}" for name in added if name not in artefacts),
    ]
