"""How much substrate one of the product takes, over all the routes between them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from halfmax.data.enzymeml.document import Document
from halfmax.errors import InputError, listing, quote

_ROUNDING = 1e-6


class _Step(NamedTuple):
    """One direction of a reaction, with the net change of each species."""

    reaction: str
    changes: dict[str, float]

    def side(self, sign: int) -> set[str]:
        return {name for name, change in self.changes.items() if sign * change > 0}


def cost_of(document: Document, substrate: str, product: str) -> float:
    """Each species on the way holds an amount of the substrate, which every step conserves. 1 if there is no way."""
    steps = [each for each in _steps(document) if product not in each.side(-1)]
    proteins = document.of_kind("protein")
    carriers = sorted(_linked(steps, substrate, 1, proteins) & _linked(steps, product, -1, proteins))
    if product == substrate or product not in carriers:
        return 1.0
    route = [each for each in steps if each.side(-1) & set(carriers) and each.side(1) & set(carriers)]
    balances = np.array([[each.changes.get(name, 0.0) for name in carriers] for each in route])
    balances = np.vstack([balances, [name == substrate for name in carriers]])
    wanted, inverse, at = np.eye(len(balances))[-1], np.linalg.pinv(balances, rcond=1e-12), carriers.index(product)
    held = inverse @ wanted
    is_fixed = abs((inverse @ balances)[at, at] - 1) < _ROUNDING
    if not (is_fixed and held[at] > 0 and np.allclose(balances @ held, wanted, atol=_ROUNDING)):
        raise InputError(
            f"In {document.source}, the reactions {listing(dict.fromkeys(quote(each.reaction) for each in route))} "
            f"don't fix how much {quote(substrate)} one {quote(product)} takes. Correct their stoichiometry, keep one "
            "route, or fit readings of the substrate with --column substrate_left=SPECIES."
        )
    return float(f"{held[at]:.9g}")


def _steps(document: Document) -> list[_Step]:
    steps = []
    for each in document.reactions:
        net = {
            name: each.products.get(name, 0) - each.reactants.get(name, 0) for name in each.reactants | each.products
        }
        signs = (1, -1) if each.is_reversible else (1,)
        steps += [_Step(each.id, {name: sign * change for name, change in net.items()}) for sign in signs]
    return steps


def _linked(steps: list[_Step], start: str, sign: int, barred: Collection[str]) -> set[str]:
    """Itself and all that it becomes, or with a `sign` below zero all that it comes from."""
    found = {start}
    while new := {name for each in steps if each.side(-sign) & found for name in each.side(sign)} - {*found, *barred}:
        found |= new
    return found
