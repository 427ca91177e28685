"""The catalogue's declarations in words, for the terminal and for the docs."""

import textwrap

from halfmax.models.catalogue import ARTEFACTS, CATALOGUE
from halfmax.models.laws import NEGLIGIBLE, Artefact, Law, Reduction


def law_text(law: Law) -> str:
    return _for_terminal(law.name, law.lines, *_about_law(law))


def artefact_text(artefact: Artefact) -> str:
    return _for_terminal(f"+{artefact.name}", *_about_artefact(artefact))


def catalogue_page() -> str:
    """docs/catalogue.md, which a test holds to this."""
    sections = [_for_docs(law.name, law.lines, *_about_law(law)) for law in CATALOGUE.values()]
    artefacts = [_for_docs(f"+{each.name}", *_about_artefact(each)) for each in ARTEFACTS.values()]
    return "\n".join([_OPENING, *sections, _ON_ARTEFACTS, *artefacts])


_OPENING = """# The catalogue

`halfmax models NAME` prints any entry of this page, which is generated from the same declarations. Units follow from
the table's, and priors that aren't given here are [the usual defaults](models.md#defaults). A law counts with a simpler
one when the 95% interval of the given formula lies in its range; a column there stands for its largest value.

## Laws
"""
_ON_ARTEFACTS = """## Artefacts

Each goes after any rate law, as in `-m michaelis-menten+inactivation`, and competes as a hypothesis. After a formula
it takes a semicolon: `rate = k*substrate; +lag`. Several act in the order of this page.
"""


def _about_law(law: Law) -> tuple[str, dict[str, str]]:
    notes = [law.summary, f"For {law.readings}."]
    notes += [
        f"Without `{name}` it takes {' or '.join(f'`{each}`' for each in others)}."
        for name, others in law.stand_ins.items()
    ]
    notes += [f"It counts as {each.law} if `{each.formula}` is {_range(each)}." for each in law.reductions]
    meanings = {
        name: meaning + (f"; {law.defaults[name]}" if name in law.defaults else "")
        for name, meaning in law.parameters.items()
    }
    return " ".join(notes), meanings | {name: f"derived, `{formula}`" for name, formula in law.derived.items()}


def _about_artefact(artefact: Artefact) -> tuple[list[str], str, dict[str, str]]:
    lines = [
        f"{name} becomes {formula}"
        for name, formula in (("rate", artefact.rate), ("signal", artefact.signal))
        if formula != name
    ]
    lines += ["d({0})/dt = {2}, from {1}".format(*artefact.state)] if artefact.state else []
    notes = f"{artefact.summary} For {artefact.readings}. "
    notes += f"It is negligible if `{artefact.negligible}` is under {NEGLIGIBLE}."
    return lines, notes, {artefact.parameter: artefact.meaning + (f"; {artefact.default}" if artefact.default else "")}


def _range(reduction: Reduction) -> str:
    ends = f"from {reduction.low:g} to {reduction.high:g}" if reduction.low else f"under {reduction.high:g}"
    return f"{ends} at the lowest level" if reduction.at_least else ends


def _for_terminal(name: str, lines: list[str], notes: str, meanings: dict[str, str]) -> str:
    rows = [f"  {parameter:<16}{meaning}" for parameter, meaning in meanings.items()]
    return "\n".join([name, *(f"  {line}" for line in lines), "", textwrap.fill(notes, 100), "", *rows]).replace(
        "`", ""
    )


def _for_docs(name: str, lines: list[str], notes: str, meanings: dict[str, str]) -> str:
    rows = [f"- `{parameter}`: {meaning}" for parameter, meaning in meanings.items()]
    return "\n".join(
        [f"### {name}", "", "```", *lines, "```", "", textwrap.fill(notes, 120, break_on_hyphens=False), "", *rows, ""]
    )
