"""Which species plays which part in the assay. What the document leaves open, the user is asked."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from halfmax.data.dataset import CONCENTRATIONS, RAW, SUBSTRATE_LEFT
from halfmax.data.enzymeml.document import Document
from halfmax.data.enzymeml.equations import names_in_text
from halfmax.data.enzymeml.stoichiometry import cost_of
from halfmax.data.headers import column_name, split_header
from halfmax.data.roles import Roles
from halfmax.errors import InputError, listing, quote, suggestion

_READINGS = ("product", SUBSTRATE_LEFT, RAW)


@dataclass(frozen=True)
class Cast:
    """`parts` gives the species for each of halfmax's concentrations, and `chosen` those that the user named.

    One of the species that is `read` takes `cost` of the substrate to make, and one of the added product `added_cost`.
    """

    parts: dict[str, str]
    read: str
    cost: float
    added_cost: float
    chosen: Collection[str]

    @property
    def reads_substrate(self) -> bool:
        return self.read == self.parts["substrate"]


def cast_of(document: Document, roles: Roles) -> Cast:
    if roles.time_zero:
        raise InputError(f"--time-zero is for dates, and {document.source} has none. Leave it out.")
    read = [name for name in document.species if any(each.is_read for each in document.entries(name))]
    if not read:
        raise InputError(f"{document.source} has no measured 'data' in any measurement. Add the time courses.")
    chosen = _chosen(document, roles)
    # A species may be called by its part.
    parts = {name: name for name in CONCENTRATIONS if name in document.species and name not in chosen.values()}
    parts |= {part: name for part, name in chosen.items() if part in CONCENTRATIONS}
    present = [name for name in document.species if _is_present(document, name)]
    molecules = [name for name in document.of_kind("molecule") if name in present]

    def free(names: list[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if name not in (*parts.values(), *chosen.values())]

    def settle(part: str, candidates: list[str]) -> None:
        if part not in parts and (candidates := free(candidates)):
            parts[part] = _only(document, part, candidates, candidates)

    if "substrate" not in parts:
        others = [name for name in molecules if name not in ("product", chosen.get("product"), *parts.values())]
        likely = [chosen[SUBSTRATE_LEFT]] if SUBSTRATE_LEFT in chosen else _substrates(document, others, read)
        parts["substrate"] = _only(document, "substrate", likely, document.of_kind("molecule"))
    substrate = parts["substrate"]
    own = [each for each in document.reactions if substrate in each.reactants]
    proteins = [name for name in document.of_kind("protein") if name in present]
    acting = {name for each in own for name in (*each.reactants, *each.modifiers, *names_in_text(each.law))}
    settle("enzyme", [name for name in proteins if name in acting] or proteins)
    inhibitors = {name for each in document.reactions for name, role in each.modifiers.items() if role == "inhibitor"}
    made = _made_from(document, substrate)
    settle("inhibitor", [name for name in present if name in inhibitors - {*made}])
    partners = [name for each in own for name, count in each.reactants.items() if count == each.reactants[substrate]]
    settle("substrate_b", [name for name in partners if name in molecules and not document.species[name].is_constant])
    followed = _followed(document, chosen, read, substrate, made)
    added = free([name for name in made if name in present]) if followed == substrate else [followed]
    # Several products stay under their own names, and so does one whose yield is open.
    if len(added) == 1 and added[0] not in parts.values() and _has_cost(document, substrate, added[0]):
        parts.setdefault("added_product", added[0])
    added_cost = cost_of(document, substrate, parts["added_product"]) if "added_product" in parts else 1.0
    return Cast(parts, followed, cost_of(document, substrate, followed), added_cost, chosen)


def _has_cost(document: Document, substrate: str, product: str) -> bool:
    try:
        cost_of(document, substrate, product)
    except InputError:
        return False
    return True


def _chosen(document: Document, roles: Roles) -> dict[str, str]:
    chosen = {}
    for header, word in roles.columns.items():
        part = column_name(header)
        if part not in (*CONCENTRATIONS, *_READINGS) or split_header(header)[1]:
            raise InputError(
                f"--column {quote(header)} doesn't apply to {document.source}, which has species and its own units. "
                f"Name a species as one of: {listing((*CONCENTRATIONS, *_READINGS))}."
            )
        alike = [
            name for name, each in document.species.items() if str(word).lower() in (name.lower(), each.name.lower())
        ]
        if word not in document.species and len(alike) != 1:
            raise InputError(
                f"{document.source} has no single species {quote(word)} to take as {part}."
                f"{suggestion(str(word), document.species)} Give one of these ids: {listing(document.species)}."
            )
        chosen[part] = str(word) if word in document.species else alike[0]
    amounts = [name for part, name in chosen.items() if part in CONCENTRATIONS]
    if len(set(amounts)) < len(amounts) or len(set(chosen) & set(_READINGS)) > 1:
        raise InputError(f"--column gives {listing(chosen)}. Give each species one part, and name one that was read.")
    return chosen


def _only(document: Document, part: str, likely: list[str], possible: list[str]) -> str:
    if len(set(likely)) != 1:
        raise InputError(
            f"{document.source} doesn't settle which species is the {part.replace('_', ' ')}; it may be "
            f"{listing(map(quote, likely or possible or document.species))}. Say which with --column {part}=SPECIES."
        )
    return likely[0]


def _is_present(document: Document, species: str) -> bool:
    return any(each.initial or each.prepared for each in document.entries(species))


def _substrates(document: Document, molecules: list[str], read: list[str]) -> list[str]:
    if not document.reactions:
        # Alone in the well and falling, it can be nothing else.
        return molecules if len(set(molecules)) == 1 and molecules[0] in read and _falls(document, molecules[0]) else []
    made = {name for each in document.reactions for name in each.products}
    used = [name for name in molecules if name not in made and any(name in r.reactants for r in document.reactions)]
    if not any(set(used) <= set(each.reactants) for each in document.reactions):
        return used
    varied = [name for name in used if len({each.initial for each in document.entries(name)}) > 1]
    return [name for name in used if name in read] or varied or used


def _falls(document: Document, species: str) -> bool:
    curves = [np.array(each.readings) for each in document.entries(species) if each.is_read]
    return sum(float(np.diff(each[~np.isnan(each)]).sum()) for each in curves) < 0


def _reached(document: Document, substrate: str) -> set[str]:
    """Itself and all that it becomes, in any number of steps."""
    reached, proteins = {substrate}, set(document.of_kind("protein"))
    while new := {n for r in document.reactions if reached & set(r.reactants) for n in r.products} - reached - proteins:
        reached |= new
    return reached


def _made_from(document: Document, substrate: str) -> list[str]:
    reached = _reached(document, substrate)
    return [name for name in document.of_kind("molecule") if name in reached - {substrate}]


def _followed(document: Document, chosen: dict[str, str], read: list[str], substrate: str, made: list[str]) -> str:
    for part in set(chosen) & set(_READINGS):
        name = chosen[part]
        if name not in read:
            raise InputError(f"{document.source} has no readings of {quote(name)}. Choose from {listing(read)}.")
        if part != RAW and (name == substrate) != (part == SUBSTRATE_LEFT):
            raise InputError(
                f"{quote(name)} can't be the {part} of {document.source} while {quote(substrate)} is its substrate. "
                "Change --column, or add --column substrate=SPECIES."
            )
        return name
    products = ["product"] if "product" in read and substrate != "product" else [each for each in made if each in read]
    return _only(document, "product", products or [name for name in read if name == substrate], read)
