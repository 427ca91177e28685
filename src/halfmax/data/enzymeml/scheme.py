"""A document's reactions and equations as the text of a scheme. Its parameters' values play no part."""

from collections.abc import Iterator, Mapping, Sequence

from halfmax.data.dataset import CONCENTRATIONS, RAW, SUBSTRATE_LEFT
from halfmax.data.enzymeml.cast import Cast
from halfmax.data.enzymeml.document import Document, Equation, Reaction
from halfmax.data.enzymeml.equations import UnusableModelError, names_in_text, rewritten, unused_name
from halfmax.errors import quote, suggestion

# What the scheme language and the error models call their own.
_RESERVED = (
    *(*CONCENTRATIONS, RAW, SUBSTRATE_LEFT, "product", "rate", "response", "time", "t", "curve", "control", "observe"),
    *("chain", "draw", "row", "sigma", "cv", "phi", "drift", "drift_cv", "drift_time", "dead_time", "offset", "pi"),
)
_ODE, _ASSIGNED, _AT_START, _LAW = "ode", "assignment", "initialassignment", "ratelaw"


def scheme_of(document: Document, cast: Cast, columns: Mapping[str, str], headers: Sequence[str]) -> str | None:
    """`columns` are those that species start from, and `headers` all of the table's."""
    if not document.equations and not any(each.law for each in document.reactions):
        return None
    return "\n".join(_Writer(document, cast, columns, headers).lines()) + "\n"


