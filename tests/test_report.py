"""The report, and the least-squares estimates in it."""

import base64
import hashlib
import re
import shlex
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit
from support import MM, RATES, curves, hill, plate, product_made, rates

import halfmax as hm
from halfmax.analysis.least_squares import LeastSquares, differences
from halfmax.reporting.least_squares_text import beside_least_squares
from halfmax.reporting.methods import methods_paragraph
from halfmax.reporting.symbols import plain_symbol, powers, typeset

MARKUP = "<img src=x onerror=alert(1)>$\\frac{$"


def words(page):
    return " ".join(unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", page)).split())


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


@pytest.mark.parametrize("errors", ["constant", "combined"])
def test_least_squares_of_rates_is_scipys(errors):
    table = rates(3)
    best, covariance = curve_fit(hill, *table.to_numpy().T, p0=[90, 8, 1.2])
    ours = hm.least_squares(hm.fit(table, "hill", errors=errors))
    assert [ours[name].value for name in ("vmax", "k_half", "h")] == pytest.approx(best, rel=1e-5)
    assert [ours[name].error for name in ("vmax", "k_half", "h")] == pytest.approx(np.diag(covariance) ** 0.5, rel=1e-3)


def test_least_squares_of_a_ratio_is_that_of_the_law_written_with_it():
    table = rates(4)
    best, covariance = curve_fit(lambda s, ratio, km: hill(s, ratio * km, km), *table.to_numpy().T, p0=[9, 8])
    ratio = hm.least_squares(hm.fit(table, MM))["vmax_over_km"]
    assert (ratio.value, ratio.error) == pytest.approx((best[0], covariance[0, 0] ** 0.5), rel=1e-3)


def test_least_squares_of_a_plate_has_none_of_its_wells_errors_and_says_so():
    table = plate(2, levels=(5, 10, 20, 40))
    time, levels = np.unique(table["time (min)"]), (5, 10, 20, 40)

    def made(_, vmax, km, *offsets):
        wells = [product_made(lambda left: hill(left, vmax, km), each, time) for each in levels]
        return (np.array(wells) + np.array(offsets)[:, None]).ravel()

    best, covariance = curve_fit(made, None, table["product (uM)"], p0=[100, 10, 1, 1, 1, 1], epsfcn=1e-10)
    fits = hm.fit(table, MM, p0="zero")
    theirs = hm.least_squares(fits)
    assert (theirs["km"].value, theirs["km"].error) == pytest.approx((best[1], covariance[1, 1] ** 0.5), rel=5e-3)
    assert "counts every reading as independent" in " ".join(differences(fits.best, theirs, fits.findings))


def test_a_difference_from_least_squares_is_put_down_to_its_cause():
    table = rates(5, noise=0.5, repeats=3)
    twin = hm.fit(table, MM, errors="constant").best
    assert differences(twin, hm.least_squares(twin), []) == []
    table.iloc[1, 1] *= 0.4
    fits = hm.fit(table, MM)
    assert "full weight to the outliers" in " ".join(differences(fits.best, hm.least_squares(fits), fits.findings))


def test_least_squares_gives_no_number_for_a_constant_that_runs_off(write):
    theirs = hm.least_squares(hm.fit(write("substrate,rate\n1,0.9\n2,2.0\n4,3.9\n8,8.1\n16,16.4\n"), MM))
    assert (theirs["vmax"], theirs["km"]) == (None, None)


def test_the_answer_comes_first_and_the_page_stands_alone(halfmax, write, tmp_path):
    write(RATES)
    assert halfmax("fit", "data.csv", "--enzyme", "2nM", "--about", "pH=7.4", "--out", "out")[0] == 0
    page = (tmp_path / "out/report.html").read_text("utf-8")
    text, fits = words(page), hm.load(tmp_path / "out")
    order = [hm.compare(fits).sentence, "Findings", "What to measure next", "Beside least squares", "Methods"]
    assert [text.index(each) for each in order] == sorted(text.index(each) for each in order)
    assert "pH 7.4 Buffer missing" in text
    assert "Enzyme concentration 2 nM" in text
    assert hashlib.sha256(RATES.encode()).hexdigest() in text
    assert all(own["src"].startswith("data:") for tag, own in tags(page) if "src" in own)
    assert all(own["href"].startswith("#") for tag, own in tags(page) if "href" in own)
    assert hm.report(fits, tmp_path / "again.html").read_text("utf-8") == page


def test_the_reports_command_repeats_the_run(halfmax, write, tmp_path):
    options = {"priors": {"km": "1..100 uM"}, "exclude": "substrate=4", "seed": 7, "errors": "constant"}
    fits = hm.fit(write(RATES, "-my rates.csv"), [MM, "rate = a*substrate/(km + substrate)"], **options)
    page = hm.report(fits, tmp_path / "report.html").read_text("utf-8")
    assert str(tmp_path) not in page
    _, *arguments = shlex.split(unescape(re.search(r"<pre>(halfmax fit .*?)</pre>", page)[1]))
    assert halfmax(*arguments, "--out", "again")[0] == 0
    assert hm.load(tmp_path / "again").to_dict() == fits.to_dict()


def test_an_unknown_strenda_field_is_refused_with_the_right_one(write):
    with pytest.raises(hm.InputError, match="Did you mean 'temperature'"):
        hm.fit(write(RATES), about={"temprature": "25 C"})


def test_markup_in_any_name_stays_text(tmp_path):
    table = curves().assign(curve=lambda each: MARKUP + "\x01" + each["curve"], **{f"{MARKUP} (uM)": 1.0})
    table.to_csv(path := tmp_path / "<b>bold&.csv", index=False)
    fits = hm.fit(path, [{"law": MM, "name": MARKUP}, "hill"], errors="constant", about={"buffer": MARKUP})
    page = hm.report(fits, tmp_path / "report.html").read_text("utf-8")
    for shown in (page, fits._repr_html_(), fits[MARKUP]._repr_html_(), hm.compare(fits)._repr_html_()):
        assert MARKUP in words(shown)
        assert not [tag for tag, own in tags(shown) if tag in ("b", "script") or "onerror" in own]
    drawings = [ElementTree.fromstring(base64.b64decode(each)) for each in re.findall(r'svg\+xml;base64,([^"]+)', page)]
    assert any("<img src" in "".join(each.itertext()) for each in drawings)


@pytest.mark.parametrize(
    ("line", "read"),
    [
        ("y = a - (b - c)", "y=a−(b−c)"),
        ("y = (a + b)*-c", "y=(a+b)·(−c)"),
        ("y = (a*b)^2 + exp(c)", "y=(a·b)2+exp(c)"),
        ("y = (-2)^a - -3", "y=(−2)a−(−3)"),
        ("y = 1.2345678*a", "y=1.2345678·a"),
    ],
)
def test_a_typeset_equation_keeps_the_brackets_that_matter(line, read):
    assert "".join(ElementTree.fromstring(typeset(line)).itertext()) == read


def test_exponents_are_printed_as_powers_of_ten():
    assert powers("1e-05 to 1e+04") == "1×10<sup>−5</sup> to 1×10<sup>4</sup>"


def test_a_report_on_96_wells_is_under_5_mb(tmp_path):
    table = plate(1, levels=np.repeat(160 / 1.7 ** np.arange(8), 12), readings=40)
    table["curve"] = [f"{'ABCDEFGH'[int(name[1:]) // 12]}{int(name[1:]) % 12 + 1}" for name in table["curve"]]
    path = hm.report(hm.fit(table, MM, draws=250), tmp_path / "report.html")
    assert 'alt="The plate"' in path.read_text("utf-8")
    assert path.stat().st_size < 5e6


def report_words(fits, tmp_path):
    return words(hm.report(fits, tmp_path / "report.html").read_text("utf-8"))


def doses(ic50):
    dose = np.append(0, np.geomspace(0.01, 100, 9)).repeat(2)
    return pd.DataFrame({"dose (uM)": dose, "response": 100 / (1 + dose / ic50) + np.tile([-2, 2, 3, -3], 5)})


def test_a_fault_in_a_figure_loses_no_fit(monkeypatch, tmp_path):
    fits = hm.fit(rates(), MM)
    monkeypatch.setattr("halfmax.reporting.figures.fits.fit_figure", lambda *_, **__: 1 / 0)
    with pytest.warns(RuntimeWarning, match="cut short"):
        hm.save(fits, tmp_path / "out")
    assert hm.load(tmp_path / "out").to_dict() == fits.to_dict()
    text = words((tmp_path / "out/report.html").read_text("utf-8"))
    assert "The data agree" in text
    assert "ZeroDivisionError" in text


def test_the_next_wells_of_a_dose_response_are_for_its_ic50(tmp_path):
    assert "tell most about IC50" in report_words(hm.fit(doses(1)), tmp_path)


def test_an_inactive_compound_is_given_no_ic50_and_no_wells(tmp_path):
    fits = hm.fit(doses(np.inf))
    text = report_words(fits, tmp_path)
    assert all(each in text for each in ("These doses give no IC50", "Try higher doses", "fitted as flat"))
    assert "IC50 ~" not in text
    assert not [axes for axes in hm.plot.posterior(fits).axes if "IC50" in axes.get_xlabel()]
    assert hm.least_squares(fits)["ic50"] is None


def test_a_failed_fit_chooses_no_wells_and_is_not_compared_with_least_squares(tmp_path):
    text = report_words(hm.fit(rates(), MM, sampler="nuts", draws=10), tmp_path)
    assert "No wells are chosen" in text
    assert "Beside least squares" not in text


def test_the_methods_tell_of_fixed_constants_and_limits():
    table = rates().astype(object)
    table.iloc[-1, 1] = ">50"
    text = methods_paragraph(hm.fit(table, MM, priors={"km": 10}))
    assert "Km was fixed at 10 µM." in text
    assert "1 reading beyond the range" in text


def test_the_methods_tell_what_groups_share():
    table = pd.concat([rates(1).assign(variant="a"), rates(2).assign(variant="b")])
    text = methods_paragraph(hm.fit(table, MM, by="variant", share="km"))
    assert "every variant were fitted together, each with its own Vmax." in text


def test_least_squares_of_exact_readings_shows_no_digits_of_rounding():
    rows, comment = beside_least_squares(hm.fit(rates(noise=0), MM).best, [])
    assert [row[2] for row in rows] == ["an exact fit"] * 3
    assert "exactly on the curve" in comment


def test_a_falling_curve_tells_no_time_and_an_open_constant_does_not_agree_with_a_tight_one(tmp_path):
    time = np.linspace(0, 10, 21)
    product = 20 * np.exp(-0.3 * time) + np.random.default_rng(0).normal(0, 0.1, 21)
    table = pd.DataFrame({"time (min)": time, "product": product})
    fits = hm.fit(table, "product = a*exp(-k*time)", priors={"a": "1..100", "k": "0.01..10"})
    assert "Telling the time" not in report_words(fits, tmp_path)
    open_k = replace(fits.best, parameters={"k": replace(fits.best.parameters["k"], determined=False)})
    assert "narrower interval for k" in differences(open_k, {"k": LeastSquares(0.3, 0.01, 0.28, 0.32, None)}, [])[0]


def test_a_fold_change_is_named_by_its_constant():
    assert [plain_symbol(each) for each in ("vmax_over_km_fold[a]", "km_fold")] == ["Vmax/Km fold [a]", "km_fold"]


def test_an_inactive_compound_leaves_least_squares_of_another_as_it_was():
    inactive = doses(np.inf).assign(response=100 + np.random.default_rng(1).normal(0, 3, 20), compound="b")
    both = hm.fit(pd.concat([doses(1).assign(compound="a"), inactive]), by="compound", reference="a")
    alone = hm.least_squares(hm.fit(doses(1)))["ic50"]
    assert hm.least_squares(both)["ic50[a]"].value == pytest.approx(alone.value, rel=1e-3)
