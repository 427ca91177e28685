import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import MM, RATES, curves, problem_for, rates

import halfmax as hm
from halfmax.data import sheets
from halfmax.data.dataset import Status
from halfmax.data.reading import to_csv
from halfmax.data.units import parse_unit

EUROPEAN = RATES.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "tabs": RATES.replace(",", "\t"),
    "semicolons and decimal commas": EUROPEAN,
    "quoted decimal commas": re.sub(r"([^;\n]+)", r'"\1"', EUROPEAN).replace(";", ","),
    "windows": RATES.replace("uM", "µM").replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": RATES.replace("\n", "\r"),
    "utf-8 mark and greek mu": RATES.replace("uM", "μM").encode("utf-8-sig"),
    "utf-16": RATES.replace(",", "\t").encode("utf-16"),
    "title and empty rows": "Run 4, rate assay\n,\n\n" + RATES.replace("\n", "\n,\n\n"),
    "separator hint": "sep=;\n" + EUROPEAN,
    "fenced, with wide brackets": "```csv\n" + RATES.replace("(uM)", "（u M）") + "```\n",
    "upper case": RATES.upper(),
    "spaces and an empty column": RATES.replace(",", " , ").replace("\n", ",\n"),
    "usual names": RATES.replace("substrate (uM)", "[S] (uM)").replace("rate (uM/min)", "v0 [uM min-1]"),
    "an index column": pd.read_csv(io.StringIO(RATES)).to_csv(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(write, form):
    assert to_csv(hm.read(write(SAVED_AS[form]))) == RATES


def test_a_dataframe_reads_like_its_file():
    frame = pd.read_csv(io.StringIO(RATES))
    assert to_csv(hm.read(frame)) == to_csv(hm.read(frame.set_index("substrate (uM)"))) == RATES
    assert hm.read(frame).to_frame().equals(frame)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("substrate,rate\n", "no rows"),
        ("substrate,speed\n1,2\n", "no 'rate' column.*'speed'"),
        ("curve,substrate,product\na,1,2\n", "no 'time' column"),
        (RATES.replace("17.1", "17.l"), "line 4: '17.l' in column 'rate .uM/min.' is not a number"),
        (RATES.replace("17.1", "inf"), "line 4: 'inf'"),
        (RATES.replace("17.1", "1e999"), "line 4: '1e999'.*out of range"),
        (RATES.replace("\n2,", "\n-2,"), r"line 4: substrate \(uM\) is -2, below zero"),
        (RATES.replace("\n2,", "\n,"), "line 4 has a reading but no substrate"),
        (RATES.replace("17.1", "17,1"), "line 4 has 3 cells"),
        ("substrate;rate\n1;1,234\n2;2,345\n", "could mean 1.234 or 1234"),
        ("substrate,rate,Rate\n1,2,3\n", "several columns of readings.*--values"),
        ("substrate,rate,note,Note\n1,2,a,b\n", "two columns for 'note'"),
        ('substrate,rate,note\n1,2,"bubble\n2,3,\n4,5,\n', "line 2 opens a quote"),
        ("well,substrate,rate\nA1,1,2\nA2,3,4\nAverage,2,3\n", "line 4 is marked 'Average'"),
        ("substrate,,rate\n1,2,3\n", "column with no header"),
        (b"PK\x03\x04\x00\x00\x08\x00\x00\x81\x9d", "not a text file"),
    ],
)
def test_bad_tables_name_the_place_and_the_value(write, content, message):
    with pytest.raises(hm.InputError, match=message):
        hm.read(write(content))


def test_a_column_settles_what_its_comma_means(write):
    data = hm.read(write("substrate;rate\n0,5;1,234.5\n1,250;1,250\n"))
    assert (data.numbers("substrate").tolist(), data.readings.tolist()) == ([0.5, 1.25], [1234.5, 1250])


