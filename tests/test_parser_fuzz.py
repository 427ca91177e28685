"""Whatever a file holds, reading it gives a table or an InputError."""

import contextlib
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_workbooks import PRISM, RATES, workbook

import halfmax as hm
from halfmax.data.reading import to_csv
from halfmax.data.units import Quantity, is_unit, parse_unit

CASES = 1500
HEADERS = (
    "time|time (min)|t|Time_hr_5|substrate|S0|[S] (uM)|S\\I|inhibitor|dose|log[I] (M)|conc|Conc_uM_5|rate|rate 2|v1|v2|"
    "product|signal|OD|substrate left|well|curve|role|series|5 uM|rep2 1e-3 mM|0|1|2|WT|blank|mean|Control|||(|1e999 M"
)
CELLS = '|||NA|OVER|*1*|>3|-1|1,234|0,5|1:30|0:01:00|A1|x|uM|1e60|rep1|blank|2024-01-01|"'
OPTIONS = [
    *[{}] * 4,
    {"values": "series"},
    {"values": "replicates"},
    {"observed": "product"},
    {"time_zero": "1"},
    {"columns": {"time": 1}},
    {"columns": {"rate": 2}},
    {"columns": {"substrate": 1, "inhibitor": "headers"}},
    {"columns": {"product": "values"}},
]


def test_random_tables(write):
    chance = random.Random(1)
    for _ in range(CASES):
        width, dirt = chance.randint(1, 5), chance.choice([0, 0, 0.1, 0.5])
        rows = [chance.choices(HEADERS.split("|"), k=width) for _ in range(chance.choice([1, 1, 1, 2]))]
        for _ in range(chance.randint(0, 6)):
            odd = chance.choices(CELLS.split("|"), k=width)
            rows.append([cell if chance.random() < dirt else str(chance.randint(0, 30)) for cell in odd])
        text, options = "\n".join(map(chance.choice(",,;\t ").join, rows)), chance.choice(OPTIONS)
        try:
            data = hm.read(write(text), **options)
        except hm.InputError:
            continue
        except Exception as error:
            raise AssertionError((text, options)) from error
        assert np.isfinite(data.readings[data.fitted]).all(), (text, options)
        assert to_csv(data)


def test_damaged_files(tmp_path, write):
    chance = random.Random(2)
    prism = f"<File>{PRISM.format(form='replicates', name='a')}</File>".encode()
    for name, raw in {"a.xlsx": workbook(tmp_path / "b.xlsx", One=RATES).read_bytes(), "a.pzfx": prism}.items():
        for _ in range(150):
            at = chance.randrange(len(raw))
            with contextlib.suppress(hm.InputError):
                hm.read(write(raw[:at] + chance.randbytes(chance.randint(0, 1)) + raw[at + 1 :], name))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*"()/*^-19. µM%", "min", "mOD", "degC", "dB", "mol", "L", " per ", "⁻¹", "e", "nan"])))
def test_random_units(parts):
    text = "".join(parts)
    is_unit(text)
    with contextlib.suppress(hm.InputError):
        Quantity.parse(f"2 {text}", "--skip", "1 min").in_unit(parse_unit("uM/min"), "rate")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.floats(1e-9, 1e9), min_size=2, max_size=5, unique_by="{:.6g}".format),
    st.lists(st.floats(-1e9, 1e9), min_size=15, max_size=15),
    st.sampled_from(",;\t|"),
)
def test_a_wide_table_keeps_every_number_in_its_place(tmp_path_factory, amounts, readings, separator):
    grid = np.reshape(readings, (3, 5))[:, : len(amounts)]
    rows = [["time", *(f"{amount!r} uM" for amount in amounts)], *([time, *row] for time, row in enumerate(grid))]
    path = tmp_path_factory.mktemp("wide") / "data.txt"
    path.write_text("\n".join(separator.join(map(str, row)) for row in rows))
    data = hm.read(path)
    assert data.readings.tolist() == grid.T.ravel().tolist()
    assert data.numbers("substrate") == pytest.approx(np.repeat(amounts, 3))


def test_thousandths_of_a_label_convert():
    assert parse_unit("mOD/min").factor_to(parse_unit("OD/s")) == pytest.approx(1e-3 / 60)
