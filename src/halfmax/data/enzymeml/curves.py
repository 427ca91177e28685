"""A document's measurements as a table of progress curves."""

import numpy as np

from halfmax.arrays import Floats
from halfmax.data.dataset import CONCENTRATIONS, RAW, SUBSTRATE_LEFT, Column, Dataset, Status
from halfmax.data.enzymeml.amounts import factors_of, is_signal, only_repeats_reading, start_of, times_of
from halfmax.data.enzymeml.cast import Cast
from halfmax.data.enzymeml.conditions import conditions_of, curve_names, labels
from halfmax.data.enzymeml.document import Document, Entry, Measurement
from halfmax.data.enzymeml.equations import TABLE_WORDS, names_in_text, unused_name
from halfmax.data.enzymeml.units import is_amount
from halfmax.data.headers import column_name
from halfmax.data.tables import MAX_ROWS
from halfmax.data.units import TIME_SYMBOLS, Unit, factor_or_one
from halfmax.errors import InputError, listing, plural, quote

MAX_CELLS = 20_000_000
# Up to this share of the largest reading, a product's first reading is a baseline.
_BASELINE = 0.2


def curves_of(document: Document, cast: Cast) -> tuple[Dataset, dict[str, str]]:
    """With the column that each species starts from, if it has one."""
    wells = [each for each in document.measurements if cast.read in each.entries and each.entries[cast.read].is_read]
    entries = [each.entries[cast.read] for each in wells]
    counts = [len(each.readings) for each in entries]
    if sum(counts) > min(MAX_ROWS, MAX_CELLS / len(document.species)):
        raise InputError(f"{document.source} has {sum(counts):,} readings, which is over the limit. Split it.")
    time, readings, is_raw = _times(entries), *_readings(entries)
    response = RAW if is_raw else SUBSTRATE_LEFT if cast.reads_substrate else "product"
    starts, names = _starts(document, cast, wells)
    by_well = {"curve": Column(curve_names(wells)), **starts, **conditions_of(wells)}
    columns = {name: Column(np.repeat(each.values, counts), each.unit) for name, each in by_well.items()}
    notes = _notes(document, cast, wells, names)
    if response == "product" and cast.read in names:
        readings = _less(readings, columns[names[cast.read]])
        notes.append("The product that was added is taken off its readings.")
    if cast.cost != 1:
        readings = Column(readings.values * cast.cost, readings.unit)
        notes.append(f"The readings are multiplied by {cast.cost:g}, the substrate that one {quote(cast.read)} takes.")
    if cast.added_cost != 1 and (added := columns.get("added_product")):
        # Rate laws add it to the product that is made, which counts one for each of the substrate.
        columns["added_product"] = Column(added.values * cast.added_cost, added.unit)
        notes.append(
            f"The added product is multiplied by {cast.added_cost:g}, to count as the substrate that it takes."
        )
    status = np.where(np.isnan(readings.values), Status.MISSING, Status.OBSERVED)
    lines = np.repeat([each.number for each in wells], counts)
    columns |= {"time": time, response: readings}
    dataset = Dataset(columns, response, True, status, lines, document.source, "measurement")
    return dataset.checked().noted(*notes), names


def _times(entries: list[Entry]) -> Column:
    unit, factors = factors_of([each.node for each in entries], "time_unit")
    if unit and str(unit) not in TIME_SYMBOLS:
        raise InputError(f"{entries[0].node.place} has {quote(unit)} as its time_unit, which is no time. Correct it.")
    return Column(
        np.concatenate([times_of(each) * factor for each, factor in zip(entries, factors, strict=True)]), unit
    )


def _readings(entries: list[Entry]) -> tuple[Column, bool]:
    is_raw = is_signal(entries[0])
    for other in (each for each in entries if is_signal(each) != is_raw or (is_raw and each.kind != entries[0].kind)):
        raise InputError(
            f"{other.node.place} has the data_type {quote(other.kind)}, but {entries[0].node.place} has "
            f"{quote(entries[0].kind)}. Convert the readings to one kind, or split the document."
        )
    unit, factors = factors_of([each.node for each in entries], "data_unit")
    if is_raw and is_amount(unit):
        # That is the unit of the starting amount, which says nothing about the signal.
        unit, factors = None, np.ones(len(entries))
    values = np.concatenate([np.array(each.readings) * factor for each, factor in zip(entries, factors, strict=True)])
    return Column(values, unit if unit != Unit() else None), is_raw


def _less(readings: Column, added: Column) -> Column:
    amounts = added.values.astype(float) * factor_or_one(added.unit, readings.unit)
    return Column(readings.values - amounts, readings.unit)