def test_negative_empty_and_censored_readings_are_data(write):
    data = hm.read(write("substrate,rate\n1,-0.5\n2,\n3,NA\n4,>7\n5,<0.1\n"))
    assert data.status.tolist() == [Status.OBSERVED, Status.MISSING, Status.MISSING, Status.ABOVE, Status.BELOW]
    assert data.readings == pytest.approx([-0.5, np.nan, np.nan, 7, 0.1], nan_ok=True)


def test_a_short_utf8_file_keeps_its_symbols(write):
    assert hm.read(write("[S] (µM),v (ΔA/min)\n1,2\n2,3\n4,5\n8,6\n")).header("rate") == "rate (ΔA/min)"


def test_spaces_may_group_the_digits_of_a_decimal_comma(write):
    assert hm.read(write("substrate;rate\n1;500,5\n2;2 060,125\n")).readings.tolist() == [500.5, 2060.125]


def test_an_enzyme_column_may_hold_names():
    assert list(hm.fit(pd.concat([rates().assign(enzyme=name) for name in ("LDH", "MDH")]), MM, by="enzyme")) == [
        "LDH",
        "MDH",
    ]


def test_limits_are_refused(write, monkeypatch):
    with pytest.raises(hm.InputError, match="limit is 200"):
        hm.read(write("substrate,rate," + ",".join(f"c{i}" for i in range(300)) + "\n1,2\n"))
    with pytest.raises(hm.InputError, match="limit of 1,000,000 rows"):
        hm.read(write(RATES + "1,2\n" * 1_001_000))
    monkeypatch.setattr(sheets, "MAX_BYTES", 20)
    with pytest.raises(hm.InputError, match="larger than the limit"):
        hm.read(write(RATES))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.floats(0, 1e40), st.floats(-1e40, 1e40), st.text("ab=+-@'\",;µ 1", max_size=5)), min_size=1)
)
def test_the_stored_table_reads_back_exactly(tmp_path_factory, rows):
    data = hm.read(pd.DataFrame([(s, v, note + "x") for s, v, note in rows], columns=["substrate", "rate", "note"]))
    path = tmp_path_factory.mktemp("tables") / "stored.csv"
    path.write_text(to_csv(data), encoding="utf-8")
    assert hm.read(path).to_frame().equals(data.to_frame())
    assert not any(note.startswith(tuple("=+-@")) for note in pd.read_csv(path)["note"])


@pytest.mark.parametrize(
    ("text", "same_as", "factor"),
    [
        ("µmol min⁻¹", "nmol/s", 1000 / 60),
        ("mmol/L/hr", "uM/min", 1000 / 60),
        ("M-1 s-1", "1/(uM*s)", 1e-6),
        ("RFU/sec", "RFU/min", 60),
        ("µmol/L·min⁻¹", "uM/min", 1),
        ("(umol/L)*s^-1", "uM/min", 60),
        ("nmol/(min/mg)", "nmol*g/min", 1e-3),
        ("umol/min.mg", "umol/min/mg", 1),
        ("MM/MIN", "uM/min", 1000),
    ],
)
def test_unit_spellings(text, same_as, factor):
    assert parse_unit(text).factor_to(parse_unit(same_as)) == pytest.approx(factor)


def test_time_window_keeps_its_ends_and_converts_units():
    data = problem_for(curves(readings=11), MM, skip="12s", until=0.8).dataset
    kept = data.numbers("time")[data.fitted]
    assert (kept.min(), kept.max(), len(kept)) == pytest.approx((0.2, 0.8, 35))


def test_two_wells_under_one_name_are_refused():
    with pytest.raises(hm.InputError, match=r"row 25: curve 'a' has substrate 5.0 here but 2.5"):
        hm.fit(curves().assign(curve="a"), MM)
    with pytest.raises(hm.InputError, match="already has a reading at time 0"):
        hm.fit(curves(levels=[5, 5]).drop(columns="curve"), MM)
