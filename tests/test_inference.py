import pickle

import numpy as np
import pandas as pd
import pytest
from support import MM, curves, hill, holds, problem_for, product_made, rates

import halfmax as hm
from halfmax.inference import nuts
from halfmax.inference.diagnostics import Diagnostics, normalised
from halfmax.inference.modes import find_modes
from halfmax.inference.pareto import pareto_k
from halfmax.inference.whitening import curvature, from_curvature, from_draws


@pytest.fixture(scope="module")
def fit():
    return hm.fit(rates(), MM, errors="constant")[MM]


@pytest.mark.parametrize("spread", [0.3, 1, 2.5])
def test_pareto_k_is_arviz_s(spread):
    from arviz_stats.base import array_stats

    log_weights = spread * np.random.default_rng(0).normal(size=5000)
    assert pareto_k(normalised(log_weights)) == pytest.approx(float(array_stats.psislw(-log_weights)[1]), abs=0.01)


@pytest.mark.parametrize(
    "fault", [{"rhat": 1.01}, {"rhat": np.nan}, {"divergences": 1}, {"pareto_k": 0.5}, {"ess_tail": 399}]
)
def test_each_diagnostic_can_fail_a_fit(fault):
    good = {"method": "nuts", "ess_bulk": 900, "ess_tail": 900, "rhat": 1.0, "divergences": 0}
    assert Diagnostics(**good).passed
    assert not Diagnostics(**{**good, **fault}).passed


def test_blockwise_whitening_inverts_the_full_curvature():
    problem = problem_for(curves(), MM, errors="constant")
    [mode] = find_modes(problem, np.random.default_rng(0))
    nudges = 1e-5 * np.eye(problem.size)
    gradients = problem.log_density_and_gradient(mode.point + np.array([-nudges, nudges]))[1]
    root = from_curvature(curvature(problem, mode.point, np.full(problem.size, 1e-5)), 0).times(np.eye(problem.size))
    assert root @ ((gradients[0] - gradients[1]) / 2e-5) @ root.T == pytest.approx(np.eye(problem.size), abs=0.02)
    draws = np.random.default_rng(1).normal(size=(20_000, problem.size)) @ root
    again = from_draws(problem.layout, draws)
    assert np.cov(np.array([again.solve(draw) for draw in draws[:4000]]).T) == pytest.approx(
        np.eye(problem.size), abs=0.1
    )


@pytest.mark.parametrize("make", [rates, curves])
def test_both_samplers_agree_under_combined_errors(make):
    auto, chains = (hm.fit(make(), MM, errors="combined", sampler=sampler)[MM] for sampler in ("auto", "nuts"))
    assert (auto.diagnostics.method, chains.diagnostics.method) == ("importance", "nuts")
    for name in ("vmax", "km", "sigma"):
        one, other = auto.parameters[name], chains.parameters[name]
        assert (one.mean, one.sd) == pytest.approx((other.mean, other.sd), abs=0.15 * one.sd)


def test_nuts_tries_again_when_its_diagnostics_fail(monkeypatch):
    monkeypatch.setattr(nuts, "ATTEMPTS", (nuts.Attempt(30, 0.2), *nuts.ATTEMPTS[1:]))
    assert hm.fit(rates(), "hill", sampler="nuts").passed
    monkeypatch.setattr(nuts, "ATTEMPTS", (nuts.Attempt(30, 0.2),) * 2)
    assert not hm.fit(rates(), "hill", sampler="nuts").passed


@pytest.mark.parametrize("sampler", ["auto", "nuts"])
def test_the_seed_decides_the_numbers(sampler):
    first, again, other = (hm.fit(rates(), MM, sampler=sampler, seed=seed).to_dict() for seed in (5, 5, 6))
    assert first == again != other


def test_rates_without_noise_give_their_constants_to_within_the_least_error_of_a_rate():
    fits = hm.fit(rates(noise=0), MM)
    assert (fits.passed, fits.findings) == (True, [])
    for name, truth in {"vmax": 100, "km": 10}.items():
        assert fits[MM].parameters[name].median == pytest.approx(truth, rel=1e-3)


@pytest.mark.parametrize(("table", "errors"), [(rates(noise=0), "constant"), (curves(noise=0), "plate")])
def test_data_without_noise_give_back_their_constants(table, errors):
    fit = hm.fit(table, MM, errors=errors)[MM]
    assert fit.diagnostics.passed
    assert (fit.parameters["vmax"].median, fit.parameters["km"].median) == pytest.approx((100, 10), rel=1e-4)


def test_exact_zeros_are_left_out_of_combined_and_named():
    table = pd.concat([rates(), pd.DataFrame({"substrate (uM)": [0, 0, 0], "rate (uM/min)": [0, 0, 0]})])
    with_zeros, without = hm.fit(table, MM), hm.fit(rates(), MM)
    assert [finding.code for finding in with_zeros.findings] == ["exact-rows"]
    assert "rows 16, 17, 18" in with_zeros.findings[0].message
    for name, estimate in without[MM].parameters.items():
        assert with_zeros[MM].parameters[name].median == pytest.approx(estimate.median, abs=0.1 * estimate.sd)
    assert hm.fit(table, MM, errors="constant").data.fitted.all()


