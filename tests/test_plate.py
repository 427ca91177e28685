"""The `plate` error model: its kernel against dense algebra, and its answers against known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support import MM, STUDIES, central_differences, curves, holds, plate, problem_for

import halfmax as hm
from halfmax.data.dataset import Status
from halfmax.engine.drift import fitted_drift
from halfmax.inference.linearising import with_fitted_wells

TERMS = {
    "sigma": 0.08,
    "cv": 0.004,
    "drift": 0.1,
    "drift_cv": 0.005,
    "drift_time": 0.4,
    "enzyme_spread": 0.04,
    "dead_time": 0.01,
    "dead_time_spread": 0.004,
    "substrate_spread": 0.03,
    "gain_spread": 0.01,
    "trend_spread": 0.05,
}
VALUES = {"vmax": 97, "km": 9.5, "k_half": 9.5, "h": 1.1, **TERMS}


def fitted_problem(table, model=MM, **options):
    problem = problem_for(table, model, **options)
    values = problem.layout.join(VALUES)
    return with_fitted_wells(problem, values), values


def dense_components(problem, values, rows):
    """The weight, mean and covariance of a well's readings for each kind of well, by plain matrices."""
    effects, model = problem.effects[problem.tracks.well_of_row[rows[0]]], problem.model
    explicit = problem.with_effects(values, problem.effects)
    signal, time = problem.explicit.predict(explicit)[rows], problem.dataset.numbers("time")[rows]
    by_name = problem.explicit.sensitivities(explicit)
    slopes = np.array([by_name[each.name][rows] for each in model.effects]).T * np.where(
        problem.is_factor, np.exp(effects), 1
    )
    spreads = np.array([{**model.constants, **TERMS}[each.spread] for each in model.effects])
    change = TERMS["drift"] ** 2 + (TERMS["drift_cv"] * np.ptp(signal)) ** 2
    steady = change / (2 * (1 - np.exp(-model.errors.run / TERMS["drift_time"])))
    noise = steady * np.exp(-np.abs(time[:, None] - time) / TERMS["drift_time"])
    noise += np.diag(TERMS["sigma"] ** 2 + (TERMS["cv"] * signal) ** 2)
    for weight, wider, noisier in [(0.98, 0, 1), (0.015, 2, 1), (0.005, 2, 100)]:
        yield (
            weight,
            signal - slopes @ effects,
            (slopes * (spreads**2 + wider * problem.is_factor)) @ slopes.T + noisier * noise,
        )


def test_the_filter_gives_the_dense_gaussian_mixture():
    table = plate().sample(frac=0.8, random_state=0)
    table.loc[table["curve"] == "w3", "product (uM)"] *= 0.6
    problem, values = fitted_problem(table)
    for well, found in enumerate(problem.log_likelihood(values)):
        rows = problem.tracks.rows(well)
        parts = [
            np.log(weight) + stats.multivariate_normal(mean, covariance).logpdf(problem.dataset.readings[rows])
            for weight, mean, covariance in dense_components(problem, values, rows)
        ]
        assert found == pytest.approx(special.logsumexp(parts), abs=2e-3)


def test_the_first_censored_reading_counts_by_its_tail_probability():
    table = plate(levels=[20, 40])
    table["product (uM)"] = [f"{value}" if value < 30 else ">30" for value in table["product (uM)"]]
    problem, values = fitted_problem(table)
    rows = problem.tracks.rows(1)
    count, parts = problem.dataset.observed[rows].sum(), []
    readings = problem.dataset.readings[rows[:count]]
    for weight, mean, covariance in dense_components(problem, values, rows):
        known = covariance[:count, :count]
        gain = np.linalg.solve(known, covariance[count, :count])
        beyond = stats.norm(
            mean[count] + gain @ (readings - mean[:count]),
            np.sqrt(covariance[count, count] - gain @ covariance[count, :count]),
        )
        parts.append(
            np.log(weight) + stats.multivariate_normal(mean[:count], known).logpdf(readings) + beyond.logsf(30)
        )
    assert problem.log_likelihood(values)[1] == pytest.approx(special.logsumexp(parts), abs=0.01)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (MM, {}),
        ("hill", {"skip": 0.1}),
        (MM, {"p0": "zero", "offset": "none"}),
        ("product = vmax*time/(km/40 + time)", {}),
    ],
)
def test_gradient_matches_central_differences(model, options):
    table = pd.concat([plate().sample(frac=0.8, random_state=0), plate(levels=[0]).assign(curve="blank")])
    table["product (uM)"] = [f"{value}" if value < 35 else ">35" for value in table["product (uM)"]]
    problem, values = fitted_problem(table, model, **options)
    point = problem.to_points(values) + 0.02 * np.random.default_rng(0).normal(size=problem.size)
    expected = central_differences(problem.log_density, point)
    assert problem.log_density_and_gradient(point)[1] == pytest.approx(expected, rel=2e-3, abs=0.02)


