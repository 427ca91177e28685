"""Workbooks, Prism files, and the limits on what is opened."""

import subprocess
import sys
import zipfile
from datetime import time

import numpy as np
import pytest
import xlsxwriter

import halfmax as hm
from halfmax.data.reading import to_csv
from halfmax.data.sheets import open_sheets

RATES = [["substrate", "rate"], [1, 1.234], [2, "2,5"]]
ODS = """<office:document-content xmlns:office="o" xmlns:table="t" xmlns:text="x"><office:body><office:spreadsheet>
<table:table table:name="One"><table:table-row>
<table:table-cell office:value-type="string"><text:p>S</text:p></table:table-cell>
<table:table-cell office:value-type="string"><text:p>v</text:p></table:table-cell>
</table:table-row><table:table-row table:number-rows-repeated="{rows}">
<table:table-cell table:number-columns-repeated="{columns}" office:value-type="float" office:value="2"/>
</table:table-row><table:table-row table:number-rows-repeated="1048000">
<table:table-cell table:number-columns-repeated="1024"/></table:table-row>
</table:table></office:spreadsheet></office:body></office:document-content>""".replace("\n", "")
PRISM = """<Table TableType="XY" YFormat="{form}"><Title>{name}</Title>
<XColumn><Title>[S] (uM)</Title><Subcolumn><d>1</d><d Excluded="1">2</d></Subcolumn></XColumn>
<YColumn><Title>WT</Title><Subcolumn><d>5</d><d>6</d></Subcolumn></YColumn></Table>"""


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "hh:mm:ss"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + 1, 1, row)
    return path


def ods(path, rows, columns):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", ODS.format(rows=rows, columns=columns))
    return path


def test_the_only_sheet_with_data_is_read(tmp_path):
    data = hm.read(workbook(tmp_path / "a.xlsx", About=[["By me"]], Rates=RATES))
    assert (data.readings.tolist(), data.place(0)) == ([1.234, 2.5], "a.xlsx, row 3")
    assert data.notes == ("Read the sheet 'Rates'.",)
    assert to_csv(hm.read(ods(tmp_path / "a.ods", 2, 2))) == "substrate,rate\n2,2\n2,2\n"


def test_several_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Rates=RATES, Curves=[["time", "5 uM"], [time(0), 1], [time(0, 1, 30), 2]])
    for sheet, message in ((None, "'Rates', 'Curves'.*--sheet"), ("Curve", "Did you mean 'Curves'"), (3, "1 to 2")):
        with pytest.raises(hm.InputError, match=message):
            hm.read(path, sheet=sheet)
    assert hm.read(path, sheet=2).numbers("time").tolist() == [0, 90]
    assert hm.read(path, sheet="rates").response == "rate"


def test_exports_are_split_at_their_tabs(shared):
    assert {open_sheets(path)[0].separator for path in (shared / "data/plate-readers").glob("*.txt")} == {"\t"}


def test_prism_tables(shared):
    decay = hm.read(shared / "data/prism/exponential_decay.pzfx")
    assert (decay.header("time"), decay.count("series"), decay.count("curve")) == ("time (min)", 2, 6)
    assert (len(decay), (~decay.fitted).sum(), decay.readings[0], decay.readings[12]) == (78, 4, 8887, 820)
    with pytest.raises(hm.InputError, match=r"'XX'.*--column"):
        hm.read(struck := shared / "data/prism/x_y_with_strike.pzfx")
    rates = hm.read(struck, columns={"substrate": "XX"})
    assert (rates.count("series"), rates.lines[~rates.fitted].tolist()) == (3, [2, 2, 2])
    picked = hm.read(struck, columns={"substrate": 1, "rate": "Ya"})
    assert picked.readings == pytest.approx([100, np.nan, 80, 50, np.nan, 70], nan_ok=True)


def test_prism_tables_that_need_a_choice_or_are_refused(write):
    text = f"<File>{PRISM.format(form='replicates', name='Raw')}{PRISM.format(form='SDN', name='Means')}</File>"
    assert to_csv(hm.read(write(text, "a.pzfx"), sheet="Raw")) == "series,substrate (uM),rate\nWT,1,5\nWT,2,\n"
    for start, sheet, message in (
        ("", None, "--sheet"),
        ("", 2, "enter the replicates"),
        ("<!DOCTYPE a>", 1, "DOCTYPE"),
    ):
        with pytest.raises(hm.InputError, match=message):
            hm.read(write(start + text, "a.pzfx"), sheet=sheet)


def prism_with(write, titles, tables=1):
    column = "<YColumn><Title>{}</Title>" + "<Subcolumn><d>{n}</d><d>{n}</d></Subcolumn>" * 2 + "</YColumn>"
    sets = "".join(column.format(title, n=number) for number, title in enumerate(titles, 1))
    table = PRISM.format(form="replicates", name="Raw").replace(' Excluded="1"', "").partition("<YColumn>")[0]
    return write(f"<File>{f'{table}{sets}</Table>' * tables}</File>", "a.pzfx")


@pytest.mark.parametrize(
    ("titles", "series"),
    [
        (["WT", "K12A", "WT"], ["WT set-1", "K12A", "WT set-2"]),
        (["v (uM/s)", "v (uM/s)"], ["set-1", "set-2"]),
        (["0 nM", "5 nM", "0 nM", "5 nM", "9 nM"], ["set-1", "set-1", "set-2", "set-2", "set-1"]),
    ],
)
def test_prism_data_sets_with_one_title_stay_apart(write, titles, series):
    table = hm.read(prism_with(write, titles))
    assert set(zip(table.readings, table.labels("series"), strict=True)) == set(enumerate(series, 1))


def test_a_title_that_repeats_picks_neither(write):
    with pytest.raises(hm.InputError, match="WT set-2"):
        hm.read(prism_with(write, ["WT", "WT"]), columns={"rate": "WT"})
    with pytest.raises(hm.InputError, match="Raw table-2"):
        hm.read(prism_with(write, ["WT"], tables=2), sheet="Raw")


REFUSING = """
import resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
from halfmax import InputError, read
for path in sys.argv[1:]:
    start = time.process_time()
    try:
        read(path)
    except InputError as error:
        print(path, "limit" in str(error), time.process_time() - start < 2, "pandas" not in sys.modules)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_what_is_too_large_is_refused_quickly_in_little_memory(tmp_path, write):
    with xlsxwriter.Workbook(far := tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with zipfile.ZipFile(far) as source, zipfile.ZipFile(undeclared := tmp_path / "undeclared.xlsx", "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"A1:XFD1048576", b"A1"))
    with zipfile.ZipFile(packed := tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(101_000_000))
    texts = {
        "bytes.csv": "1" * 50_000_001,
        "rows.csv": "1,2\n" * 1_001_000,
        "columns.csv": "12," * 5_000_000,
        "cells.csv": ("12," * 99 + "1\n") * 110_000,
        "cells.txt": ("12 " * 99 + "1\n") * 110_000,
        "cells.pzfx": "<d/>" * 2_100_000,
    }
    paths = [far, undeclared, packed, ods(tmp_path / "a.ods", 900_000, 1000), *map(write, texts.values(), texts)]
    run = subprocess.run([sys.executable, "-c", REFUSING, *paths], capture_output=True, text=True, check=True)
    assert run.stdout.splitlines() == [f"{path} True True True" for path in paths]
