"""What a document declares: its species, reactions, equations and measurements."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from halfmax.data.enzymeml.nodes import Node, open_json
from halfmax.data.tables import MAX_COLUMNS
from halfmax.errors import InputError, quote

MAX_EQUATIONS = 300
_CONVERT = (
    "Convert it to EnzymeML version 2 JSON with pyenzyme, as in "
    "pyenzyme.write_enzymeml(pyenzyme.from_sbml('old.omex'), 'new.json'), and give that file."
)


@dataclass(frozen=True)
class Species:
    name: str
    kind: str
    is_constant: bool


@dataclass(frozen=True)
class Equation:
    """`kind` is in lower case: ode, assignment, initialassignment or ratelaw."""

    target: str
    text: str
    kind: str


@dataclass(frozen=True)
class Reaction:
    """`modifiers` holds the role of each, if it has one."""

    id: str
    reactants: dict[str, float]
    products: dict[str, float]
    modifiers: dict[str, str]
    law: Equation | None
    is_reversible: bool


@dataclass(frozen=True)
class Entry:
    """One species in one measurement. Simulated readings are left out."""

    node: Node
    initial: float | None
    prepared: float | None
    readings: list[float]
    kind: str

    @cached_property
    def is_read(self) -> bool:
        return not all(map(math.isnan, self.readings))


@dataclass(frozen=True)
class Measurement:
    node: Node
    number: int
    entries: dict[str, Entry]
    has_simulated: bool


@dataclass(frozen=True)
class Document:
    """`parameters` gives the symbol for each parameter's id and symbol. Their values are never read."""

    source: str
    species: dict[str, Species]
    reactions: list[Reaction]
    equations: list[Equation]
    parameters: dict[str, str]
    measurements: list[Measurement]

    def entries(self, species: str) -> list[Entry]:
        return [each.entries[species] for each in self.measurements if species in each.entries]

    def of_kind(self, kind: str) -> list[str]:
        return [name for name, each in self.species.items() if each.kind == kind]


def open_document(path: Path) -> Document:
    if path.suffix.lower() == ".omex":
        raise InputError(f"{path.name} is an OMEX archive, which halfmax doesn't read. {_CONVERT}")
    root = open_json(path)
    if {"measurement_dict", "reactant_dict"} & set(root.fields):
        raise InputError(f"{path.name} is EnzymeML version 1. Save it as an OMEX archive. {_CONVERT}")
    if not {"measurements", "small_molecules", "proteins"} & set(root.fields):
        raise InputError(
            f"{path.name} is JSON, but no EnzymeML document: it has no 'measurements' or 'small_molecules'. Give "
            "EnzymeML version 2, a table, or for a result its folder."
        )
    species = _species(root)
    reactions, equations = root.children("reactions", "reaction"), root.children("equations", "equation")
    if len(reactions) + len(equations) > MAX_EQUATIONS:
        raise InputError(f"{path.name} has over {MAX_EQUATIONS} reactions and equations. Remove those you don't need.")
    named = [(each.text("id"), each.text("symbol")) for each in root.children("parameters", "parameter")]
    measurements = root.children("measurements", "measurement")
    return Document(
        path.name,
        species,
        [_reaction(each, species) for each in reactions],
        [_equation(each) for each in equations],
        {name: symbol or name for name, symbol in named} | {symbol: symbol for _, symbol in named},
        [_measurement(each, number, species) for number, each in enumerate(measurements, 1)],
    )


def _species(root: Node) -> dict[str, Species]:
    found: dict[str, Species] = {}
    for key, kind in (("proteins", "protein"), ("complexes", "complex"), ("small_molecules", "molecule")):
        for node in root.children(key, kind):
            name, constant = node.text("id", needed=True), node.flag("constant")
            if name in found:
                raise InputError(f"{node.place} has the id {quote(name)}, as another species does. Rename one.")
            found[name] = Species(node.text("name"), kind, kind == "protein" if constant is None else constant)
    if len(found) > MAX_COLUMNS:
        raise InputError(f"{root.place} has {len(found):,} species; the limit is {MAX_COLUMNS}. Remove some.")
    return found


def _species_in(node: Node, species: dict[str, Species]) -> str:
    name = node.text("species_id", needed=True)
    if name not in species:
        raise InputError(f"{node.place} names {quote(name)}, which is no protein, complex or small molecule. Add it.")
    return name


def _equation(node: Node) -> Equation:
    return Equation(node.text("species_id"), node.text("equation"), node.text("equation_type").lower().replace("_", ""))


def _reaction(node: Node, species: dict[str, Species]) -> Reaction:
    sides: dict[str, dict[str, float]] = {"reactants": {}, "products": {}}
    # Early documents have one list, in which what is used up counts below zero.
    for key in (*sides, "species"):
        for element in node.children(key, key.removesuffix("s") if key in sides else key):
            name, count = _species_in(element, species), element.number("stoichiometry")
            count = 1.0 if count is None and key in sides else count
            if count is None or not 0.001 <= abs(count) < 1000 or (count < 0 and key == "products"):
                raise InputError(f"{element.place} has the stoichiometry {count}. Give how many take part, as in 1.")
            side = sides.get(key, sides["reactants" if count < 0 else "products"])
            side[name] = side.get(name, 0) + abs(count)
    modifiers = node.children("modifiers", "modifier", text_is="species_id")
    law = node.child("kinetic_law")
    return Reaction(
        node.text("id"),
        sides["reactants"],
        sides["products"],
        {_species_in(each, species): each.text("role").lower() for each in modifiers},
        _equation(law) if law and law.text("equation") else None,
        bool(node.flag("reversible")),
    )


def _measurement(node: Node, number: int, species: dict[str, Species]) -> Measurement:
    real: dict[str, Entry] = {}
    simulated: dict[str, Entry] = {}
    for each in node.children("species_data", "species"):
        name, is_simulated = _species_in(each, species), each.flag("is_simulated")
        each = Node(each.fields, f"{node.place}, species {quote(name)}")
        if name in real and not is_simulated:
            raise InputError(f"{each.place} is there twice. Give each replicate a measurement of its own.")
        readings, kind = [] if is_simulated else each.numbers("data"), each.text("data_type").lower().replace("_", "")
        entry = Entry(each, each.number("initial"), each.number("prepared"), readings, kind)
        (simulated if is_simulated else real)[name] = entry
    return Measurement(node, number, simulated | real, bool(simulated))
