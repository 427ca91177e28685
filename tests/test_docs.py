"""Every example in the README and the docs runs. A block after `<!-- file: NAME -->` is saved under that name."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
