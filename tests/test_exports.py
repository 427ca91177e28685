"""Plate readers' exports: real ones, small ones in other shapes, and damaged ones."""

import random

import numpy as np
import pytest

import halfmax as hm
from halfmax.data.dataset import Status
from halfmax.data.exports.reading import read_export
from halfmax.data.roles import Roles
from halfmax.data.sheets import Sheet, open_sheets
from halfmax.errors import InputError

BIOTEK = "20240719_biotek_FDH.V9_0.02enzyme_kinetics.xlsx"
GEN5 = "Kinetic_Analysis_Mean_Slope_and_Standard_Curve_tab.txt"
SPECTRUM, BMG = "multiskan_spectrum_1500.txt", "bmg_lumistar_omega.xlsx"


def sheet(text, name=""):
    return Sheet("plate.txt", name, [[cell.strip() for cell in line.split("|")] for line in text.splitlines()])


def read(text, **options):
    return read_export([sheet(text)], Roles(**options))


def curves(data):
    wells = data.labels("curve")
    return {
        well: list(zip(data.numbers("time")[wells == well], data.readings[wells == well], strict=True))
        for well in dict.fromkeys(wells)
    }


@pytest.fixture
def real(shared):
    return lambda name, **options: hm.read(shared / "data/plate-readers" / name, **options)


@pytest.mark.parametrize(
    ("name", "options", "wells", "readings", "interval", "well", "first", "last"),
    [
        ("tekan_spark.xlsx", {}, 45, 61, 30, "A1", 0.9969, 1.0469),
        ("magellan.xlsx", {}, 62, 7, 900, "A4", 2.7409, 2.7063),
        ("tecanON1.xlsx", {"channel": "OD600"}, 96, 120, 300, "A1", 0.0459, 0.1882),
        ("tecan_time_series_single_reads.xlsx", {}, 9, 5, 10, "A1", 0.0947, 0.0948),
        (BIOTEK, {"lost_decimals": 3}, 36, 177, 22, "A2", 0.166, 0.819),
        (BIOTEK, {"lost_decimals": 3}, 36, 177, 22, "A4", 0.180, 1.354),
        (BIOTEK, {"lost_decimals": 0}, 36, 177, 22, "A4", 0.180, 1354),
        (GEN5, {}, 96, 13, 150, "A1", 0.069, 0.992),
        ("Spectramax190 molecular Devices.txt", {}, 96, 9, 15, "A2", 0.1316, 0.0376),
        ("spectra_max_190.txt", {}, 96, 721, 20, "B5", 0.3118, 0.3733),
        ("Multiskan Sky.xlsx", {}, 7, 101, 6, "A2", 1.1296, 1.0306),
        ("new_device_kinetic.xlsx", {}, 72, 901, 4.22, "A1", 0.9489, 0.8553),
        (SPECTRUM, {"channel": "420", "interval": "0.5min"}, 60, 31, 30, "A6", 0.135769, 0.400702),
        (BMG, {"sheet": "Table All Cycles", "channel": "535"}, 96, 21, 65, "A1", 132456, 31886),
        (BMG, {"sheet": "2", "channel": "2"}, 96, 21, 65, "A1", 164514, 49398),
    ],
)
def test_real_exports(real, name, options, wells, readings, interval, well, first, last):
    data = real(name, **options)
    assert (data.names, data.has_curves, str(data.unit("time"))) == (["curve", "time", "signal"], True, "s")
    times, values = np.transpose(curves(data)[well])
    assert (data.count("curve"), len(values)) == (wells, readings)
    assert np.median(np.diff(times)) == pytest.approx(interval, rel=0.01)
    assert [values[0], values[-1]] == pytest.approx([first, last], abs=1e-6)
    assert data.observed.all()


@pytest.mark.parametrize(
    ("name", "options", "question"),
    [
        ("tecanON1.xlsx", {}, "--channel.*1 'OD600:600', 2 'LUMI:Lum'"),
        ("tecanON1.xlsx", {"channel": "340"}, "no channel '340'"),
        (BIOTEK, {}, "row 60, well A12: 1044 .*1.044, give --lost-decimals 3"),
        (SPECTRUM, {}, "--channel.*340.*420"),
        (SPECTRUM, {"channel": "340"}, "--interval"),
        (SPECTRUM, {"channel": "340", "interval": 30}, "with its unit"),
        (BMG, {}, "--sheet: 'Table All Cycles', .*--channel"),
        (BMG, {"sheet": "Plate 9"}, "no sheet 'Plate 9'"),
    ],
)
def test_what_real_exports_leave_open(real, name, options, question):
    with pytest.raises(InputError, match=question):
        real(name, **options)


