"""The sizes that a scheme's parameters may have, from which their default priors come.

Each term of a change is about its state's size over the time scale, and each term of a signal about the readings' size.
A parameter's range takes in all the sizes that its terms give it.
"""

import math
from collections.abc import Iterator, Mapping

from halfmax.models.dimensions import KEEP_UNITS, SUMS, Powers, combine
from halfmax.models.expressions import Call, Expression, Name, Number, names_in, to_text
from halfmax.models.scales import Scale
from halfmax.models.schemes.resolving import CLOCK, READ, Dynamics

type Pair = tuple[Expression, Expression]
"""Two formulas of like size."""

GROWTH, _BOLTZMANN, _STEEP = "_growth", "_boltzmann", 20.0
# The key of the logarithm of a plain factor, among powers of names.
_FACTOR = ""


def magnitudes(dynamics: Dynamics, known: Mapping[str, Scale]) -> dict[str, Scale]:
    """`known` has the columns, the constants, the clock, the readings, and by how much their `GROWTH` may be."""
    known = {**known, _BOLTZMANN: Scale(-_STEEP, _STEEP)}
    sizes, states = dict(known), list(dynamics.initial)
    # What breeds may start far below its size, so its start says nothing of that.
    breeding, starts = _breeding(dynamics), {name: each.value for name, each in dynamics.initial.items()}
    amounts = [(start, Name(name)) for name, start in starts.items() if name not in breeding]
    seeds = [pair for name in breeding for pair in _pairs(starts[name], Name(name) / Name(GROWTH))]
    amounts += [(step.amount.value, Name(step.states[0])) for step in dynamics.steps if step.kind in ("add", "set")]
    signals = [(each.value, Name(READ + name)) for name, each in dynamics.signals.items()]
    changes = [(each.value, Name(name) / Name(CLOCK)) for name, each in dynamics.changes.items()]
    changes += [(each.rate.value, Name(name) / Name(CLOCK)) for each in dynamics.reactions for name in each.species]
    seeded = set(names_in(*(start for start, _ in seeds))) - set(known)
    direct = [pair for each in amounts for pair in _pairs(*each) if not seeded & set(names_in(pair[0]))]
    direct += [pair for each in signals for pair in _pairs(*each)]
    pairs = direct + [pair for each in changes for pair in _pairs(*each)]
    unknown = names_in(*(formula for pair in (*pairs, *seeds) for formula in pair))
    while unknown := [name for name in unknown if name not in sizes]:
        found = {name: scale for name, scale in _implied(direct, sizes, known).items() if name in states}
        found = found or _made(dynamics, sizes) or _implied(pairs, sizes, known) or _implied(seeds, sizes, known)
        sizes |= found or {max(reversed(unknown), key=lambda name: name in states): Scale(0.0)}
    return sizes


def _breeding(dynamics: Dynamics) -> list[str]:
    """The states that make more of themselves."""
    found = [
        name
        for each in dynamics.reactions
        for name, used in each.reactants.items()
        if each.products.get(name, 0) > used
    ]
    for name, change in dynamics.changes.items():
        found += [name] if any(name in _factors(term) for term in _added(change.value)) else []
    return list(dict.fromkeys(found))


def _added(node: Expression) -> list[Expression]:
    if isinstance(node, Call) and node.function in ("+", "-"):
        return [term for part in node.arguments[: 2 if node.function == "+" else 1] for term in _added(part)]
    return [node]


def _factors(node: Expression) -> list[str]:
    """The names that multiply a product, unless it has a minus sign."""
    if isinstance(node, Call) and node.function in ("*", "/"):
        parts = node.arguments[: 2 if node.function == "*" else 1]
        return [] if _is_negated(node) else [name for part in parts for name in _factors(part)]
    return [node.name] if isinstance(node, Name) else []


def _is_negated(node: Expression) -> bool:
    return isinstance(node, Call) and (
        node.function == "negative" or (node.function in ("*", "/") and _is_negated(node.arguments[0]))
    )


