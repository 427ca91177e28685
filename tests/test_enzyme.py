import numpy as np
import pandas as pd
import pytest
from support import MM, hill, holds, rates

import halfmax as hm


@pytest.mark.parametrize(
    ("rate_unit", "options", "kcat_per_vmax", "unit"),
    [
        ("uM/min", {"enzyme": "2nM"}, 500, "1/min"),
        ("nM/s", {"enzyme": "2nM", "sites": 4}, 1 / 8, "1/s"),
        # 0.5 ug/mL of 50 kDa is 10 nM, and 2 nM in 100 uL is 0.0002 nmol.
        ("uM/min", {"enzyme": "0.5 ug/mL", "molar_mass": "50kDa"}, 100, "1/min"),
        ("nmol/min", {"enzyme": "2nM", "volume": "100uL"}, 5000, "1/min"),
        ("nmol/min", {"enzyme": "0.5mg/L", "molar_mass": "50000 g/mol", "volume": "0.1 mL", "sites": 2}, 500, "1/min"),
        ("umol/min/mg", {"molar_mass": "32kDa"}, 32, "1/min"),
        ("U/mg", {"molar_mass": "32kDa", "sites": 2}, 16, "1/min"),
        ("nmol/h", {"enzyme": "5 pmol"}, 200, "1/h"),
        ("uM/min", {"enzyme": "1 pmol", "volume": "100uL"}, 100, "1/min"),
    ],
)
def test_kcat_from_molar_and_mass_amounts(rate_unit, options, kcat_per_vmax, unit):
    fit = hm.fit(rates().rename(columns={"rate (uM/min)": f"rate ({rate_unit})"}), MM, **options)[MM]
    assert fit.draws["kcat"] == pytest.approx(kcat_per_vmax * fit.draws["vmax"])
    assert fit.draws["kcat_over_km"] == pytest.approx(fit.draws["kcat"] / fit.draws["km"])
    assert fit.parameters["kcat"].unit == unit


@pytest.mark.parametrize("error", ["10%", "0.2 nM"])
def test_the_enzymes_uncertainty_reaches_kcat_alone(error):
    exact, unsure = (hm.fit(rates(), MM, enzyme="2nM", enzyme_error=each)[MM] for each in (None, error))
    assert unsure.parameters["vmax"] == exact.parameters["vmax"]
    for name in ("kcat", "kcat_over_km"):
        before, after = (fit.parameters[name].sd / fit.parameters[name].mean for fit in (exact, unsure))
        assert after == pytest.approx(np.hypot(before, 0.1), rel=0.04)


def test_the_enzymes_uncertainty_reaches_a_formulas_own_kcat():
    formula = "rate = kcat*enzyme*substrate/(km + substrate)"
    fit = hm.fit(rates(), formula, enzyme="2nM", enzyme_error="10%")[formula]
    assert fit.parameters["kcat"].median == pytest.approx(50_000, rel=0.04)
    assert fit.parameters["kcat"].sd / 50_000 == pytest.approx(0.1, rel=0.1)
    assert fit.predict({"substrate": 80}).std() < 2


def test_a_formula_gets_the_enzyme_in_moles():
    formula = "rate = kcat*enzyme*substrate/(km + substrate)"
    kcat = hm.fit(rates(), formula, enzyme="0.5ug/mL", molar_mass="50kDa", sites=2)[formula].parameters["kcat"]
    assert (kcat.median, kcat.unit) == (pytest.approx(5000, rel=0.04), "1/min")


def test_new_data_may_have_another_amount_of_enzyme():
    fit, doubled = hm.fit(rates(), MM, enzyme="2nM")[MM], rates().assign(**{"enzyme (nM)": 4})
    doubled["rate (uM/min)"] *= 2
    assert fit.refit(doubled).parameters["kcat"].median == pytest.approx(fit.parameters["kcat"].median, rel=0.01)
    assert fit.predict({"substrate": 10, "enzyme": 4}) == pytest.approx(2 * fit.predict({"substrate": 10}))


def test_rates_follow_an_enzyme_column():
    substrate, enzyme = np.tile(80 / 2.0 ** np.arange(8), 2), np.repeat([1, 4], 8)
    rate = hill(substrate, 25 * enzyme) + 0.5 * np.random.default_rng(0).normal(size=16)
    fits = hm.fit(pd.DataFrame({"substrate (uM)": substrate, "enzyme (nM)": enzyme, "rate (uM/min)": rate}), MM)
    assert holds(fits[MM].parameters["kcat"], 25_000)
    assert fits.r_squared[MM].overall > 0.999
    assert [finding.code for finding in fits.findings] == ["enzyme-varies"]


@pytest.mark.parametrize(
    ("rate_unit", "options", "message"),
    [
        ("uM/min", {"enzyme": "1 mg/mL"}, "--molar-mass"),
        ("nmol/min", {"enzyme": "2nM"}, "--volume"),
        ("ug/mL/min", {"enzyme": "1 ug/mL", "molar_mass": "32kDa"}, "must be a molar"),
        ("RFU/s", {"enzyme": "2nM"}, "RFU/s"),
        ("uM/min", {"enzyme": "2"}, "needs a unit"),
        ("uM/min", {"enzyme": "-2nM"}, "above zero"),
        ("uM/min", {"enzyme": "2nM ± 10%"}, "--enzyme-error"),
        ("uM/min", {"molar_mass": "50kDa"}, "Add --enzyme"),
        ("uM/min", {"molar_mass": "heavy"}, "^--molar-mass 'heavy' is not a number"),
        ("umol/min/mg", {"molar_mass": "32000g"}, "a molar mass is in g/mol"),
    ],
)
def test_what_kcat_still_needs_is_named(rate_unit, options, message):
    with pytest.raises(hm.InputError, match=message):
        hm.fit(rates().rename(columns={"rate (uM/min)": f"rate ({rate_unit})"}), MM, **options)