def test_details_of_real_exports(real):
    for options in ({}, {"sheet": "Absorbance results"}):
        assert curves(real("Multiskan Sky.xlsx", **options))["G2"][-1] == (602.53, 0.1093)
    assert np.sum(real(SPECTRUM, channel="340", interval="30s").status == Status.MISSING) == 40
    # A second tab follows this reading, and is no well.
    padded = curves(real(SPECTRUM, channel="340", interval="30s"))
    assert (padded["B8"][1], padded["B9"][1]) == ((30, 1.7601945810398), (30, 2.57561880119168))
    assert "header claims 61 readings and an interval of 30 s" in " ".join(real(GEN5).notes)
    stopped = real(BIOTEK, lost_decimals=3)
    assert "cut short, after 177 readings of the 246 planned" in " ".join(stopped.notes)
    assert (stopped.lines[0], len(curves(stopped)["C12"])) == (42, 176)
    assert "cut short" not in " ".join(real("spectra_max_190.txt").notes)


def softmax(form, wavelengths="340"):
    return f"##BLOCKS= 1\nPlate:|P|1.3|{form}|Kinetic|Absorbance|Raw|FALSE|2|90|90||||1|{wavelengths}|1|3|6|1|2\n"


PREAMBLE = "User: me\nTest name: kinetics\nAbsorbance\n\n"
# Each holds A1 = 0.1, 0.2 and B2 = 0.3, 0.4 at 0 and 90 s, at 340 nm.
ONE_CHANNEL = {
    "across": "time (min)|B02|A01\n0|0.3|0.1\n1.5|0.4|0.2",
    "commas": "Time [s]|Temp. [°C]|A1|B2\n0|25,1|0,100|0,300\n90,000|25,2|0,200|0,400",
    "own times": "Time [s]|A1|Time [s]|B2\n0|0.1|0|0.3\n90|0.2|90|0.4",
    "in parts": PREAMBLE + "Time|A1\n0:00:00|0.1\n0:01:30|0.2\n\nTime|B2\n0:00:00|0.3\n0:01:30|0.4",
    "with a remark": PREAMBLE + "Time|A1|B2\n0:00:00|0.1|0.3\n\npaused\n0:01:30|0.2|0.4",
    "with remarks": PREAMBLE + "Time|A1|B2\n0:00:00|0.1|0.3\npaused\nresumed\n0:01:30|0.2|0.4",
    "down with remarks": PREAMBLE + "Time [s]|0|90\nA1|0.1|0.2\npaused\nresumed\nB2|0.3|0.4",
    "long with remarks": "Well|Time [s]|Value\nA1|0|0.1\nA1|90|0.2\npaused\nresumed\nB2|0|0.3\nB2|90|0.4",
    "corrected too": "340\nTime|A1|B2\n0:00:00|0.1|0.3\n0:01:30|0.2|0.4\n\n"
    "Blank 340\nTime|A1|B2\n0:00:00|0|0\n0:01:30|1|1",
    "gen5 down": "340\n\nTime|0:00:00|0:01:30|0:00:00\nT° 340|25|25|\nA1|0.1|0.2|\nB2|0.3|0.4|",
    "magellan across": "||A1|B2\n0s|25.0 °C|0.1|0.3\n90s|25.0 °C|0.2|0.4",
    "magellan down": "Well positions|Layout|0s|90s\n||25.0 °C|25.0 °C\nA1|SM1_1|0.1|0.2\nB2|SM1_2|0.3|0.4",
    "magellan runs": "Monday: 16:12:40 / 0 sec / 37.1°C\nMonday: 16:14:10 / 90 sec / 37.1°C\n\nA1|0.1|0.2|B2|0.3|0.4",
    "bmg headers": PREAMBLE + "Well|Content|Raw Data (340) 1 - 0 min|Raw Data (340) 2 - 1 min 30 s\n"
    "A01|Sample X1|0.1|0.2\nB02|Sample X2|0.3|0.4",
    "softmax 7 grids": softmax("PlateFormat") + "|Temperature(¡C)|1|2|3\n"
    "0:00|25|0.1||\n|||0.3|\n\n1:30|25|0.2||\n|||0.4|\n\n||1|2|3\n||5||\n|||6|\n~End",
    "softmax 7 across": softmax("TimeFormat") + "|Temperature(¡C)|A1|B2\n0:00|25|0.1|0.3\n1:30|25|0.2|0.4\n~End",
    "long": "Well|Time [s]|Value\nB2|90|0.4\nA1|0|0.1\nB2|0|0.3\nA1|90|0.2",
    "tecan grids": PREAMBLE + "Cycle Nr.|1\nTime [s]|0\nTemp. [°C]|25\n<>|1|2\nA|0.1|\nB||0.3\n\n"
    "Cycle Nr.|2\nTime [s]|90\nTemp. [°C]|25\n<>|1|2\nA|0.2|\nB||0.4",
}
# These hold 9s at 420 nm too.
TWO_CHANNELS = {
    "softmax beside": softmax("TimeFormat", "420 340") + "Time|Temperature(¡C)|A1|B2||A1|B2\n"
    "0:00|25|9|9||0.1|0.3\n1:30|25|9|9||0.2|0.4\n\n~End",
    "softmax below": softmax("TimeFormat", "340 420") + "Time|Temperature(¡C)|A1|B2\n"
    "0:00|25|0.1|0.3\n1:30|25|0.2|0.4\n\n0:00|25|9|9\n1:30|25|9|9\n\n~End",
    "softmax grids": softmax("PlateFormat", "420 340") + "Time(hh:mm:ss)|Temperature(¡C)|1|2|3||1|2|3\n"
    "0:00|25|9||||0.1||\n|||9||||0.3|\n\n1:30|25|9||||0.2||\n|||9||||0.4|\n\n~End",
    "bmg down": PREAMBLE + "Well Row|Well Col|Content|Raw Data (340)|Raw Data (340)|Raw Data (420)|Raw Data (420)\n\n"
    "||Time|0 min|1 min 30 s|0 min|1 min 30 s\n\nA|1|Sample X1|0.1|0.2|9|9\n\nB|2|Sample X2|0.3|0.4|9|9",
    "bmg grids": PREAMBLE
    + "".join(
        f"Cycle {cycle} ({time})\n\n|1. Raw Data (420)\n|1|2\nA|9|\nB||9\n\n"
        f"|2. Raw Data (340)\n|1|2\nA|{a}|\nB||{b}\n\n"
        "|3. Temperature\n|1|2\nA|25|\nB||25\n\n"
        for cycle, time, a, b in ((1, "0 min", 0.1, 0.3), (2, "1 min 30 s", 0.2, 0.4))
    ),
    "gen5 grids": PREAMBLE
    + "".join(
        f"{nm}\nKinetic read {read} ({time})\n|1|2\nA|{a}||{nm} Read#{read}\nB||{b}|{nm} Read#{read}\n\n"
        for nm, read, time, a, b in (
            (340, 1, "0:00:00", 0.1, 0.3),
            (340, 2, "0:01:30", 0.2, 0.4),
            (420, 1, "0:00:00", 9, 9),
            (420, 2, "0:01:30", 9, 9),
        )
    )
    + "Results\n|1|2\nA|5||Max V [340]\nB||6|Max V [340]",
    "skanit long": PREAMBLE
    + "Plate|Well|Type|Sample|Wavelength|Reading|Abs|Meas. Time [s]\n"
    + "".join(
        f"Plate 1|{well}|Unknown|Un1|{nm}|{1 + time // 90}|{value if nm == 340 else 9}|{time}\n"
        for nm in (340, 420)
        for well, time, value in (("A01", 0, 0.1), ("B02", 0, 0.3), ("A01", 90, 0.2), ("B02", 90, 0.4))
    ),
}
EXPECTED = {"A1": [(0, 0.1), (90, 0.2)], "B2": [(0, 0.3), (90, 0.4)]}