def _is_arrhenius(node: Call) -> bool:
    """exp(-Ea/(R*T)) with no reference temperature, whose exponent is some tens."""
    exponent = node.arguments[0]
    is_plain = node.function == "exp" and _is_negated(exponent) and " - " not in to_text(exponent)
    return is_plain and any(name == "t" or name.startswith("temp") for name in names_in(exponent))


def _pairs(formula: Expression, target: Expression) -> Iterator[Pair]:
    if isinstance(formula, Call) and formula.function in (*SUMS, "negative"):
        for part in formula.arguments:
            yield from _pairs(part, target)
    elif formula != Number(0.0):
        yield formula, target
        yield from _within(formula)


def _within(node: Expression) -> Iterator[Pair]:
    if isinstance(node, Call):
        if node.function in SUMS:
            yield node.arguments[0], node.arguments[1]
        elif node.function not in (*KEEP_UNITS, "^"):
            yield node.arguments[0], Number(_STEEP if _is_arrhenius(node) else 1.0)
        elif node.function == "^":
            yield node.arguments[1], Number(1.0)
        for part in node.arguments:
            yield from _within(part)


def _made(dynamics: Dynamics, sizes: Mapping[str, Scale]) -> dict[str, Scale]:
    """A reaction makes no more of anything than its scarcest reactant."""
    found: dict[str, Scale] = {}
    for reaction in dynamics.reactions:
        for used, made in ((reaction.reactants, reaction.products), (reaction.products, reaction.reactants)):
            if used and all(name in sizes for name in used):
                # A catalyst is given back, so it limits nothing.
                spent = [sizes[name] for name in used if name not in made] or [sizes[name] for name in used]
                found |= {name: min(spent, key=lambda each: each.centre) for name in made if name not in sizes}
    return found


def _implied(pairs: list[Pair], sizes: Mapping[str, Scale], known: Mapping[str, Scale]) -> dict[str, Scale]:
    """From the pairs that hold one unknown name. Only the table's own ranges widen the result."""
    ends: dict[str, list[float]] = {}
    for left, right in pairs:
        first, second = _powers(left, sizes), _powers(right, sizes)
        if first is None or second is None:
            continue
        ratio = combine(first, second, -1)
        if len(unknown := [name for name in ratio if name not in (*sizes, _FACTOR)]) == 1:
            power = ratio.pop(unknown[0])
            reach = sum(abs(ratio[name]) * known[name].reach for name in ratio if name in known)
            ends.setdefault(unknown[0], []).extend((sign * reach - _log(ratio, sizes)) / power for sign in (-1, 1))
    return {name: Scale((max(own) + min(own)) / 2, (max(own) - min(own)) / 2) for name, own in ends.items()}


def _powers(node: Expression, sizes: Mapping[str, Scale]) -> Powers | None:
    """A formula as a product of powers, in which a sum is its largest known term. None if it is zero, or unclear."""
    if isinstance(node, Name):
        return {node.name: 1.0}
    if isinstance(node, Number):
        return {_FACTOR: math.log(abs(node.value))} if node.value else None
    parts, last = [_powers(part, sizes) for part in node.arguments], node.arguments[-1]
    if node.function in SUMS:
        clear = [part for part in parts if part is not None and set(part) <= {*sizes, _FACTOR}]
        return max(clear, key=lambda part: _log(part, sizes), default=None)
    if node.function not in (*KEEP_UNITS, "^"):
        return {_BOLTZMANN: 1.0} if _is_arrhenius(node) else {}
    if parts[0] is None or (node.function in ("*", "/") and parts[1] is None):
        return None
    if node.function in ("*", "/"):
        return combine(parts[0], parts[1] or {}, 1 if node.function == "*" else -1)
    exponent = last.value if node.function == "^" and isinstance(last, Number) else 1
    return combine({}, parts[0], 0.5 if node.function == "sqrt" else exponent)


def _log(powers: Powers, sizes: Mapping[str, Scale]) -> float:
    return sum(power * (sizes[name].centre if name != _FACTOR else 1) for name, power in powers.items())
