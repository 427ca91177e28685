"""The XY tables of a GraphPad Prism file."""

from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from halfmax.data.cells import is_number
from halfmax.data.dataset import Dataset
from halfmax.data.headings import heading
from halfmax.data.melting import melted
from halfmax.data.roles import Roles
from halfmax.data.sheets import sheet_index, which_sheet
from halfmax.data.tables import Table, check_size, columns_of, read_bytes
from halfmax.errors import InputError, plural, quote

MAX_PRISM_BYTES = 20_000_000
_MAX_TAGS = 2_000_000


class _WithoutDoctype(TreeBuilder):
    def doctype(self, *_: object) -> None:
        """Entities can blow a small file up, and Prism declares none."""
        raise ParseError("it has a DOCTYPE")


def read_prism(path: Path, roles: Roles) -> Dataset:
    raw, source = read_bytes(path, MAX_PRISM_BYTES), path.name
    if raw.count(b"<") > _MAX_TAGS:
        raise InputError(f"{source} has more than the limit of {_MAX_TAGS // 2:,} cells. Export the one table as CSV.")
    try:
        parser = XMLParser(target=_WithoutDoctype())
        parser.feed(raw)
        root = parser.close()
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{source} is not a Prism file: {error}. Save it again from Prism, as .pzfx.") from None
    tables = [each for each in root if each.tag.rpartition("}")[2] in ("Table", "HugeTable")]
    names = _told_apart([_text(each.find("{*}Title")) for each in tables], "table")
    filled = [index for index, each in enumerate(tables) if any(map(_text, each.iterfind("{*}YColumn/*/{*}d")))]
    if not filled:
        raise InputError(f"{source} has no table with data. Save it again from Prism, as .pzfx.")
    if roles.sheet is None and len(filled) > 1:
        raise which_sheet([names[index] for index in filled], source)
    index = filled[0] if roles.sheet is None else sheet_index(names, roles.sheet, source)
    table = _table(tables[index], names[index], source)
    dataset = melted(table, replace(roles, values=roles.values or "series"), is_xy=True)
    if dataset is None:
        raise InputError(
            f"{source} doesn't say what its X column, {quote(table.headers[0])}, holds. Say which, as in --column "
            "'substrate (uM)=1', --column inhibitor=1 or --column 'time (min)=1'."
            + "".join(f" For the model, add --column {name}=values." for name in roles.observed[:1])
        )
    return dataset


def _text(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())


def _told_apart(titles: list[str], word: str) -> list[str]:
    """Prism lets titles repeat. Where concentrations do, each pass through them is a series, so all are counted."""
    counts, seen, names = Counter(titles), Counter[str](), []
    amounts = {title for title in counts if heading(title).amounts or is_number(title)}
    counted = {title for title, count in counts.items() if count > 1}
    counted |= amounts if counted & amounts else set()
    for title in titles:
        seen[title] += 1
        # The hyphen keeps the count from being read as an amount or a replicate.
        names.append(f"{title} {word}-{seen[title]}".strip() if title in counted else title)
    return names


def _table(element: Element, name: str, source: str) -> Table:
    where, x = f"The table {quote(name)} of {source}", element.find("{*}XColumn/{*}Subcolumn")
    if element.get("TableType") != "XY" or x is None or element.get("XFormat") in ("date", "time"):
        raise InputError(
            f"{where} is no XY table with numbers for X. Choose another with --sheet, or export it as CSV."
        )
    if (form := element.get("YFormat", "replicates")) != "replicates":
        raise InputError(
            f"{where} holds means with their errors ({quote(form)}). The noise is estimated from single readings, "
            "so enter the replicates."
        )
    headers, columns = [_text(element.find("{*}XColumn/{*}Title")) or "X"], [list(x)]
    sets = [
        (_text(y.find("{*}Title")) or f"Y{count}", filled)
        for count, y in enumerate(element.iterfind("{*}YColumn"), 1)
        if (filled := [list(sub) for sub in y.iterfind("{*}Subcolumn") if any(map(_text, sub))])
    ]
    for title, (_, filled) in zip(_told_apart([title for title, _ in sets], "set"), sets, strict=True):
        headers += [title, *[""] * (len(filled) - 1)]
        columns += filled
    length = max(map(len, columns))
    check_size(source, length, len(columns), length * len(columns))
    rows, excluded = {}, 0
    for line, cells in enumerate(zip_longest(*columns), 1):
        struck = [cell is not None and cell.get("Excluded") == "1" for cell in cells]
        texts = list(map(_text, cells))
        # An excluded X takes its whole row with it.
        row = [texts[0], *("" if out or struck[0] else text for text, out in zip(texts[1:], struck[1:], strict=True))]
        excluded += sum(map(bool, texts)) - sum(map(bool, row))
        if any(row):
            rows[line] = row
    if not rows or len(columns) == 1:
        raise InputError(f"{where} has no readings. Choose another with --sheet.")
    table = Table(headers, columns_of(list(rows.values()), len(headers)), list(rows), source, "row")
    table = table.noted(f"Read the table {quote(name)}.")
    return table.noted(f"Left out {plural(excluded, 'excluded value')}.") if excluded else table
