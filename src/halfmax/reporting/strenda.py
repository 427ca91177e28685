"""What STRENDA asks of a published enzyme assay, with what the study gives and what it still lacks."""

from collections.abc import Mapping

import numpy as np

from halfmax.analysis.result import Result
from halfmax.data.dataset import CONCENTRATIONS, Dataset
from halfmax.errors import plural
from halfmax.reporting.phrases import constant_rows, unit_after

# What only the experimenter knows, by its key under `about`.
ASKED = {
    "enzyme": "Enzyme name",
    "ec": "EC number",
    "organism": "Organism",
    "sequence": "Sequence or accession",
    "preparation": "Preparation and storage",
    "purity": "Purity",
    "reaction": "Balanced reaction",
    "temperature": "Temperature",
    "ph": "pH",
    "buffer": "Buffer",
    "salts": "Salts",
    "components": "Other components",
    "method": "Assay method",
    "initial_rates": "How initial rates were established",
    "proportionality": "Whether rate is proportional to enzyme",
    "inhibition": "Reversibility and time dependence of inhibition",
}


def strenda_fields(result: Result, about: Mapping[str, str], version: str) -> list[tuple[str, str, str]]:
    """Each field's label, its value or nothing, and the option that would give it."""
    fit, data = result.best, result.data
    known = {name: _span(data, name) for name in ("temperature", "ph") if name in data.columns}
    if data.has_curves:
        known["initial_rates"] = "Not needed: whole progress curves were fitted"
    else:
        known["initial_rates"] = " ".join(note for note in result.notes if "initial rate comes from" in note)
    known |= about
    fields = [
        (label, known.get(key, ""), f"--about '{key}=…'")
        for key, label in ASKED.items()
        if key != "inhibition" or key in known or {"inhibitor", "dose"} & set(data.columns)
    ]
    fields += [
        (f"{name.replace('_', ' ').capitalize()} concentration", _span(data, name), "--enzyme")
        for name in CONCENTRATIONS
        if name in data.columns or name == "enzyme"
    ]
    constants = [f"{row.name} {row.value} {row.unit}".strip() for row in constant_rows(fit, "constant")]
    found = {
        "Independent repeats": plural(fit.repeats, "repeat"),
        "Kind of error quoted": "Central 95% posterior interval",
        "Equation": fit.model.equation,
        "Fitting method and software": f"Bayesian inference, halfmax {version}",
        "Constants": "; ".join(constants) if fit.diagnostics.passed else "",
    }
    return [*fields, *((label, value, "") for label, value in found.items())]


def _span(data: Dataset, name: str) -> str:
    if name not in data.columns:
        return ""
    levels = np.unique(data.columns[name].values[data.fitted])
    if levels.dtype == object:
        return ", ".join(levels[:6]) + unit_after(data.unit(name))
    ends = " to ".join(dict.fromkeys(f"{each:.4g}" for each in levels[[0, -1]])) + unit_after(data.unit(name))
    return f"{ends}, {len(levels)} levels" if len(levels) > 2 else ends
