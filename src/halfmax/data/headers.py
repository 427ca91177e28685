"""Column names and units from the text of a header."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import lru_cache

from halfmax.data.dataset import CONCENTRATIONS, RAW, READING, SUBSTRATE_LEFT
from halfmax.data.units import Unit, parse_unit
from halfmax.errors import listing, quote

# Other usual names for a role. One counts only where the table lacks the role's own name.
ALIASES = {
    "substrate": ("s", "s0", "substrate_concentration", "substrate_conc", "conc", "concentration"),
    "rate": ("v", "v0", "velocity", "initial_rate", "initial_velocity"),
    "response": ("activity", "inhibition", "percent_inhibition", "percent_activity", "of_control", "viability"),
    "time": ("t",),
    "product": ("p", "product_concentration"),
    "curve": ("well",),
    "inhibitor": ("i",),
}
# These count only in a table that would otherwise have no concentration, or no readings.
_RARER = {
    "substrate": ("sub_conc", "sub", "subs", "s_conc", "conc_s", "conc_substrate", "initial_substrate"),
    "inhibitor": ("inh", "inh_conc", "i_conc", "inhibitor_conc", "inhibitor_concentration"),
}
SIGNAL_NAME = re.compile(r"(signal|abs|absorbance|od|fluorescence|luminescence|rfu|rlu)(_?\d{3}(_?nm)?)?|a_?\d{3}")
_WITH_UNIT = re.compile(r"(.+?)\s*(?:\((.*)\)|\[([^\[\]]*)\])", re.DOTALL)
_LONGEST_HEADER = 200


@lru_cache(maxsize=4096)
def column_name(text: str) -> str:
    """The name that formulas and options use for a header: `Added product (uM)` is `added_product`."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", split_header(text)[0]).lower()).strip("_")


def column_unit(text: str, name: str) -> Unit | None:
    unit = split_header(text)[1]
    if name == RAW and re.fullmatch(r"\d{3} ?nm", unit):
        return None
    if name.endswith("time"):
        unit = unit.lower()
    return parse_unit(unit, concentration=name in (*CONCENTRATIONS, "product", SUBSTRATE_LEFT, "dose", "ligand"))


def split_header(text: str) -> tuple[str, str]:
    text = text.strip()[:_LONGEST_HEADER].translate(str.maketrans("（）［］", "()[]"))
    found = _WITH_UNIT.fullmatch(text)
    return (found[1], found[2] or found[3] or "") if found else (text, "")


def adopt(names: list[str], role: str, aliases: Collection[str] = (), keep: Collection[str] = ()) -> None:
    """Give a role that no column has to the only one with a usual name for it."""
    aliases = aliases or ALIASES.get(role, ())
    matches = [index for index, name in enumerate(names) if name in aliases and name not in keep]
    if role not in names and len(matches) == 1:
        names[matches[0]] = role
    # What is left of '% control'. Beside any other response, such a column more likely marks the controls.
    if role == "response" and role not in names and not matches and names.count("control") == 1:
        names[names.index("control")] = role


def assign_roles(headers: list[str]) -> list[str]:
    """Each header's name, with usual names such as `v` replaced by their role's."""
    names = [column_name(header) for header in headers]
    adopt(names, "substrate")
    adopt(names, "inhibitor")
    if "product" not in names:
        adopt(names, "rate")
    if "rate" not in names and "product" not in names:
        adopt(names, "response")
    if "rate" not in names and "response" not in names:
        for role in ("time", "product", "curve"):
            adopt(names, role)
    if not response_of(names) or not {"substrate", "inhibitor", "dose"} & set(names):
        for role, aliases in _RARER.items():
            adopt(names, role, aliases)
    signals = [name for name in names if SIGNAL_NAME.fullmatch(name)]
    if signals and "time" in names and not response_of(names):
        adopt(names, RAW, signals)
    return names


def renaming_notes(names: Mapping[str, str]) -> list[str]:
    """A sentence on the headers that were given another name than their own."""
    headers: dict[str, list[str]] = {}
    for header, name in names.items():
        if header and name and name != column_name(header):
            headers.setdefault(name, []).append(quote(header))
    taken = [f"{listing(each, 2)} as {name.replace('_', ' ')}" for name, each in headers.items()]
    return [f"Took {listing(taken)}."] if taken else []


def response_of(names: list[str]) -> str | None:
    if "time" in names and "product" in names:
        return "product"
    raw = (RAW, SUBSTRATE_LEFT) if "time" in names and READING not in names else ()
    return next((name for name in ("rate", "response", *raw) if name in names), None)


def find_column(name: str, names: list[str]) -> str | None:
    """The column that a user's word means, in any case or by a usual name."""
    plain = column_name(name)
    for candidate in (plain, f"{plain}_name"):
        if candidate in names:
            return candidate
    usual = (*ALIASES.items(), *_RARER.items())
    return next((role for role, aliases in usual if plain in aliases and role in names), None)
