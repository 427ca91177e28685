"""Which columns of a wide table hold readings, and what tells them apart."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from halfmax.data import cells
from halfmax.data.building import two_meanings
from halfmax.data.dataset import CONCENTRATIONS, RAW, REPEATS, SUBSTRATE_LEFT
from halfmax.data.derived import logarithm_in
from halfmax.data.headers import assign_roles, column_name, split_header
from halfmax.data.headings import CONC, Heading, heading
from halfmax.data.shapes import counts_up, holds_readings
from halfmax.data.tables import Table
from halfmax.data.units import Unit, is_concentration, parse_unit
from halfmax.errors import InputError, listing, quote

AMOUNTS = (*CONCENTRATIONS, "dose")
READINGS = ("rate", "response", "product", SUBSTRATE_LEFT, RAW, CONC)
_LABEL = re.compile(
    rf"{'|'.join(REPEATS)}|curve|well|role|series|ph|(.*_)?(id|no|nr)|rep(licate)?|sample|subject|run|index|rownames"
    r"|date|(cycle|reading)(_n\w*)?|temp(erature)?(_\w*)?|t_c"
)
_STATISTIC = re.compile(r"\b(mean|average|avg|median|sd|std|stdev|sem|se|error|err|cv)\b|^n$", re.IGNORECASE)


@dataclass(frozen=True)
class Series:
    """A column of readings. Those with one `name` and `amount` are replicates, if anything is."""

    index: int
    about: Heading
    name: str
    amount: float | None = None
    unit: Unit | None = None

    @property
    def is_blank(self) -> bool:
        return self.amount is None and self.name.lower().startswith("blank")


def conditions_in(table: Table) -> dict[int, str]:
    """The columns that list a time, a concentration or a label, each with its name."""
    names, found = assign_roles(table.headers), {}
    has_time = any(heading(header).condition == "time" for header in table.headers)
    for index, (header, name) in enumerate(zip(table.headers, names, strict=True)):
        about = heading(header)
        is_bare = not (about.amounts or about.number or about.rest or about.replicate)
        if about.condition or (about.quantity == CONC and is_bare and not has_time):
            found[index] = about.condition or "substrate"
        elif not about.amounts and (name in AMOUNTS or _LABEL.fullmatch(name) or logarithm_in(header)):
            found[index] = "well" if column_name(header) == "well" else name
    return found


def reading_columns(table: Table, conditions: dict[int, str]) -> list[int]:
    """Where some headers say what was read, the others are something else. Means and errors are no readings."""
    found = {
        index: about
        for index, about in enumerate(map(heading, table.headers))
        if about.text and index not in conditions and any(table.columns[index])
        if about.amounts or about.replicate or about.quantity in READINGS or holds_readings(table.columns[index])
        if not _STATISTIC.search(about.rest)
    }
    stated = next((each for each in READINGS if any(about.quantity == each for about in found.values())), "")
    return [
        index
        for index, about in found.items()
        if about.quantity == stated or (not about.quantity and (about.amounts or about.replicate))
    ]


def series_of(table: Table, headings: dict[int, Heading], told: str | None) -> list[Series]:
    """`told` is what the user says the headers give: a concentration, or just the names of curves or series."""
    if told and column_name(told) not in AMOUNTS:
        return [Series(index, about, about.text) for index, about in headings.items()]
    numbers = [about.number for about in headings.values() if about.number]
    has_amounts = any(about.amounts for about in headings.values())
    said = [each.amounts[0][0] for each in headings.values() if each.amounts and each.quantity and not each.role]
    if not told and len(said) == len(headings) > 1 and len(set(said)) == len(said) and counts_up(said):
        raise InputError(
            f"{table.source}: the number in {quote(next(iter(headings.values())).text)} may be a concentration, or "
            "count the columns. Say --column substrate=headers for the one, or --column curve=headers for the other."
        )
    amounts = {}
    for index, about in headings.items():
        if len(about.amounts) > 1:
            raise InputError(
                f"{table.source} has two concentrations in the header {quote(about.text)}. Leave one, or write a long "
                "table with a column for each."
            )
        molar = about.unit if is_concentration(about.unit) else ""
        if about.amounts:
            amounts[index] = about.amounts[0]
        elif about.number and has_amounts:
            if about.number == "0":
                amounts[index] = ("0", "")
        elif about.number and (told or _numbers_an_amount(about, counts_up(numbers))):
            amounts[index] = (about.number, molar)
    marks = cells.decimal_marks(number for number, _ in amounts.values())
    found = []
    for index, about in headings.items():
        if index in amounts:
            unit = parse_unit(amounts[index][1] or split_header(told or "")[1], concentration=True)
            found.append(Series(index, about, about.rest, _amount(table, about, amounts[index][0], marks), unit))
        else:
            is_named = about.rest or about.role
            found.append(Series(index, about, _without_marks(about) if is_named else ""))
    for each in found if amounts or told else ():
        if each.amount is None and not each.is_blank:
            raise InputError(
                f"{table.source} has no concentration in the header {quote(each.about.text)}. Write one, as in '5 uM', "
                "call it 'blank', or take all headers as mere names with --column curve=headers."
            )
    return _in_one_unit(found, table)


def _numbers_an_amount(about: Heading, numbers_count: bool) -> bool:
    """So in `Conc_uM_3.125` and `inhibitor 5`, but `S 1`, `S 2` and `S 3` may just be three samples."""
    is_molar = is_concentration(about.unit)
    return (is_molar or not numbers_count) if about.role else (is_molar and not numbers_count and not about.rest)


def _without_marks(about: Heading) -> str:
    is_just_a_name = not (about.quantity or about.replicate or about.unit)
    return about.text if is_just_a_name else " ".join(filter(None, (about.role, about.rest, about.number)))


def _amount(table: Table, about: Heading, number: str, marks: set[str]) -> float:
    where = f"{table.source}: {quote(number)} in the header {quote(about.text)}"
    try:
        text = None if " " in number else cells.with_decimal_point(number, marks, marks)
    except cells.AmbiguousNumberError:
        raise two_meanings(where, number) from None
    if text is None or float(text) > cells.LARGEST_NUMBER:
        raise InputError(f"{where} is not one plain number. Write it like '1500 uM' or 'rep1 500 uM'.")
    return float(text)


def _in_one_unit(found: list[Series], table: Table) -> list[Series]:
    units = Counter(each.unit for each in found if each.unit)
    if not units:
        return found
    [(usual, _)] = units.most_common(1)
    factors = {unit: unit.factor_to(usual) for unit in units}
    converted = []
    for each in found:
        factor = factors[each.unit] if each.unit else None if each.amount else 1.0
        if factor is None:
            raise InputError(
                f"{table.source}: the header {quote(each.about.text)} can't be put in {usual}. Use one unit."
            )
        amount = each.amount and float(f"{each.amount * factor:.12g}")
        converted.append(replace(each, amount=amount, unit=usual))
    return converted


def are_replicates(group: list[Series]) -> bool:
    """Whether their headers plainly say so: they are merged, the same, or counted."""
    headings = [each.about for each in group]
    if len({about.text for about in headings}) == 1 or group[0].amount is not None:
        return True
    if len({about.word for about in headings if about.word}) > 1:
        return False
    if all(about.replicate for about in headings[1:]):
        return True
    numbers = [about.number for about in headings[0 if headings[0].number else 1 :]]
    is_counted = len(set(numbers)) == len(numbers) and (counts_up(numbers) or counts_up(["1", *numbers]))
    return is_counted and all(about.quantity for about in headings)


def which_values(table: Table, found: list[Series], response: str, reason: str) -> InputError:
    headers = list(dict.fromkeys(each.about.text for each in found))
    are_numbers = all(each.about.number and not each.name for each in found)
    other = "inhibitor" if response == "rate" else "substrate"
    hint = f" If the numbers are concentrations, say so, as in --column {other}=headers." if are_numbers else ""
    return InputError(
        f"{table.source} has several columns of readings, {listing(map(quote, headers))}, {reason}. Say "
        f"--values replicates to pool them or --values series to keep them apart, or pick one, as in --column "
        f"{response}={quote(headers[0])}.{hint}"
    )