@pytest.fixture(scope="module")
def fits():
    return hm.fit(plate(), MM)


def test_plate_is_the_default_for_curves_and_is_quiet_on_a_clean_plate(fits):
    fit = fits[MM]
    assert (fit.model.errors.name, fit.diagnostics.passed, fits.findings) == ("plate", True, [])
    for name, truth in {"vmax": 100, "km": 10, "sigma": 0.08, "enzyme_spread": 0.03}.items():
        assert holds(fit.parameters[name], truth), name


def test_each_wells_errors_are_recovered(fits):
    rng, truths = np.random.default_rng(0), []
    for _ in range(10):
        truths.append(np.exp(rng.normal(0, 0.03, 2)))
        rng.normal(size=61)
    wells = fits[MM].wells(draws=400)
    for name, truth in zip(("well_enzyme", "well_substrate"), np.array(truths).T, strict=True):
        assert np.all(np.abs(wells[name].mean(axis=0) - truth) < 3.5 * wells[name].std(axis=0))
        assert np.corrcoef(wells[name].mean(axis=0), truth)[0, 1] > 0.6


def test_simulated_new_wells_vary_as_real_ones_and_the_prediction_is_the_typical_well(fits):
    design = {"substrate": 20, "time": [0, 0.8 * 6 / 29]}
    real = plate(seed=5, levels=[20] * 150)["product (uM)"].to_numpy().reshape(150, -1)
    rises = real[:, 6] - real[:, 0]
    simulated, typical = np.diff(fits[MM].simulate(design)), np.diff(fits[MM].predict(design))
    assert simulated.std() == pytest.approx(rises.std(), rel=0.4)
    assert typical.mean() == pytest.approx(rises.mean(), abs=3 * typical.std())
    assert typical.std() < simulated.std() / 2


def test_new_data_are_scored_as_the_fitted_data_were(fits):
    assert fits[MM].score(plate(), draws=20) == pytest.approx(fits[MM].score(draws=20), abs=0.1)
    assert fits[MM].trace["log_likelihood"]["product"].shape == (4, 1000, 10)


@pytest.mark.parametrize("fault", ["no enzyme", "double substrate", "erratic"])
def test_one_failed_well_is_named_and_does_not_move_the_answer(fits, fault):
    table, rng = plate(), np.random.default_rng(1)
    well = table["curve"] == "w3"
    table.loc[well, "product (uM)"] = {
        "no enzyme": rng.normal(1, 0.08, 30),
        "double substrate": plate(2, levels=[40])["product (uM)"].to_numpy(),
        "erratic": table.loc[well, "product (uM)"].to_numpy() + rng.normal(0, 2, 30),
    }[fault]
    spoilt = hm.fit(table, MM)
    assert [finding.code for finding in spoilt.findings] == ["outlier"]
    assert ": w3." in spoilt.findings[0].message
    for name in ("vmax", "km"):
        clean, found = fits[MM].parameters[name], spoilt[MM].parameters[name]
        assert found.median == pytest.approx(clean.median, abs=clean.sd)
        assert found.sd < 1.5 * clean.sd


@pytest.mark.parametrize("noise", [2, 6])
def test_a_noisy_plate_is_not_taken_for_one_of_erratic_wells(noise):
    fits = hm.fit(curves(noise=noise, levels=(2.5, 5, 10, 20, 40) * 2), MM, draws=300)
    assert "outlier" not in [finding.code for finding in fits.findings]
    for name, truth in {"vmax": 100, "km": 10, "sigma": noise}.items():
        assert fits[MM].parameters[name].median == pytest.approx(truth, abs=3 * fits[MM].parameters[name].sd), name


