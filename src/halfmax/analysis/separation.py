"""Rivals that this design can't tell apart, however often it is repeated."""

from collections.abc import Iterator, Mapping

import numpy as np

from halfmax.analysis.comparison import Ranking
from halfmax.analysis.finding import Finding
from halfmax.arrays import Floats
from halfmax.inference.fit import Fit

# Of the noise in one reading.
_ALIKE = 0.25


def needs_control(ranking: Ranking, fits: Mapping[str, Fit], expected: Mapping[str, Floats]) -> Iterator[Finding]:
    chances = ranking.probabilities
    if not chances or not ranking.verdict or ranking.verdict.strength != "indistinguishable":
        return
    first, second = (fits[name] for name in sorted(chances, key=chances.__getitem__, reverse=True)[:2])
    data, columns = first.data, {*first.columns, *second.columns}
    held = [
        name.replace("_", " ")
        for name in ("substrate", "enzyme", "added_product")
        if name in columns and not data.varies(name)
    ]
    if data.has_curves and "enzyme" not in columns and "+inactivation" in first.model.law + second.model.law:
        held.append("enzyme, whose amount --enzyme gives")
    problem, values = first.carried_to(None, 20)
    gaps = (expected[first.name] - expected[second.name]) / problem.noise_scale(values).mean(axis=0)
    is_cooperativity = {first.model.law, second.model.law} == {"michaelis-menten", "hill"} and data.varies("substrate")
    if held and not is_cooperativity and np.sqrt(np.mean(gaps[data.observed] ** 2)) < _ALIKE:
        message = (
            f"{first.name} and {second.name} make the same readings under these conditions, so more wells like these "
            f"will hardly tell them apart. Vary the {' or the '.join(held)}; 'halfmax next' looks for such a control."
        )
        yield Finding("needs-control", message)