@pytest.mark.parametrize("name", ONE_CHANNEL)
def test_shapes(name):
    assert list(curves(read(ONE_CHANNEL[name])).items()) == list(EXPECTED.items())


@pytest.mark.parametrize("name", TWO_CHANNELS)
def test_shapes_with_two_channels(name):
    with pytest.raises(InputError, match=r"2 channels.*--channel"):
        read(TWO_CHANNELS[name])
    assert curves(read(TWO_CHANNELS[name], channel="340 nm")) == EXPECTED
    assert set(read(TWO_CHANNELS[name], channel="OD420").readings) == {9}


@pytest.mark.parametrize("separator", "\t;")
def test_shapes_as_files(write, separator):
    for channel, texts in ((None, ONE_CHANNEL), ("340", TWO_CHANNELS)):
        for name, text in texts.items():
            assert curves(hm.read(write(text.replace("|", separator), "plate.txt"), channel=channel)) == EXPECTED, name


def test_a_large_plate_in_parts_comes_in_plate_order():
    wells = [f"{row}{column}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)]
    text = ""
    for start in range(0, 384, 96):
        values = "|".join(map(str, range(start, start + 96)))
        text += f"340\n\nTime|{'|'.join(wells[start : start + 96])}\n0:00:00|{values}\n0:00:30|{values}\n\n"
    assert list(curves(read(text)).items()) == [(well, [(0, at), (30, at)]) for at, well in enumerate(wells)]


def test_overflows_are_censored_and_gaps_missing():
    data = read("Time [s]|Temp|A1|A2|A3\n0|25|1.5|*0.2*|\n10|26|3.5||\n20|27|OVRFLW|0.3|\n30|27|Range?|NaN|")
    assert data.status.tolist() == [0, 0, 1, 1, 3, 3, 0, 3]
    np.testing.assert_equal(data.readings, [1.5, 3.5, 3.5, 3.5, np.nan, np.nan, 0.3, np.nan])
    assert data.lines.tolist() == [2, 3, 4, 5] * 2
    assert "moved by 2.0 °C" in " ".join(data.notes)
    assert "above 3.5: 2 readings in A1" in " ".join(data.notes)


def test_one_grid_is_an_end_point():
    data = read(PREAMBLE + "Layout\n|1|2\nA|5|10\nB|5|10\n\nResults\n|1|2\nA|0.1|0.2|450\nB|OVER|0.4|450")
    assert (data.names, data.response, data.has_curves) == (["curve", "response"], "response", False)
    assert (list(data.labels("curve")), list(data.readings)) == (["A1", "A2", "B1", "B2"], [0.1, 0.2, 0.4, 0.4])


def test_an_end_point_may_have_two_wavelengths():
    text = PREAMBLE + "Results\n|1|2\nA|0.1|0.2|450\n|9|9|630\nB|0.3|0.4|450\n|9|9|630"
    with pytest.raises(InputError, match="1 '450', 2 '630'"):
        read(text)
    assert list(read(text, channel="450").readings) == [0.1, 0.2, 0.3, 0.4]


def test_grids_of_names_between_numbered_reads_are_passed_over():
    text = PREAMBLE + "Wavelength: 340 nm\n"
    for number, a, b in ((1, 0.1, 0.3), (2, 0.2, 0.4)):
        text += f"Reading: {number}\nAbs|1|2\nA|{a}|\nB||{b}\n\nSample|1|2\nA|Un1|\nB||Un2\n\n"
    assert curves(read(text, interval="90s")) == EXPECTED


def test_grids_lose_no_columns_or_reads_unsaid():
    grids = [f"Cycle {n} ({n} min)\n|3|4|7|8\nB|1|2|3|{n}\n\n" for n in (1, 2, 3)]
    data = read(PREAMBLE + "".join(grids[:2]) + "Injection volume 10\n" + grids[2])
    assert (list(curves(data)), curves(data)["B8"]) == (["B3", "B4", "B7", "B8"], [(60, 1), (120, 2)])
    assert "1 read left out as no readings, first 'Injection volume 10'" in " ".join(data.notes)


def test_a_workbooks_clock_goes_past_a_day():
    data = read("Time|A1|A2\n12:00:00|1|2\n1900-01-01|2|3\n1900-01-02T01:30:00|3|4")
    assert [time / 3600 for time, _ in curves(data)["A1"]] == [12, 24, 49.5]


@pytest.mark.parametrize("channel", ["Plate 2 340", "Blank 340"])
def test_a_wavelength_alone_is_not_the_channel_asked_for(channel):
    table = "Time [s]|A1|A2\n0|1|2\n30|2|3\n\n"
    with pytest.raises(InputError, match="has no channel"):
        read(f"{PREAMBLE}Plate 1\n340\n{table}Blank 340\n{table}Plate 2\n420\n{table}", channel=channel)


def test_sizes_are_limited(monkeypatch):
    monkeypatch.setattr("halfmax.data.exports.blocks.MAX_READINGS", 3)
    with pytest.raises(InputError, match="limit of 3 readings"):
        read(ONE_CHANNEL["across"])


def test_options_settle_what_is_open():
    assert curves(read("Cycle|A1|B2\n1|0.1|0.3\n4|0.2|0.4", interval="30s")) == EXPECTED
    assert curves(read("|1|2\nA|0.1|\nB||0.3\n\n|1|2\nA|0.2|\nB||0.4", interval="90s")) == EXPECTED
    for header, time in (("time (min)", "1.5"), ("time (mm:ss)", "1:30")):
        text = PREAMBLE + f"Time|A1|B2\n0:00|0.1|0.3\n{time}|0.2|0.4"
        assert curves(read(text, columns={header: "Time"})) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Time|A1|A2\n0|1|2\n30|2|3", "have no unit.*--column"),
        ("Time|A1|A2\n0:00|1|2\n1:30|2|3", "line 7.*have no unit"),
        ("Time [s]|A1|A2\n0|1|2\n30|2|oops", "line 7, well A2: 'oops' is not a reading"),
        ("Time [s]|A1|A2\n0|1,234|2\n30|2|3", "'1,234' may stand for decimals or for thousands"),
        ("Time [s]|Temp|A1|A2\n0|25,5|1.234|987\n30|25,5|2|3", "'1.234' may stand for"),
        ("Time [s]|A1|A2\n0|987|900\n30|1.200|950", "'1.200' may stand for"),
        ("Time|A1|A2\n0 s|1.5|2\n1,200 s|2.5|3", "'1,200 s' is not a time"),
        ("Time [s]|A1|A2\n0|0|5|0|7\n30|0|6|0|8", "line 6 has more numbers than there are headers"),
        ("Well|Time [s]|Abs\nA1|0|0|5\nA1|30|0|6", "more numbers than there are headers"),
        ("Time [s]|A1|A2\n0|1|2\n|2|3\n60|3|4", "line 7: '' is not a time"),
        ("Time [s]|A1|A2\n0|1|2\n30|2|3\n20|3|4", "20 s follows 30 s"),
        ("Time [s]|A1|A2|A2\n0|1|2|3\n30|2|3|4", "A2 is named twice"),
        ("A1|Time [s]|A2|Time [s]\n1|0|2|1\n2|30|3|31", "whose each is"),
        ("Time [s]|A1|A2\n0|1354|1400\n30|1360|1410", "as absorbance.*--lost-decimals 3"),
        ("Well|Time [s]|Abs\nA1|0|1\nAl|30|2\nA1|60|3", "'Al' is not a well"),
        ("Time(hh:mm:ss)|Temperature|1|2|3\n0:00|25|1|2|3\n0:20|25|1|2|3\n||1|2|3", "doesn't have the 2 rows"),
    ],
)
def test_nothing_is_guessed(text, message):
    with pytest.raises(InputError, match=message):
        read(PREAMBLE + text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "S|v1|v2\n1|2|3\n2|3|4",
        "S|I|t\n1|2|3\n2|3|4",
        "time (s)|P1|P2\n0|1|2\n10|2|3",
        "time (s)|V1|V2\n0|1|2\n10|2|3",
        "time (s)|S0|E0|P1\n0|1|2|3\n10|1|2|4",
        "time (s)|substrate|A1|A2\n0|5|1|2\n10|5|2|3",
        "well|time (s)|product (uM)\nA1|0|0\nA1|10|1",
        "well|time (s)|substrate|abs\nA1|0|5|0\nA1|10|5|1",
        "well|substrate|rate\nA1|1|2\nA2|2|3",
        "S/I|1|2|3\n10|1|2|3\n20|2|3|4",
        "Substrate concentrations\n|1|2\nA|1|2\nB|1|2",
        "S|v\n1|2.5\n2|3.5\n4|4.5\n\n|1|2\nA|1|2\nB|1|2",
    ],
)
def test_other_tables_are_no_exports(text):
    assert read(text) is None