def test_spikes_are_masked_and_sharp_corners_and_rounding_are_not():
    table = plate()
    table.loc[[40, 95], "product (uM)"] += [3, -4]
    assert np.flatnonzero(problem_for(table, MM).dataset.status == Status.SPIKE).tolist() == [40, 95]
    corner = curves(noise=0).assign(**{"product (uM)": lambda each: np.minimum(10 * each["time (min)"], 4.9)})
    for clean in (
        corner,
        plate(readings=300).round({"product (uM)": 0}),
        *(plate(seed, readings=100) for seed in range(5)),
    ):
        assert Status.SPIKE not in problem_for(clean, MM).dataset.status


def test_caspase_holds_the_articles_values_and_shows_no_cooperativity():
    fits = hm.fit(STUDIES / "caspase.csv", skip="10min")
    assert fits.passed
    assert holds(fits[MM].parameters["vmax"], 109)
    assert holds(fits[MM].parameters["km"], 21.5)
    assert holds(fits["hill"].parameters["h"], 1)


def test_the_lowest_caspase_curve_alone_gives_only_the_ratio():
    found = hm.fit(STUDIES / "caspase.csv", MM, skip="10min", where="substrate=3.125")[MM].parameters
    assert [found[name].determined for name in ("vmax", "km", "vmax_over_km")] == [False, False, True]


def test_the_error_budget_follows_the_faults_of_the_plate():
    design = {"substrate": [2.5, 5, 10, 20, 40], "time": np.linspace(0, 0.8, 20)}

    def budget(**faults):
        table = hm.simulate(MM, {"vmax": 100, "km": 10}, design, repeats=2, **faults)
        return hm.fit(table, MM).error_budget[MM]["vmax"]

    pipetted, noisy, drifting = budget(noise=1e-3, pipetting=0.08), budget(noise=0.03), budget(noise=1e-3, drift=0.03)
    assert min(pipetted.wells, noisy.noise, drifting.drift) > 0.5
    assert [each.noise + each.drift + each.wells for each in (pipetted, noisy, drifting)] == pytest.approx(
        [1] * 3, abs=0.1
    )


@pytest.mark.parametrize("dead", ["w0", "w2", "w4"])
def test_a_dead_well_on_a_small_plate_is_named_and_predicted_flat(dead):
    table = plate(levels=[2.5, 5, 10, 20, 40], readings=12)
    well = (table["curve"] == dead).to_numpy()
    table.loc[well, "product (uM)"] = np.random.default_rng(1).normal(1, 0.08, 12)
    fits = hm.fit(table, MM)
    assert any(finding.code == "outlier" and f": {dead}." in finding.message for finding in fits.findings)
    assert np.ptp(np.median(fits[MM].predict(draws=200), axis=0)[well]) < 0.5


def test_an_error_term_can_be_switched_off():
    fit = hm.fit(plate(levels=[5, 10, 20, 40], readings=12), MM, priors=["gain_spread=0", "drift_cv=0"])[MM]
    assert (fit.diagnostics.passed, fit.parameters["gain_spread"].upper) == (True, 0)
    assert np.median(fit.wells(draws=50)["well_gain"], axis=0) == pytest.approx(1, abs=0.01)
    assert holds(fit.parameters["km"], 10)


def test_the_drift_is_the_gaussian_process_mean_of_the_residuals():
    problem, values = fitted_problem(plate().sample(frac=0.8, random_state=1))
    found = fitted_drift(problem, values)
    for well in range(3):
        rows = problem.tracks.rows(well)
        _, mean, covariance = next(dense_components(problem, values, rows))
        time, signal = (
            problem.dataset.numbers("time")[rows],
            problem.explicit.predict(problem.with_effects(values, problem.effects))[rows],
        )
        change = TERMS["drift"] ** 2 + (TERMS["drift_cv"] * np.ptp(signal)) ** 2
        steady = change / (2 * (1 - np.exp(-problem.model.errors.run / TERMS["drift_time"])))
        drift = steady * np.exp(-np.abs(time[:, None] - time) / TERMS["drift_time"])
        assert found[rows] == pytest.approx(
            drift @ np.linalg.solve(covariance, problem.dataset.readings[rows] - mean), abs=2e-3
        )


def test_a_vanishing_spread_makes_no_false_peak():
    fit = hm.fit(plate(levels=(2.5, 10, 40)), MM, draws=250).best
    values = np.tile(np.median(fit.values, axis=0), (60, 1))
    values[:, fit.problem.layout.blocks["trend_spread"].positions[0]] = np.geomspace(1e-5, 1e-16, 60)
    scores = fit.problem.log_likelihood(values).sum(axis=1)
    assert scores.max() < scores[0] + 0.5
