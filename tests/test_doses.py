"""Dose response: either direction, inactive compounds, and ki."""

import json

import numpy as np
import pandas as pd
import pytest
from support import holds

import halfmax as hm

DOSES = np.repeat([0, 1, 3, 10, 30, 100, 300, 1000, 3000], 2)
LAW = "dose-response"


def table(response, seed=0):
    noise = np.random.default_rng(seed).normal(0, 3, len(DOSES))
    return pd.DataFrame({"inhibitor (nM)": DOSES, "response (%)": response + noise})


@pytest.mark.parametrize("response", [100 - 90 * DOSES / (DOSES + 50), 10 + 90 * DOSES / (DOSES + 50)])
def test_top_is_the_upper_plateau_whichever_way_it_goes(response):
    fits = hm.fit(table(response))
    truths = {"top": 100, "bottom": 10, "ic50": 50, "h": 1, "pic50": -np.log10(5e-8)}
    assert all(holds(fits[LAW].parameters[name], truth) for name, truth in truths.items())
    assert (fits.findings, fits.data.fitted.all()) == ([], True)


@pytest.mark.parametrize("level", [100, 0])
def test_an_inactive_compound_is_above_the_highest_dose(halfmax, write, tmp_path, level):
    status, out, _ = halfmax("fit", write(table(level + 0 * DOSES).to_csv(index=False)), "--out", "result")
    assert (status, "> 3000   above the highest dose" in out) == (0, True)
    content = json.loads((tmp_path / "result/result.json").read_text())
    ic50 = content["models"][0]["parameters"]["ic50"]
    assert (ic50["median"], ic50["lower"], ic50["determined"]) == (None, 3000, False)
    assert [finding["code"] for finding in content["findings"]] == ["inactive"]
    assert hm.load(tmp_path / "result").to_dict()["models"][0]["parameters"]["ic50"] == ic50


def test_a_curve_that_has_only_begun_gives_a_bound():
    parameters = hm.fit(table(100 / (1 + DOSES / 9000)))[LAW].parameters
    assert (parameters["ic50"].determined, parameters["ic50"].bound, parameters["bottom"].determined) == (
        False,
        "lower",
        False,
    )


@pytest.mark.parametrize(("mechanism", "shift"), [("competitive", 5), ("uncompetitive", 1.25), ("noncompetitive", 1)])
def test_cheng_prusoff(mechanism, shift):
    fit = hm.fit(table(100 / (1 + DOSES / 50)), mechanism=mechanism, km="5uM", assay_substrate="0.02mM")[LAW]
    assert (fit.draws["ki"], fit.parameters["ki"].unit) == (pytest.approx(fit.draws["ic50"] / shift), "nM")


def test_there_is_no_ki_without_all_that_it_needs():
    data = table(100 / (1 + DOSES / 50))
    assert "ki" not in hm.fit(data)[LAW].parameters
    with pytest.raises(hm.InputError, match="--assay-substrate"):
        hm.fit(data, mechanism="competitive", km="5uM")


def test_plates_may_differ_in_their_plateaus():
    plates = [table(top / (1 + DOSES / 50), seed).assign(plate=seed) for seed, top in enumerate((80, 100, 125))]
    fit = hm.fit(pd.concat(plates), draws=500)[LAW]
    assert holds(fit.parameters["ic50"], 50)
    assert fit.parameters["sigma"].median < 4


@pytest.mark.parametrize(("level", "priors"), [(100, {"bottom": 0}), (0, {"top": 100})])
@pytest.mark.parametrize("seed", range(3))
def test_a_fixed_plateau_suits_an_inactive_compound(level, priors, seed):
    fits = hm.fit(table(level + 0 * DOSES, seed), priors=priors)
    start = fits[LAW].parameters["top" if level else "bottom"]
    assert (fits.passed, fits[LAW].parameters["ic50"].beyond_doses) == (True, 3000)
    assert (start.determined, start.median) == (True, pytest.approx(level, abs=3))


def test_a_very_potent_compound_is_never_called_inactive():
    data = table(100 / (1 + DOSES / 0.01))
    assert hm.fit(data, draws=500)[LAW].parameters["ic50"].bound == "upper"
    without_controls = hm.fit(data[2:])
    assert (without_controls[LAW].parameters["ic50"].bound, "fully active" in without_controls.findings[0].message) == (
        None,
        True,
    )