class _Writer:
    def __init__(self, document: Document, cast: Cast, columns: Mapping[str, str], headers: Sequence[str]) -> None:
        self._document, self._cast, self._columns, self._headers = document, cast, columns, headers
        self._given = _by_kind(document)
        self._ruled = {*self._given[_ODE], *self._given[_ASSIGNED]}
        self._reactions = list(self._with_laws())
        moved = (name for each in self._reactions for name in (*each.reactants, *each.products))
        self._states = list(dict.fromkeys([*moved, *self._given[_ODE]]))
        self._declared = {*document.species, *document.parameters, *self._ruled, *self._given[_AT_START]}
        self._names: dict[str, str] = {}
        self._definitions: list[str] = []
        for state in self._states:
            self._name(state)

    def lines(self) -> Iterator[str]:
        if not self._states or self._cast.read not in (*self._states, *self._given[_ASSIGNED]):
            raise UnusableModelError(f"no rate law or differential equation changes {quote(self._cast.read)}")
        for each in self._reactions:
            arrow = "<->" if each.is_reversible else "->"
            law = self._text(each.law or Equation("", "", ""))
            yield f"{self._side(each.reactants)} {arrow} {self._side(each.products)} : rate = {law}".strip()
        for state, equation in self._given[_ODE].items():
            yield f"d({self._name(state)})/dt = {self._text(equation)}"
        for state in self._states:
            start = self._given[_AT_START].get(state)
            yield f"{self._name(state)}(0) = {self._text(start) if start else self._start(state)}"
        observed = self._observed()
        # Only those in use, and the list grows as they use others.
        for name in self._definitions:
            yield f"{self._name(name)} = {self._text(self._given[_ASSIGNED].get(name) or self._given[_AT_START][name])}"
        yield f"observe product = {observed}"

    def _with_laws(self) -> Iterator[Reaction]:
        """Without the species that are held constant, or that have an equation of their own."""
        species = self._document.species
        for each in self._document.reactions:
            law = each.law or self._given[_LAW].get(each.id)
            if law is None:
                continue
            if law.kind not in (_LAW, ""):
                raise UnusableModelError(f"the kinetic law of {quote(each.id)} is of the type {quote(law.kind)}")
            sides = [
                {n: c for n, c in side.items() if n not in self._ruled} for side in (each.reactants, each.products)
            ]
            for name in {**sides[0], **sides[1]}:
                # Proteins are constant unless the document says otherwise, which is easily forgotten.
                is_held = species[name].is_constant and species[name].kind == "protein"
                if is_held and sides[0].get(name) != sides[1].get(name):
                    raise UnusableModelError(f"{quote(each.id)} changes {quote(name)}, which is marked as constant")
            reactants, products = ({n: c for n, c in side.items() if not species[n].is_constant} for side in sides)
            if reactants != products:
                yield Reaction(each.id, reactants, products, {}, law, each.is_reversible)

    def _side(self, counts: Mapping[str, float]) -> str:
        return " + ".join((f"{count:.12g} " if count != 1 else "") + self._name(name) for name, count in counts.items())

    def _observed(self) -> str:
        cast = self._cast
        name, column = self._meaning(cast.read), self._amount_in_table(cast.read)
        is_plain = cast.read in self._states and cast.read not in self._given[_AT_START]
        start = f"{name}(0)" if is_plain else column
        if cast.reads_substrate:
            return f"{start} - {name}"
        made = f"{name} - {start}" if column else name
        return made if cast.cost == 1 else f"({made})*{cast.cost:.12g}"

    def _text(self, equation: Equation) -> str:
        def meaning(name: str) -> str:
            if equation.kind != _AT_START:
                return self._meaning(name)
            if name in self._given[_ASSIGNED]:
                raise UnusableModelError(f"the start of {quote(equation.target)} uses the assignment of {quote(name)}")
            return self._meaning(name) + ("(0)" if name in self._states else "")

        return rewritten(equation, meaning, self._declared)

    def _meaning(self, name: str) -> str:
        if name not in self._declared and name in ("t", "time"):
            return "time"
        if name not in self._declared and name.lower() in {"ph", "temperature"} & set(self._headers):
            return name.lower()
        name = name if name in self._document.species else self._document.parameters.get(name, name)
        if name in (*self._given[_ASSIGNED], *self._given[_AT_START]) and name not in self._states:
            if name not in self._definitions:
                self._definitions.append(name)
        elif name in self._document.species:
            self._check_settled(name)
            if name not in self._states:
                return self._start(name)
        return self._name(name)

    def _check_settled(self, species: str) -> None:
        if species in self._ruled or self._document.species[species].is_constant:
            return
        for each in self._document.reactions:
            has_law = each.law or each.id in self._given[_LAW]
            if not has_law and each.reactants.get(species) != each.products.get(species):
                raise UnusableModelError(f"{quote(each.id)} changes {quote(species)}, but has no kinetic law")

    def _amount_in_table(self, species: str) -> str | None:
        """The table counts added product as the substrate that it takes, and the document's equations don't."""
        column, cost = self._columns.get(species), self._cast.added_cost
        return f"({column}/{cost:.12g})" if column == "added_product" and cost != 1 else column

    def _start(self, name: str) -> str:
        if amount := self._amount_in_table(name):
            return amount
        is_made = name in self._given[_ODE] or any(name in each.products for each in self._reactions)
        if not is_made and all(each.initial is None and each.prepared is None for each in self._document.entries(name)):
            raise UnusableModelError(f"no measurement gives the amount of {quote(name)}")
        return "0"

    def _name(self, name: str) -> str:
        if name not in self._names:
            taken = {*_RESERVED, *self._headers, *map(str.lower, self._names.values())}
            is_state = name in self._states
            # A state may be called as the column that it starts from.
            own = unused_name(name, taken - {self._columns.get(name, "")} if is_state else taken)
            # A parameter that is nearly a column or a state would be taken for a slip of the pen.
            alike = [*self._headers, *(self._names[state] for state in self._states if state in self._names)]
            is_fitted = not is_state and name not in self._definitions
            while is_fitted and len(own) > 5 and (suggestion(own, alike, closeness=0.85) or own.lower() in taken):
                own += "_fit"
            self._names[name] = own
        return self._names[name]


def _by_kind(document: Document) -> dict[str, dict[str, Equation]]:
    found: dict[str, dict[str, Equation]] = {kind: {} for kind in (_ODE, _ASSIGNED, _AT_START, _LAW)}
    for each in document.equations:
        if each.kind not in found or not each.target:
            raise UnusableModelError(f"the equation {quote(each.text)} lacks a known type, or its species_id")
        is_parameter = each.target in document.parameters and each.target not in document.species
        # That would be a parameter's value under another name.
        if is_parameter and each.kind in (_ASSIGNED, _AT_START) and not names_in_text(each):
            continue
        target = document.parameters[each.target] if is_parameter and each.kind != _LAW else each.target
        if target in found[each.kind]:
            raise UnusableModelError(f"{quote(target)} has two equations of one type")
        found[each.kind][target] = each
    for name in set(found[_ASSIGNED]) & {*found[_ODE], *found[_AT_START]}:
        raise UnusableModelError(f"{quote(name)} has both an assignment and another equation")
    for name in set(found[_LAW]) - {each.id for each in document.reactions if not each.law}:
        raise UnusableModelError(f"the rate law for {quote(name)} belongs to no reaction that lacks one")
    return found
