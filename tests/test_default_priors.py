"""Defaults need no guess, don't depend on units, and agree with least squares where the data are strong."""

import numpy as np
import pandas as pd
import pytest
from support import MM, curves, hill, holds, problem_for, rates

import halfmax as hm

PRISM_HILL = "rate = Vmax*substrate^h/(Kprime + substrate^h)"


def assert_same_posterior(first, second, factors):
    for name, factor in factors.items():
        one, other = first.parameters[name], second.parameters[name]
        for summary in ("median", "lower", "upper"):
            assert getattr(other, summary) / factor == pytest.approx(getattr(one, summary), abs=0.2 * one.sd), name


@pytest.mark.parametrize("errors", ["constant", "combined"])
@pytest.mark.parametrize(
    ("model", "factors"),
    [
        (MM, {"vmax": 1e3 / 60, "km": 1e-6, "sigma": 1e3 / 60}),
        ("hill", {"vmax": 1e3 / 60, "k_half": 1e-6, "h": 1}),
        ("rate = a*b*substrate/(1 + b*substrate)", {"a": 1e3 / 60, "b": 1e6}),
        (PRISM_HILL, {"Vmax": 1e3 / 60, "h": 1}),
    ],
)
def test_rates_in_other_units_give_the_same_posterior(model, factors, errors):
    data = rates()
    other = pd.DataFrame({"substrate (M)": data.iloc[:, 0] * 1e-6, "rate (nM/s)": data.iloc[:, 1] * 1e3 / 60})
    assert_same_posterior(*(hm.fit(table, model, errors=errors)[model] for table in (data, other)), factors)


def test_curves_in_other_and_mixed_units_give_the_same_posterior():
    data = curves()
    other = pd.DataFrame(
        {
            "curve": data["curve"],
            "substrate (mM)": data["substrate (uM)"] / 1e3,
            "time (s)": data["time (min)"] * 60,
            "product (nM)": data["product (uM)"] * 1e3,
        }
    )
    first, second = (hm.fit(table, MM)[MM] for table in (data, other))
    assert_same_posterior(first, second, {"vmax": 1e3 / 60, "km": 1e-3, "vmax_over_km": 1 / 60, "sigma": 1e3})
    assert [second.parameters[name].unit for name in ("vmax", "km", "vmax_over_km")] == ["nM/s", "mM", "1/s"]


def test_priors_that_tell_models_apart_ignore_the_readings():
    priors = [{each.name: each.prior for each in problem_for(rates(seed), "hill").model.parameters} for seed in (1, 2)]
    assert [priors[0][name] == priors[1][name] for name in ("h", "k_half", "vmax")] == [True, True, False]


def test_models_share_the_prior_of_a_shared_parameter():
    first, second = (problem_for(rates(), model).model.parameters for model in (MM, "hill"))
    assert [each.prior for each in first[:2]] == [each.prior for each in second[:2]]


def test_puromycin_holds_least_squares(shared):
    groups = hm.fit(shared / "data/puromycin/Puromycin.csv", MM, errors="constant", by="state")
    for state, (vmax, km) in {"treated": (212.7, 0.06412), "untreated": (160.3, 0.04771)}.items():
        assert holds(groups[state][MM].parameters["vmax"], vmax)
        assert holds(groups[state][MM].parameters["km"], km)


def test_misra1d_holds_the_certified_values(shared):
    table = pd.DataFrame(
        np.loadtxt(shared / "data/nist-misra1d/Misra1d.dat", skiprows=60), columns=["rate", "substrate"]
    )
    fit = hm.fit(table, MM, errors="constant")[MM]
    assert holds(fit.parameters["vmax"], 437.36970754)
    assert holds(fit.parameters["km"], 3308.27)
    # A t distribution with 12 degrees of freedom is this much wider than its standard error.
    assert fit.parameters["vmax"].sd == pytest.approx(3.6489174345 * np.sqrt(12 / 10), rel=0.1)


def test_vmkm_holds_least_squares(shared):
    fit = hm.fit(shared / "data/nlstools/vmkm.csv", MM, errors="constant")[MM]
    assert holds(fit.parameters["vmax"], 1.546)
    assert holds(fit.parameters["km"], 2.586)


def test_a_formula_in_two_columns_holds_least_squares(shared):
    formula = "rate = V*S/(Km + S*(1 + I/Ki))"
    fit = hm.fit(shared / "data/nlstools/vmkmki.csv", formula, errors="constant")[formula]
    for name, value in {"V": 21.754, "Km": 28.07, "Ki": 71.98}.items():
        assert fit.parameters[name].median == pytest.approx(value, abs=0.2 * fit.parameters[name].sd)


def test_intervals_cover_the_truth():
    hits = [
        holds(hm.fit(rates(seed), MM, errors="constant", draws=100)[MM].parameters["km"], 10) for seed in range(100)
    ]
    # Three standard errors below 95.
    assert sum(hits) >= 88


def test_rates_far_below_km_give_a_bound_and_the_ratio():
    substrate = np.repeat([0.02, 0.05, 0.1, 0.2], 3)
    rate = hill(substrate) + 0.05 * np.random.default_rng(3).normal(size=12)
    fits = hm.fit(pd.DataFrame({"substrate": substrate, "rate": rate}), MM, errors="constant")
    found = fits[MM].parameters
    assert [(found[name].determined, found[name].bound) for name in ("vmax", "km")] == [(False, "lower")] * 2
    assert found["vmax_over_km"].determined
    assert "undetermined" in [finding.code for finding in fits.findings]
    assert "not determined" in repr(fits)
    assert all(each.determined for each in hm.fit(rates(), MM)[MM].parameters.values())
