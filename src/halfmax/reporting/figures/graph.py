"""A model as a graph of what depends on what, in columns from left to right."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch
from matplotlib.path import Path

from halfmax.inference.fit import Fit
from halfmax.models.expressions import Expression, names_in
from halfmax.reporting.figures.marks import of_one_model
from halfmax.reporting.figures.style import BLUE, GREY, INK, WIDTH, key_above, new_figure
from halfmax.reporting.phrases import shortened

# The face and the edge of each kind of node.
_KINDS = {"fitted": ("#dcecf6", BLUE), "given": ("#eceff2", GREY), "computed": ("white", GREY), "measured": (INK, INK)}
_MOST_STATES, _MOST_INPUTS = 8, 22
_ROW, _BOX = 0.36, 0.25
_SPREADS, _INPUTS, _STATES, _EXPECTED, _READ = range(5)


@dataclass
class Node:
    label: str
    kind: str
    column: int
    parents: list[str] = field(default_factory=list)


def nodes_of(fit: Fit) -> dict[str, Node]:
    """The terms of a dilution series are one node, and so are the states of a large scheme."""
    model, nodes, merged = fit.problem.explicit.model, {}, {}
    spreads = {each.name: each.spread for each in model.effects}
    spreads |= {each.name: each.spread for each in model.parameters if each.spread}
    noise = [
        each.name for each in model.parameters if each.name in model.errors.terms and each.name not in spreads.values()
    ]
    for each in model.parameters:
        name = merged[each.name] = "dilution errors" if "_dilution_" in each.name and each.spread else each.name
        if each.name in spreads.values():
            nodes[name] = Node(name, "fitted", _SPREADS)
        elif each.name not in noise:
            per = f", by {each.per.split('+')[-1]}" if each.per and not name.startswith("well_") else ""
            nodes[name] = Node(name + per, "fitted", _INPUTS, [spreads[each.name]] if each.name in spreads else [])
    fixed = [each.name for each in model.derived if each.name in model.constants]
    clock = ["time"] if fit.data.has_curves else []
    for name in (*fixed, *fit.columns, *clock):
        nodes[name] = Node(name, "given", _INPUTS)
    inputs = [name for name, node in nodes.items() if node.column == _INPUTS]
    for name in inputs[_MOST_INPUTS:]:
        merged[name] = "more inputs"
        nodes["more inputs"] = Node(f"{len(inputs) - _MOST_INPUTS} more", nodes.pop(name).kind, _INPUTS)
    if len(model.states) > _MOST_STATES:
        merged |= {state.name: f"{len(model.states)} species" for state in model.states}

    def used(*formulas: Expression) -> list[str]:
        return [merged.get(name, name) for name in names_in(*formulas) if name not in spreads.values()]

    for state in model.states:
        jumps = [
            each for jump in model.jumps if state.name in jump.values for each in (jump.time, jump.values[state.name])
        ]
        name = merged.get(state.name, state.name)
        nodes.setdefault(name, Node(name if model.is_scheme else f"{name} over time", "computed", _STATES)).parents += [
            *used(state.initial, state.change, *jumps),
            "time",
        ]
    for signal, formula in model.signals.items():
        nodes[f"expected {signal}"] = Node(f"expected {signal}", "computed", _EXPECTED, used(formula))
        nodes[f"read {signal}"] = Node(signal, "measured", _READ, [f"expected {signal}", *noise])
    nodes |= {name: Node(name, "fitted", _EXPECTED) for name in noise}
    for name, node in nodes.items():
        node.parents = [each for each in dict.fromkeys(node.parents) if each in nodes and each != name]
    return nodes


@of_one_model
def graph_figure(fit: Fit) -> Figure:
    """What each reading depends on: the fitted parameters, the given conditions, and all that is computed between."""
    nodes = nodes_of(fit)
    columns = [[name for name, node in nodes.items() if node.column == each] for each in range(_READ + 1)]
    columns = [names for names in columns if names]
    height, pitch = _ROW * max(map(len, columns)) + 0.1, (WIDTH + 0.3) / len(columns)
    width = min(1.55, pitch - 0.36)
    lefts = np.linspace(0.05, WIDTH - 0.05 - width, len(columns))
    places: dict[str, tuple[float, float]] = {
        name: (left, height / 2 + _ROW * ((len(names) - 1) / 2 - row))
        for left, names in zip(lefts, columns, strict=True)
        for row, name in enumerate(names)
    }
    # States stand at the top, clear of the lines that pass them by.
    for row, name in enumerate(name for name, node in nodes.items() if node.column == _STATES):
        places[name] = places[name][0], height - 0.05 - _ROW * (row + 0.5)
    # A spread stands beside what it governs, if there is room.
    for name in (name for name, node in nodes.items() if node.column == _SPREADS):
        children = [places[child][1] for child, node in nodes.items() if name in node.parents]
        if children and all(
            abs(children[0] - y) > _BOX for other, (x, y) in places.items() if x == lefts[0] and other != name
        ):
            places[name] = lefts[0], children[0]
    figure = new_figure(WIDTH, height + 0.35)
    axes = figure.add_axes((0, 0, 1, height / (height + 0.35)), xlim=(0, WIDTH), ylim=(0, height))
    axes.set_axis_off()
    _draw_edges(axes, nodes, places, width)
    for name, node in nodes.items():
        (x, y), (face, edge) = places[name], _KINDS[node.kind]
        axes.add_artist(
            FancyBboxPatch(
                (x, y - _BOX / 2), width, _BOX, "round,pad=0,rounding_size=0.08", fc=face, ec=edge, lw=0.8, zorder=2
            )
        )
        label = shortened(node.label.replace("_", " ") if node.kind != "fitted" else node.label, int(width * 14.5))
        axes.text(
            x + width / 2, y, label, size=8.5, ha="center", va="center_baseline", color="white" if face == INK else INK
        )
    key_above(figure, {kind: Patch(facecolor=face, edgecolor=edge) for kind, (face, edge) in _KINDS.items()})
    return figure


def _draw_edges(axes: Axes, nodes: dict[str, Node], places: dict[str, tuple[float, float]], width: float) -> None:
    points, tips = [], set()
    for name, node in nodes.items():
        x, y = places[name]
        for parent in node.parents:
            (from_x, from_y), bend = places[parent], 0.5 * (x - places[parent][0] - width)
            if from_x == x:
                points += [(x, from_y), (x - 0.25, from_y), (x - 0.25, y), (x - 0.05, y)]
            else:
                points += [(from_x + width, from_y), (x - bend, from_y), (x - bend, y), (x - 0.05, y)]
            tips.add((x - 0.035, y))
    codes = [Path.MOVETO, *[Path.CURVE4] * 3] * (len(points) // 4)
    axes.add_artist(PathPatch(Path(points, codes), fill=False, edgecolor="#9aa3ad", linewidth=0.7))
    axes.plot(*np.array(sorted(tips)).T, ">", color=GREY, markersize=4.5, markeredgewidth=0)