def test_damaged_exports_give_a_result_or_a_message():
    chance = random.Random(7)
    junk = ["", "A1", "B", "1", "0", "-5", "1e999", "nan", "OVER", "1,234", "0:00", "Time", "Well", "Cycle 1", "²", 2.0]
    texts = [*ONE_CHANNEL.values(), *TWO_CHANNELS.values(), "|Iteration: 1\n|1|2\n|3|4\n\n|Iteration: 2\n|2|3\n|4|5"]
    for _ in range(3000):
        rows = sheet(chance.choice(texts)).rows
        for _ in range(chance.randint(1, 3)):
            row, other = chance.choice(rows), chance.choice(rows)
            if not (row and other):
                continue
            here, there = chance.randrange(len(row)), chance.randrange(len(other))
            match chance.randrange(5):
                case 0:
                    del row[here]
                case 1:
                    row[here], other[there] = other[there], row[here]
                case 2:
                    rows.remove(row)
                    rows = rows or [[]]
                case _:
                    row[here] = chance.choice(junk)
        roles = Roles(channel=chance.choice([None, "1"]), interval=chance.choice([None, "30s"]))
        try:
            data = read_export([Sheet("plate.txt", "", rows)], roles)
        except InputError:
            continue
        if data is not None:
            assert np.isfinite(data.readings[data.fitted]).all(), rows
            assert not data.has_curves or np.isfinite(data.numbers("time")).all(), rows


