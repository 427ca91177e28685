import base64
import json
import os
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from support import MM, RATES, curves, rates

import halfmax as hm
from halfmax.reporting.digits import rounded
from halfmax.reporting.figures.bands import series_of

FORMULA = "rate = Vmax*substrate^n/(Kprime + substrate^n)"


@pytest.fixture(scope="module")
def fits():
    return hm.fit(rates(), MM)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (rates(), {"enzyme": "2nM", "enzyme_error": "5%"}),
        (curves(), {"skip": "6s", "sampler": "nuts", "where": "substrate>3"}),
    ],
    ids=["rates", "curves"],
)
def test_a_folder_opens_whole_and_runs_again_to_the_same_numbers(tmp_path, table, options):
    fits = hm.fit(table, [MM, FORMULA], priors={"km": "1..100 uM"}, **options)
    opened = hm.load(hm.save(fits, tmp_path / "out"))
    assert opened.to_dict() == fits.to_dict() == json.loads((tmp_path / "out/result.json").read_text())
    assert opened[FORMULA].trace["posterior"].equals(fits[FORMULA].trace["posterior"])
    assert np.array_equal(opened[MM].simulate(draws=5), fits[MM].simulate(draws=5), equal_nan=True)
    assert len(opened.table) == len(table)
    assert hm.fit(tmp_path / "out").to_dict() == fits.to_dict()


def test_only_our_own_unchanged_files_are_replaced(fits, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    hm.save(fits, tmp_path)
    hm.save(fits, tmp_path)
    (tmp_path / "study.toml").write_text("# edited")
    with pytest.raises(hm.InputError, match=r"study\.toml exists"):
        hm.save(fits, tmp_path)
    with pytest.raises(hm.InputError, match="didn't write it"):
        hm.report(fits, notes)
    assert (notes.read_text(), (tmp_path / "study.toml").read_text()) == ("mine", "# edited")
    assert hm.report(fits, tmp_path / "report.html").exists()


def test_an_input_is_never_overwritten(halfmax, write):
    assert halfmax("fit", write(RATES), "--out", ".")[0] == 2
    assert halfmax("fit", "data.csv", "-m", MM, "--out", "out")[0] == 0
    status, _, err = halfmax("fit", "out", "--out", "out")
    assert status == 2
    assert "is an input" in err


def test_an_interrupted_write_is_noticed_and_can_be_redone(fits, tmp_path, monkeypatch):
    hm.save(hm.fit(rates(1), MM), tmp_path)
    moves, replace = iter(range(3)), os.replace

    def replace_until_killed(source, target):
        if next(moves, None) is None:
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_until_killed)
        with pytest.raises(KeyboardInterrupt):
            hm.save(fits, tmp_path)
    with pytest.raises(hm.InputError, match="still being written"):
        hm.load(tmp_path)
    assert hm.load(hm.save(fits, tmp_path)).to_dict() == fits.to_dict()


@pytest.mark.parametrize(
    ("name", "damage"), [("posterior.nc", lambda raw: raw[:900]), ("data.csv", lambda raw: raw + b"3,20\n")]
)
def test_a_damaged_folder_is_refused(fits, tmp_path, name, damage):
    path = hm.save(fits, tmp_path) / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(hm.InputError, match="damaged"):
        hm.load(tmp_path)


def test_users_text_stays_text(tmp_path):
    name, table = "=<script>alert(1)</script>[/b]$\\x{$", curves()
    table.loc[table["curve"] == "well 0", "curve"] = name
    fits = hm.fit(table, [{"law": MM, "name": "<i>law</i>"}], title="<b>plate</b>\x1b[2J")
    page = (hm.save(fits, tmp_path) / "report.html").read_text("utf-8")
    assert not re.search("<script|<i>|<b>", page)
    assert "&lt;script&gt;" in page
    figures = [ElementTree.fromstring(base64.b64decode(image)) for image in re.findall(r"base64,([^\"]+)", page)]
    assert len(figures) >= 2
    assert "\x1b" not in repr(fits)
    assert f"'{name}" in (tmp_path / "data.csv").read_text()
    assert name in hm.load(tmp_path).r_squared["<i>law</i>"].by_curve


def test_the_predictive_band_holds_95_percent_of_simulated_readings(fits):
    [series] = series_of(fits[MM], "rate")
    simulated = fits[MM].simulate({"substrate": series.grid})
    assert np.mean((series.predictive[0] < simulated) & (simulated < series.predictive[1])) == pytest.approx(
        0.95, abs=0.01
    )


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(122.934, 3.9, "122.9"), (3308.27, 320, "3310"), (2.3456e-7, 1.1e-8, "2.35e-7"), (0.0123, 5, "0.012")],
)
def test_numbers_show_the_digits_that_their_error_supports(value, error, text):
    assert rounded(value, error) == text


def test_curves_need_no_curve_column_to_be_saved(tmp_path):
    fits = hm.fit(curves().drop(columns="curve"), MM)
    assert hm.load(hm.save(fits, tmp_path)).to_dict() == fits.to_dict()


def test_stored_defaults_are_reused_only_for_the_same_data(fits, tmp_path):
    study, data = hm.save(fits, tmp_path) / "study.toml", tmp_path / "data.csv"
    study.write_text(re.sub(r"km = .*?\)\"", 'km = "LogNormal(0, 1)"', study.read_text()))
    assert hm.fit(tmp_path).to_dict()["models"][0]["priors"]["km"] == "LogNormal(mu=0, sigma=1)"
    assert hm.fit(tmp_path, priors={"Km": 50})[MM].parameters["km"].mean == 50
    data.write_text(data.read_text().replace("substrate (uM)", "substrate (mM)"))
    assert hm.fit(tmp_path)[MM].model.parameters[1].prior == fits[MM].model.parameters[1].prior