def _starts(document: Document, cast: Cast, wells: list[Measurement]) -> tuple[dict[str, Column], dict[str, str]]:
    """The species that have a part, vary, or are in the model."""
    laws = [*document.equations, *(each.law for each in document.reactions)]
    modelled = {name for each in laws if each for name in (each.target, *names_in_text(each))}
    modelled |= {name for each in document.reactions if each.law for name in (*each.reactants, *each.products)}
    parts = {cast.parts[part]: part for part in CONCENTRATIONS if part in cast.parts}
    columns: dict[str, Column] = {}
    names = {}
    for species in dict.fromkeys([*parts, *document.species]):
        part, entries = parts.get(species), [well.entries.get(species) for well in wells]
        if species == cast.read and not cast.reads_substrate:
            amounts = _added(entries, is_chosen=part in cast.chosen)
        else:
            amounts = [start_of(each) if each else None if part == "substrate" else 0.0 for each in entries]
        if part != "substrate" and not any(amounts):
            continue
        for well in (well for well, amount in zip(wells, amounts, strict=True) if amount is None):
            raise InputError(
                f"{well.node.place} gives no starting amount of {quote(species)}. Add it as 'initial', or beside "
                "readings that are no concentrations as 'prepared', with its unit as the 'data_unit'."
            )
        values, unit = _in_one_unit(entries, np.array(amounts, dtype=float))
        if part or species in modelled or np.ptp(values) > 1e-9 * np.abs(values).max():
            names[species] = part or unused_name(column_name(species), {*TABLE_WORDS, *columns})
            columns[names[species]] = Column(values if part else labels(values), unit)
    return columns, names


def _in_one_unit(entries: list[Entry | None], amounts: Floats) -> tuple[Floats, Unit | None]:
    """Zero is zero in any unit."""
    nodes = [each.node for each, amount in zip(entries, amounts, strict=True) if each and amount]
    unit, factors = factors_of(nodes, "data_unit")
    values = amounts.copy()
    values[amounts != 0] *= factors
    return values, unit if unit != Unit() else None


def _added(entries: list[Entry | None], *, is_chosen: bool) -> list[float | None]:
    """What was put in of the product that is read."""
    read = [each for each in entries if each]
    if is_signal(read[0]):
        return [start_of(each) or 0.0 for each in read]
    factors = factors_of([each.node for each in read], "data_unit")[1]
    largest = max(np.nanmax(each.readings) * factor for each, factor in zip(read, factors, strict=True))
    amounts: list[float | None] = []
    for entry, factor in zip(read, factors, strict=True):
        first = entry.readings[0]
        if not only_repeats_reading(entry):
            amounts.append(entry.initial if entry.prepared is None else entry.prepared)
        elif is_chosen:
            amounts.append(None if np.isnan(first) else max(first, 0.0))
        elif first * factor > _BASELINE * largest > 0 and times_of(entry)[0] == 0:
            raise InputError(
                f"{entry.node.place} starts at {first:g}, which may be product that was added, or a baseline. For the "
                "first, give --column added_product=SPECIES; for the second, set its 'prepared' to 0."
            )
        else:
            amounts.append(0.0)
    return amounts


def _notes(document: Document, cast: Cast, wells: list[Measurement], names: dict[str, str]) -> list[str]:
    parts = [
        f"{quote(species)} is the {name.replace('_', ' ')}" for species, name in names.items() if name in cast.parts
    ]
    notes = [f"In this EnzymeML document {listing(parts)}, and the readings are of {quote(cast.read)}."]
    read = {name: None for each in document.measurements for name, entry in each.entries.items() if entry.is_read}
    if others := [name for name in read if name != cast.read]:
        notes.append(
            f"The readings of {listing(map(quote, others))} are not used; --column product=SPECIES or "
            f"--column {SUBSTRATE_LEFT}=SPECIES chooses."
        )
    if count := len(document.measurements) - len(wells):
        notes.append(f"Left out for having no readings of {quote(cast.read)}: {plural(count, 'measurement')}.")
    if any(each.has_simulated for each in document.measurements):
        notes.append("Simulated readings are left out.")
    for species, name in names.items():
        entries = [well.entries[species] for well in wells if species in well.entries]
        if len(entries) < len(wells):
            notes.append(f"{quote(species)} is taken as 0 in the measurements that don't list it.")
        if name != "added_product" and any(each.prepared not in (None, start_of(each)) for each in entries):
            notes.append(f"{quote(species)} starts from its 'initial' amounts, which differ from those 'prepared'.")
        if name == "substrate" and any(only_repeats_reading(each) and times_of(each)[0] > 0 for each in entries):
            notes.append(f"{quote(species)} starts from its first readings, which are after time zero.")
        if name not in cast.parts:
            notes.append(
                f"{quote(species)} is the column {name}; if it inhibits, say so with --column inhibitor=SPECIES."
            )
    return notes