def test_the_zeros_that_fill_a_stopped_run_are_no_readings(write):
    table = hm.read(write("Time (s),A1,A2\n0,0.1,0.2\n10,0.2,0.4\n20,0.3,0.6\n30,0,0\n40,0,0\n"))
    assert (table.readings.tolist(), "cut short" in " ".join(table.notes)) == ([0.1, 0.2, 0.3, 0.2, 0.4, 0.6], True)


@pytest.mark.parametrize(
    ("wells", "kept"),
    [
        (["1,2,3,0,0", "2,4,6,0,0", *[",,,,"] * 4], [3, 3]),
        (["1,2,3,0,0", "2,4,6,0,0", *["0,0,0,0,0"] * 4], [3] * 6),
        (["1,2,3,0,0", "2,4,6,0,0", *[",,,0,0"] * 4], [3, 3]),
        (["1,2,3,0,0", ",,,,"], [3]),
        (["1,2,3,0,0", "2,4,0,0,0", "3,6,0,0,0"], [3, 2, 2]),
        (["1,2,3,4,5", "2,4,6,8,0", "3,6,9,12,0"], [5, 4, 4]),
        (["900,800,500,60,59,0", "900,700,400,61,62,0"], [5, 5]),
        # These zeros are readings.
        (["100,60,25,0,0", ",,,,"], [5]),
        (["90,40,10,1,0,0", "80,30,9,1,0,0"], [6, 6]),
        (["9,0,0,0,0", "9,8,7,6,5", "1,0,1,1,0"], [5, 5, 5]),
    ],
)
@pytest.mark.parametrize("shape", ["across", "list"])
def test_filler_is_judged_by_the_wells_in_use(write, wells, kept, shape):
    cells = {f"A{number}": well.split(",") for number, well in enumerate(wells, 1)}
    if shape == "across":
        lines = [["Time (s)", *cells], *([str(n), *row] for n, row in enumerate(zip(*cells.values(), strict=True)))]
    else:
        lines = [["Well", "Time [s]", "Abs 340"]]
        lines += [[well, str(n), cell] for well, own in cells.items() for n, cell in enumerate(own)]
    table = read_export(open_sheets(write("\n".join(map(",".join, lines)))), Roles())
    assert np.unique(table.labels("curve"), return_counts=True)[1].tolist() == kept


def test_a_column_with_no_header_between_wells_is_mentioned(write):
    table = hm.read(write("Time (s),A1,,A3\n0,0.1,0.5,0.2\n10,0.2,0.6,0.4\n20,0.3,0.7,0.6\n"))
    assert "Left out, as they name no well: column 3." in table.notes
