"""The options that the app offers, in its own words, and the pages that they are on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from halfmax.reporting.strenda import ASKED


@dataclass(frozen=True)
class Field:
    """`name` is the option's. `example` shows in the empty box, and `choices` have labels."""

    name: str
    label: str
    example: str = ""
    hint: str = ""
    kind: Literal["text", "lines", "tick"] = "text"
    choices: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    title: str
    summary: str
    pages: tuple[str, ...]
    fields: tuple[Field, ...]


def _same(*values: str) -> dict[str, str]:
    return {value: value for value in values}


_READING = (
    Field("sheet", "Sheet", "", "Of a workbook or a Prism file, by name or number."),
    Field("channel", "Channel", "340", "The wavelength or label, if an export has several."),
    Field("interval", "Time between readings", "30 s", "If the file has no clock."),
    Field(
        "values",
        "Several columns of readings",
        choices={"": "as their headers say", "replicates": "are replicates", "series": "are separate series"},
    ),
    Field("time_zero", "Time zero", "14:30:00", "If times are dates or times of day."),
    Field("lost_decimals", "Lost decimals", "3", "If whole numbers have lost their decimal point."),
    Field(
        "columns", "Further columns", "substrate (uM)=1", "One to a line: a name, =, and a header or a number.", "lines"
    ),
)
_ABSORBANCE = (
    Field("extinction", "Extinction coefficient", "6220", "Its change in the reaction, per M and cm."),
    Field("path_length", "Path length", "0.55 cm", "1 cm if the reader has corrected for it."),
)
_ROWS = (
    Field("exclude", "Leave out", "curve=B3", "One to a line, such as substrate>100.", "lines"),
    Field("where", "Keep only", "variant=wt", "One to a line.", "lines"),
)
_ERRORS = {
    "": "the usual for these data",
    "combined": "constant plus proportional, tolerant of outliers",
    "plate": "each well with its own pipetting error and drift",
    "constant": "constant, as in least squares",
    "log-normal": "proportional (log-normal)",
    "poisson": "counts (Poisson)",
    "negative-binomial": "counts with extra scatter (negative binomial)",
}

SECTIONS = {
    "reading": Section("Reading the file", "Sheet, channel, times and replicates", ("data",), _READING),
    "signal": Section(
        "From signal to product",
        "Extinction coefficient, path length and initial rates",
        ("data", "layout"),
        (
            *_ABSORBANCE,
            Field("calibration_error", "Error of the calibration", "3%"),
            Field("cofactor", "Cofactor", "200 uM", "If the signal follows one that runs out first."),
            Field("max_conversion", "Largest conversion", "30%", "Follow each curve only this far."),
            Field("dead_time", "Dead time", "15 s", "For initial rates: from mixing to time zero."),
            Field("initial_rates", "Fit initial rates", hint="In place of the whole curves.", kind="tick"),
        ),
    ),
    "rows": Section(
        "Leaving readings out",
        "Early or late times, wells and groups",
        ("data",),
        (
            Field("skip", "Skip before", "10 min", "For curves: while the plate warms up, say."),
            Field("until", "Stop after", "2 h"),
            *_ROWS,
        ),
    ),
    "enzyme": Section(
        "Enzyme",
        "Give its concentration to get kcat",
        ("models",),
        (
            Field("enzyme", "Enzyme in the assay", "2 nM", "Or by mass, as in 0.5 ug/mL."),
            Field("enzyme_error", "Its standard deviation", "10%"),
            Field("molar_mass", "Molar mass", "32 kDa", "For enzyme given by mass."),
            Field("sites", "Active sites per molecule", "1"),
            Field("volume", "Volume of the assay", "100 uL", "For rates in amounts, such as nmol/min."),
        ),
    ),
    "groups": Section(
        "Groups",
        "Variants or compounds, fitted apart or with constants in common",
        ("models",),
        (
            Field("by", "Group column", "variant", "Each of its values is fitted on its own."),
            Field("share", "Shared constants", "km", "One to a line, or auto to compare the ways.", "lines"),
            Field("reference", "Reference group", "wt", "Fold changes are given against it."),
        ),
    ),
    "potency": Section(
        "Ki from an IC50",
        "For dose responses",
        ("models",),
        (
            Field(
                "mechanism",
                "Mechanism",
                choices={"": "not given", **_same("competitive", "uncompetitive", "noncompetitive")},
            ),
            Field("km", "Km of the substrate", "5 uM"),
            Field("assay_substrate", "Substrate in the assay", "10 uM"),
        ),
    ),
    "fitting": Section(
        "Scatter and sampling",
        "The error model, baselines, draws and seed",
        ("models",),
        (
            Field("errors", "Scatter of the readings", choices=_ERRORS),
            Field(
                "p0",
                "Starting product",
                choices={"": "the usual", "fitted": "fitted", "zero": "zero", "first": "the first reading"},
            ),
            Field("offset", "Baseline of each curve", choices={"": "the usual", **_same("fitted", "none")}),
            Field("sampler", "Sampler", choices={"": "the fastest that passes its checks", "nuts": "always NUTS"}),
            Field("draws", "Draws", "1000", "In each of four chains."),
            Field("seed", "Seed", "1", "The same seed gives the same numbers."),
            Field("odds", "Prior odds", "hill=0.2", "One model to a line. The others have 1.", "lines"),
        ),
    ),
    "about": Section(
        "About the assay",
        "What journals ask for (STRENDA), for the report",
        ("models",),
        tuple(Field(f"about:{key}", label) for key, label in ASKED.items()),
    ),
    "aim": Section(
        "",
        "",
        ("next",),
        (
            Field("goal", "What to learn"),
            Field("wells", "Number of wells", "8", "For each round."),
            Field(
                "candidates",
                "Allowed levels",
                "substrate=0.1..100",
                "Or a list, substrate=1,2,5. If empty, the measured range.",
                "lines",
            ),
        ),
    ),
    "stopping": Section(
        "When to stop",
        "Wanted precision, cost and budget",
        ("next",),
        (
            Field("precision", "Wanted precision", "10%", "For a constant: half of its 95% interval."),
            Field("cost", "Cost of a round", "50"),
            Field("value", "Worth of the right mechanism", "1000", "In the same money."),
            Field("budget", "Budget", "500", "For all further rounds."),
        ),
    ),
    "round": Section(
        "Reading this round",
        "Sheet, channel, calibration and rows to leave out",
        ("next",),
        tuple(replace(each, name=f"round_{each.name}") for each in (*_READING, *_ABSORBANCE, *_ROWS)),
    ),
}

LABELS = {each.name: each.label for section in SECTIONS.values() for each in section.fields}
_PAGES = {each.name: section.pages for section in SECTIONS.values() for each in section.fields}
# Those that a page lays out itself, by the part of their names before any colon.
_OWN_PAGES = {
    "data": ("title", "file", "cells", "role", "unit"),
    "layout": ("layout",),
    "models": ("models", "formula", "formula_name", "formula_priors", "prior", "priors"),
    "next": ("round", "round_cells", "round_file", "round_layout"),
}


def pages_of(name: str) -> tuple[str, ...]:
    """None for a name that is no field."""
    kind = name.partition(":")[0]
    if kind.startswith("reading_"):
        return ("next",)
    return _PAGES.get(name) or tuple(page for page, kinds in _OWN_PAGES.items() if kind in kinds)
