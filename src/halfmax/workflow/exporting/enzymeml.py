"""A result as an EnzymeML version 2 document: the curves, the best model and its constants."""

from collections.abc import Iterator
from typing import Any

from halfmax.data.dataset import Dataset
from halfmax.data.enzymeml.equations import unused_name
from halfmax.data.enzymeml.units import is_amount, written_unit
from halfmax.data.units import Unit, parse_unit
from halfmax.errors import InputError, plural
from halfmax.inference.estimates import variables
from halfmax.models.enzyme import MOST_ENZYME, SITES
from halfmax.models.laws import Law
from halfmax.workflow.batches.groups import Groups
from halfmax.workflow.exporting.equations import System, system_of
from halfmax.workflow.exporting.measurements import Units, is_written, measurements_of, species_columns
from halfmax.workflow.exporting.tables import by_group
from halfmax.workflow.folders import to_json
from halfmax.workflow.running import Fits


def as_enzymeml(result: Fits | Groups, maker: str) -> bytes:
    groups = by_group(result)
    for fits in groups.values():
        _check(fits.data)
    system = _system(result) or System()
    columns = [name for fits in groups.values() for name in species_columns(fits.best)]
    changing = {"product", *(system.states or ("substrate", "substrate_b"))}
    species = [
        {"id": name, "name": system.states.get(name, name), "constant": name not in changing}
        for name in dict.fromkeys([*columns, "product", *system.states])
    ]
    measurements = [
        measurement
        for group, fits in groups.items()
        if fits.data.has_curves
        for measurement in measurements_of(fits.best, fits.study.enzyme_details, group, system.empty)
    ]
    lines = [line for group, fits in groups.items() for line in _description(fits, group)]
    lines += [f"Not fitted: {error}" for error in result.errors.values()] if isinstance(result, Groups) else []
    document = {
        "version": "2.0",
        "name": result.title,
        "description": "\n".join([*lines, *omissions(result), f"Written by {maker}."]),
        "creators": [],
        "vessels": [],
        "proteins": [each for each in species if each["id"] == "enzyme"],
        "small_molecules": [each for each in species if each["id"] != "enzyme"],
        "reactions": system.reactions,
        "equations": system.equations,
        "parameters": _parameters(groups),
        "measurements": [{"id": f"measurement{count}", **each} for count, each in enumerate(measurements, 1)],
    }
    return (to_json(_without_nulls(document), 1) + "\n").encode()


def omissions(result: Fits | Groups) -> list[str]:
    """What the document can't hold."""
    tables, found = [fits.data for fits in by_group(result).values()], []
    if not tables[0].has_curves:
        found.append("EnzymeML has no place for initial rates, so the document holds no measurements.")
    elif count := sum(int((~is_written(each)).sum()) for each in tables):
        found.append(f"Left out as missing, skipped or only a limit: {plural(count, 'reading')}.")
    if _system(result) is None:
        found.append(
            "The model is only in the description: EnzymeML's equations can't hold groups, a protocol, parameters per "
            "curve, or changes of unit within a formula."
        )
    return found


def _check(data: Dataset) -> None:
    unit = data.unit(data.response)
    if "substrate" not in data.columns or data.response != ("product" if data.has_curves else "rate"):
        fault = f"has readings of {data.response}" if "substrate" in data.columns else "has no substrate column"
    elif data.has_curves and unit and not is_amount(unit):
        fault = f"has its product in {unit}, which is no concentration"
    else:
        return
    raise InputError(
        f"EnzymeML is written for a substrate with its product or rates, but {data.source} {fault}. "
        "Export .xlsx or .csv in its place."
    )


def _system(result: Fits | Groups) -> System | None:
    if isinstance(result, Groups) or result.best.model.group:
        return None
    fit, units = result.best, Units.of(result.data)
    declared = next(choice.parsed for choice in result.study.models if choice.shown == fit.name)
    # A bare number in a user's formula is in the unit of whatever stands beside it.
    is_rescaled = any(units.like(fit.data.unit(name))[1] != 1 for name in (*fit.columns, fit.data.response))
    if isinstance(declared, Law) and not declared.built_in and is_rescaled:
        return None
    return system_of(fit, declared, units.convert)


def _constants(fits: Fits, group: str | None) -> Iterator[tuple[str, str]]:
    """Each one's label in the fit, and in the document."""
    for variable in (each for each in variables(fits.best.problem) if each.role == "constant"):
        yield from ((label, label if group is None else f"{label}[{group}]") for label in variable.labels)


def _parameters(groups: dict[str | None, Fits]) -> list[dict[str, Any]]:
    """EnzymeML's bounds are those of a search, so the intervals go in the description."""
    found: dict[str, dict[str, Any]] = {}
    for group, fits in groups.items():
        for label, shown in _constants(fits, group):
            estimate = fits.best.parameters[label]
            unit, factor = Units.of(fits.data).like(parse_unit(estimate.unit or ""))
            symbol = shown if shown.isidentifier() else unused_name(shown, {each.lower() for each in found})
            found[symbol] = {
                "id": symbol,
                "name": shown if estimate.determined else f"{shown} (not determined by the data)",
                "symbol": symbol,
                "value": estimate.median * factor,
                "stderr": estimate.sd * factor,
                "unit": written_unit(unit if unit != Unit() else None),
                "constant": True,
            }
    return list(found.values())


def _description(fits: Fits, group: str | None) -> Iterator[str]:
    fit = fits.best
    yield f"{'Model' if group is None else f'Model of {group}'}: {fit.name}, {fit.model.equation}"
    if not fit.diagnostics.passed:
        yield "This fit FAILED its diagnostics. Don't use its constants."
    if verdict := fits.to_dict()["verdict"]:
        yield verdict["sentence"]
    yield "Values are posterior medians, and stderr their standard deviations. The 95% intervals are:"
    for label, shown in _constants(fits, group):
        each = fit.parameters[label]
        yield f"{shown}: {each.lower:.4g} to {each.upper:.4g} {each.unit or ''}".rstrip()
    if MOST_ENZYME in fit.model.constants:
        yield f"vmax is for {fit.model.constants[MOST_ENZYME]:g} {fit.data.unit('enzyme') or 'units'} of enzyme."
    if fit.model.constants.get(SITES, 1) != 1:
        yield "The enzyme is given as its active sites."
    yield from (each.message for each in fits.findings if each.model in (None, fit.name))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value
