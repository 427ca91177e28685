"""Groups that are fitted together, each with its own value of the constants that they don't share."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from halfmax.data.units import Unit
from halfmax.models.expressions import Name, names_in
from halfmax.models.model import Derived, Model

FOLD = "_fold"


@dataclass(frozen=True)
class Sharing:
    """`reference` is the level of the `column` that fold changes are against."""

    column: str
    shared: Collection[str]
    reference: str | None = None


def by_group(model: Model, sharing: Sharing) -> Model:
    """Each group has its own dilution series too, and the sizes of the errors are common to all."""
    shared = [name.lower() for name in sharing.shared]
    parameters = tuple(
        replace(each, per=sharing.column)
        if (each.role == "constant" and each.name.lower() not in shared) or (each.spread and each.per is None)
        else each
        for each in model.parameters
    )
    apart = {each.name for each in parameters if each.per == sharing.column and each.role == "constant"}
    derived = [
        replace(each, per=sharing.column) if apart & set(names_in(each.formula)) else each for each in model.derived
    ]
    positive = [each.name for each in parameters if each.name in apart and each.prior.resolve().lower >= 0]
    for each in derived:
        if each.per and each.name != "pic50" and apart & set(names_in(each.formula)) <= set(positive):
            positive.append(each.name)
    if sharing.reference is not None:
        derived += [
            Derived(name + FOLD, Name(name), Unit(), per=sharing.column, against=sharing.reference) for name in positive
        ]
    # The straightened ridge is that of one amplitude.
    amplitude = (
        model.amplitude
        if model.amplitude and not apart & {model.amplitude.name, *names_in(model.amplitude.factor)}
        else None
    )
    return replace(model, parameters=parameters, derived=tuple(derived), amplitude=amplitude, group=sharing.column)
