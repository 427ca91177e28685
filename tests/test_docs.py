"""Every example in the README and the docs runs. A block after `<!-- file: NAME -->` is saved under that name."""

import re
import shlex
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LIMITS = {
    "MB in a file or an upload": "data.tables.MAX_BYTES",
    "rows in a file": "data.tables.MAX_ROWS",
    "columns in a file": "data.tables.MAX_COLUMNS",
    "cells in a file": "data.tables.MAX_CELLS",
    "rows down to the header": "data.tables.HEADER_WITHIN",
    "columns in a tidy table": "data.tidy.MAX_TIDY_COLUMNS",
    "MB in a workbook, unpacked": "data.workbooks.MAX_UNPACKED",
    "MB in a Prism file": "data.prism.MAX_PRISM_BYTES",
    "XML tags in a Prism file, at two to a cell": "data.prism._MAX_TAGS",
    "readings in a block of an export": "data.exports.blocks.MAX_READINGS",
    "blocks in a sheet of an export": "data.exports.blocks.MAX_BLOCKS",
    "reactions and equations in EnzymeML": "data.enzymeml.document.MAX_EQUATIONS",
    "readings times species in EnzymeML": "data.enzymeml.curves.MAX_CELLS",
    "characters in an equation in EnzymeML": "data.enzymeml.equations._LONGEST",
    "MB in a study file": "workflow.study._MAX_BYTES",
    "files that a study joins": "workflow.study.MAX_FILES",
    "models in a study": "workflow.study.MAX_MODELS",
    "characters in a formula": "models.formulas.MAX_LENGTH",
    "levels of nesting in a formula": "models.formulas.MAX_DEPTH",
    "parameters in a formula": "models.sizing.MAX_PARAMETERS",
    "characters in a scheme": "models.schemes.syntax.MAX_TEXT",
    "lines in a scheme": "models.schemes.syntax.MAX_LINES",
    "steps in a scheme's protocol": "models.schemes.syntax.MAX_STEPS",
    "states in a scheme": "models.schemes.resolving.MAX_STATES",
    "parameters in a scheme": "models.schemes.resolving.MAX_PARAMETERS",
    "terms in a scheme, with a tenth as many in any one formula": "models.schemes.resolving.MAX_NODES",
    "levels of nesting in a scheme": "models.schemes.resolving.MAX_DEPTH",
    "inputs that vary by well": "models.plate.MAX_INPUTS",
    "curves in one fit": "data.tracks.MAX_CURVES",
    "days, plates or rounds in one fit": "models.repeats.MAX_REPEATS",
    "groups that are fitted together": "workflow.groups.MAX_GROUPS",
    "series in a batch": "workflow.batches.series.MAX_SERIES",
    "series plotted in a batch's report": "reporting.overview._MOST_SERIES",
    "`--workers`": "workflow.batches.where.MAX_WORKERS",
    "`--draws`": "workflow.study.MAX_DRAWS",
    "`--wells`": "designing.proposal.MAX_WELLS",
    "combinations of `--candidates`": "designing.candidates.MAX_CANDIDATES",
    "times in `--candidates`": "designing.candidates.MAX_TIMES",
    "concentrations in `time-to`": "workflow.times._MOST_WELLS",
}


def blocks(page):
    return [block for block in BLOCK.findall(page.read_text("utf-8")) if block[0] or block[1] in ("sh", "python")]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, halfmax, write):
    names = {}
    for file, language, text in blocks(page):
        if file:
            write(text, file)
        elif language == "python":
            exec(text, names)
        else:
            for program, *arguments in map(shlex.split, text.splitlines()):
                status, _, err = halfmax(*arguments)
                assert (program, status) == ("halfmax", 0), err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], target


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_limits_are_those_of_the_code():
    rows = re.findall(r"^\| (.+) \| ([\d,]+) \|$", (ROOT / "docs/limits.md").read_text("utf-8"), re.MULTILINE)
    stated = {what: int(most.replace(",", "")) * (10**6 if what.startswith("MB") else 1) for what, most in rows}
    assert stated == {what: resolve_name(f"halfmax.{name}") for what, name in LIMITS.items()}


def test_the_citation_and_the_changelog_have_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
