"""How the amount of enzyme enters a model: by the formula's own words, or as a factor on vmax."""

from dataclasses import replace

from halfmax.data.dataset import Dataset
from halfmax.data.enzyme import Enzyme, Turnover
from halfmax.data.units import Unit
from halfmax.errors import InputError
from halfmax.models.expressions import Expression, Name, Number, names_in
from halfmax.models.model import Model, Parameter
from halfmax.models.priors import Prior
from halfmax.models.scales import rate_unit

MOST_ENZYME = "_most_enzyme"
SITES = "_sites"
ENZYME_FACTOR = "enzyme_factor"


def with_enzyme(model: Model, dataset: Dataset, enzyme: Enzyme) -> Model:
    constants, parameters = dict(model.constants), model.parameters
    changes: dict[str, Expression] = {}
    if _named(model, "enzyme"):
        constants[SITES] = (enzyme.sites or 1) * enzyme.in_moles(dataset.unit("enzyme"))[1]
        changes["enzyme"] = Name("enzyme") * Name(SITES)
        if spread := enzyme.spread(dataset):
            prior = Prior.of("LogNormal", mu=0, sigma=spread)
            parameters += (Parameter(ENZYME_FACTOR, prior, Unit(), role="internal", guess=Number(1.0)),)
            changes["enzyme"] *= Name(ENZYME_FACTOR)
    # A user's formula that names the enzyme has said how the rate depends on it.
    if (vmax := _named(model, "vmax")) and "enzyme" in dataset.columns and (model.law or not changes):
        constants[MOST_ENZYME] = dataset.largest("enzyme")
        changes[vmax] = Name(vmax) * Name("enzyme") / Name(MOST_ENZYME)
    return replace(model.substituted(changes), parameters=parameters, constants=constants)


def turnover_for(model: Model, dataset: Dataset, enzyme: Enzyme) -> Turnover | None:
    if "enzyme" not in dataset.columns:
        return enzyme.per_mass(rate_unit(dataset))
    try:
        return enzyme.turnover(dataset, rate_unit(dataset))
    except InputError:
        # A column alone doesn't ask for kcat, and a formula may want the amount for itself.
        if enzyme == Enzyme() or SITES in model.constants:
            return None
        raise


def _named(model: Model, word: str) -> str | None:
    """The word as the formula spells it."""
    return next((name for name in names_in(*model.formulas) if name.lower() == word), None)