def test_predictive_draws_have_the_right_spread(fit):
    expected, simulated = fit.predict({"substrate": [10, 1e9]}), fit.simulate({"substrate": [10, 1e9]})
    assert expected[:, 0] == pytest.approx(hill(10, fit.draws["vmax"].ravel(), fit.draws["km"].ravel()))
    assert (simulated - expected).var() == pytest.approx(np.mean(fit.draws["sigma"] ** 2), rel=0.06)
    priors = {"vmax": "50..200", "km": 1e-6, "sigma": 1e-3}
    from_prior = hm.fit(rates(), MM, errors="constant", priors=priors, draws=100)[MM].prior_predictive(draws=8000)
    assert np.quantile(from_prior[:, 0], [0.025, 0.975]) == pytest.approx([50, 200], rel=0.05)


def test_score_and_refit_take_new_data_in_other_units(fit):
    new = rates(seed=9)
    converted = pd.DataFrame({"substrate (mM)": new.iloc[:, 0] / 1000, "rate (uM/s)": new.iloc[:, 1] / 60})
    vmax, km, sigma = (fit.draws[name].reshape(-1, 1) for name in ("vmax", "km", "sigma"))
    z = (new.iloc[:, 1].to_numpy() - hill(new.iloc[:, 0].to_numpy(), vmax, km)) / sigma
    assert fit.score(converted) == pytest.approx(-0.5 * z**2 - np.log(sigma * np.sqrt(2 * np.pi)), rel=1e-6)
    refit, fresh = fit.refit(converted), hm.fit(new, MM, errors="constant")[MM]
    assert refit.model == fit.model
    assert refit.parameters["km"].mean == pytest.approx(
        fresh.parameters["km"].mean, abs=0.1 * fresh.parameters["km"].sd
    )
    assert fit.log_density(fit.draws).ravel() == pytest.approx(
        fit.problem.log_prior(fit.values) + fit.score().sum(axis=1)
    )


def test_a_new_curve_is_predicted_from_zero_product_and_a_measured_one_on_its_own_start():
    table = curves()
    table["product (uM)"] += 3
    fit, time = hm.fit(table, MM, skip=0.2, errors="constant")[MM], np.array([0, 0.3, 0.6])
    assert holds(fit.parameters["km"], 10)
    assert fit.predict({"substrate": 30, "time": time}).mean(axis=0) == pytest.approx(
        product_made(hill, 30, time), abs=0.4
    )
    measured = fit.predict({"curve": "well 4", "time": time[1:]}).mean(axis=0)
    assert measured == pytest.approx(3 + product_made(hill, 40, time)[1:], abs=0.2)


@pytest.mark.parametrize("sampler", ["auto", "nuts"])
def test_arviz_takes_the_trace_as_it_is(sampler):
    import arviz as az

    fit = hm.fit(rates(), MM, errors="constant", sampler=sampler)[MM]
    summary = az.summary(fit.trace, round_to="none")
    assert summary.loc["km", "mean"] == pytest.approx(fit.parameters["km"].mean, abs=0.06 * fit.parameters["km"].sd)
    assert az.loo(fit.trace).p == pytest.approx(3, abs=1.5)
    assert fit.trace["posterior_predictive"]["rate"].shape == (4, 1000, 16)
    assert fit.trace["prior_predictive"]["rate"].shape == (1, 1000, 16)
    if sampler == "nuts":
        assert fit.diagnostics.ess_bulk == pytest.approx(summary.loc[["vmax", "km", "sigma"], "ess_bulk"].min())


def test_r_squared_overall_and_by_curve():
    table = curves()
    fits = hm.fit(table, MM)
    reading, error = table["product (uM)"], table["product (uM)"] - fits[MM].predict().mean(axis=0)
    assert 1 - fits.r_squared[MM].overall == pytest.approx((error**2).mean() / reading.var(ddof=0), rel=0.01)
    first = (error[:25] ** 2).mean() / reading[:25].var(ddof=0)
    assert 1 - fits.r_squared[MM].by_curve["well 0"] == pytest.approx(first, rel=0.02)


def test_new_data_get_the_fits_time_window():
    fit = hm.fit(curves(), MM, skip=0.2, errors="constant")[MM]
    assert np.array_equal(fit.score(curves(), draws=5), fit.score(draws=5))
    assert fit.refit(curves()).parameters == fit.parameters


def test_curves_that_start_below_a_limit_are_not_biased():
    table = curves()
    table["product (uM)"] = [f"{value}" if value > 2 else "<2" for value in table["product (uM)"]]
    fit = hm.fit(table, MM, errors="constant")[MM]
    assert holds(fit.parameters["km"], 10)
    assert holds(fit.parameters["sigma"], 0.1)


def test_a_column_named_signal_means_nothing_to_a_rate_law():
    plain, extra = (hm.fit(table, MM)[MM] for table in (curves(), curves().assign(signal=range(125))))
    assert plain.parameters == extra.parameters


def test_the_second_substrate_runs_out_too():
    table = curves().assign(**{"substrate b (nM)": 3000})
    problem = problem_for(table, "rate = k*substrate*substrate_b", errors="constant", p0="zero", offset="none")
    assert problem.predict(problem.layout.join({"k": 1, "sigma": 1}))[[24, -1]] == pytest.approx([2.5, 3])


def test_a_fit_survives_pickling_and_takes_conditions_with_units(fit):
    assert pickle.loads(pickle.dumps(fit)).predict({"substrate (mM)": 0.01}) == pytest.approx(
        fit.predict({"substrate": 10})
    )
