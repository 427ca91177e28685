"""Predictions against SciPy and closed forms, and gradients against finite differences."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from support import MM, central_differences, curves, hill, problem_for, product_made, rates

# Each model with values for its parameters, and its rate written again in NumPy.
MODELS = {
    MM: ({"vmax": 90, "km": 12}, lambda s: hill(s, 90, 12)),
    "hill": ({"vmax": 90, "k_half": 12, "h": 1.7}, lambda s: hill(s, 90, 12, 1.7)),
    "rate = v*substrate^n/(k^n + substrate^n)": ({"v": 90, "k": 12, "n": 0.7}, lambda s: hill(s, 90, 12, 0.7)),
    "rate = v*substrate/(k + substrate*(1 + substrate/ki))": (
        {"v": 90, "k": 12, "ki": 50},
        lambda s: 90 * s / (12 + s * (1 + s / 50)),
    ),
    "rate = -a*expm1(-substrate/b) + c*tanh(sqrt(substrate/b))*log1p(substrate/b)": (
        {"a": 70, "b": 9, "c": 5},
        lambda s: -70 * np.expm1(-s / 9) + 5 * np.tanh(np.sqrt(np.abs(s) / 9)) * np.log1p(s / 9),
    ),
}


def values_for(problem, constants):
    return problem.layout.join({"sigma": 1e-3, "cv": 0.02, "p0": 0.0, "offset": 0.0, **constants})


def with_blank(table):
    blank = table.head(3).assign(**{"substrate (uM)": 0.0})
    return pd.concat([table, blank.assign(curve="blank") if "curve" in table else blank])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("errors", ["constant", "combined"])
@pytest.mark.parametrize("make", [rates, curves])
def test_gradient_matches_central_differences(model, errors, make):
    table = with_blank(make())
    table[table.columns[-1]] = table.iloc[:, -1].astype(object)
    table.iloc[[1, 4, 6], -1] = [">20", "<3", ""]
    problem = problem_for(table, model, errors=errors)
    point = problem.to_points(values_for(problem, MODELS[model][0]))
    point += 0.05 * np.random.default_rng(1).normal(size=problem.size)
    density, gradient = problem.log_density_and_gradient(point)
    assert density == pytest.approx(problem.log_density(point), rel=1e-12)
    expected = central_differences(problem.log_density, point, step=1e-6)
    assert gradient == pytest.approx(expected, rel=1e-4, abs=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("model", MODELS)
def test_rates_and_curves_match_scipy(model):
    constants, rate = MODELS[model]
    table = with_blank(rates())
    problem = problem_for(table, model)
    assert problem.predict(values_for(problem, constants)) == pytest.approx(
        rate(table.iloc[:, 0].to_numpy()), rel=1e-12
    )
    table = with_blank(curves())
    problem = problem_for(table, model, errors="constant")
    expected = [
        product_made(rate, well.iloc[0, 1], well.iloc[:, 2].to_numpy())
        for _, well in table.groupby("curve", sort=False)
    ]
    assert problem.predict(values_for(problem, constants)) == pytest.approx(np.concatenate(expected), abs=1e-6)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.floats(-3, 6), st.floats(-2, 4))
def test_michaelis_menten_curve_is_wright_omega_at_any_saturation(log_saturation, log_length):
    problem = problem_for(curves(levels=[10]), MM, p0="zero", offset="none", errors="constant")
    km, time = 10 / 10**log_saturation, problem.dataset.numbers("time")
    vmax = (10 + km) * 10**log_length
    values = values_for(problem, {"vmax": vmax, "km": km})
    left = km * special.wrightomega(np.log(10 / km) + (10 - vmax * time) / km)
    assert problem.predict(values) == pytest.approx(10 - left, abs=1e-6)
    by_log_vmax = vmax * time * left / (km + left)
    assert problem.sensitivities(values)["vmax"] * vmax == pytest.approx(by_log_vmax, abs=2e-3)


@pytest.mark.parametrize("h", [0.1, 0.5, 0.99, 1, 4, 30])
@pytest.mark.parametrize("k", [40 / 2000, 10])
def test_finite_at_zero_substrate_when_it_runs_out_and_at_2000_km(h, k):
    for table in (with_blank(rates()), with_blank(curves())):
        problem = problem_for(table, "hill", errors="constant")
        values = values_for(problem, {"vmax": 400, "k_half": k, "h": h, "sigma": 0.1})
        density, gradient = problem.log_density_and_gradient(problem.to_points(values))
        assert np.isfinite([density, *gradient]).all()
    made = product_made(lambda s: hill(s, 400, k, h), 40, np.linspace(0, 1, 25))
    assert problem.predict(values)[100:125] == pytest.approx(made, abs=1e-5)


def test_uneven_shuffled_curves_with_gaps_are_predicted_row_by_row():
    table = curves()
    kept = table.sample(frac=0.6, random_state=1)
    whole, part = (problem_for(each, MM, errors="constant", p0="zero", offset="none") for each in (table, kept))
    expected = whole.predict(values_for(whole, MODELS[MM][0]))[kept.index]
    assert part.predict(values_for(part, MODELS[MM][0])) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("errors", "family"), [("constant", stats.norm()), ("combined", stats.t(4))])
def test_observed_censored_and_missing_readings_score_as_in_scipy(errors, family):
    table = pd.DataFrame({"substrate": [1, 2, 5, 10, 20, 40], "rate": ["8", ">20", "<30", "", ">400", "71"]})
    problem = problem_for(table, MM, errors=errors)
    mean = hill(table["substrate"].to_numpy(), 90, 12)
    scale = np.hypot(2, np.hypot(0.05, 0.001) * mean * (errors == "combined"))
    z = (np.array([8, 20, 30, 0, 400, 71]) - mean) / scale
    densities = family.logpdf(z) - np.log(scale)
    expected = [densities[0], family.logsf(z[1]), family.logcdf(z[2]), 0, family.logsf(z[4]), densities[5]]
    values = values_for(problem, {"vmax": 90, "km": 12, "sigma": 2, "cv": 0.05})
    assert problem.log_likelihood(np.array([values, values])) == pytest.approx(np.array([expected] * 2), rel=1e-6)


def test_points_and_values_are_inverses():
    problem = problem_for(with_blank(curves()), "hill", errors="constant", priors={"h": "Uniform(0.5, 3)"})
    values = problem.sample_prior(50, np.random.default_rng(0))
    assert problem.to_values(problem.to_points(values)) == pytest.approx(values, rel=1e-8, abs=1e-10)


def test_a_curve_that_blows_up_is_rejected_and_not_scored():
    problem = problem_for(curves(), "rate = k*(a + product)^2", errors="constant", p0="zero", offset="none")
    values = values_for(problem, {"k": 100, "a": 1})
    assert problem.log_density(problem.to_points(values)) == -np.inf
    assert np.isnan(problem.predict(values)).all()
