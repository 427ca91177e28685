"""Errors that wells share: a dilution series, a day, a plate."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import MM, central_differences, hill, holds, plate, problem_for, rates

import halfmax as hm

SERIES = {"substrate (uM)": 80 / 2.0 ** np.arange(8)}
TRUTH = {"vmax": 100, "km": 10}


def by_day(activities, noise=0.3):
    days = [rates(day, noise).assign(day=f"day {day}") for day in range(len(activities))]
    return pd.concat(
        day.assign(**{"rate (uM/min)": day["rate (uM/min)"] * a}) for day, a in zip(days, activities, strict=True)
    )


def test_many_replicates_of_one_series_still_cover_km():
    tables = [hm.simulate(MM, TRUTH, SERIES, repeats=12, noise=0.003, dilution=0.015, seed=seed) for seed in range(20)]

    def covered(**priors):
        return sum(holds(hm.fit(table, MM, priors=priors, draws=500)[MM].parameters["km"], 10) for table in tables)

    assert covered() >= 17
    assert covered(dilution_spread=0) <= 12


def test_dilution_errors_build_up_as_a_random_walk_and_replicates_share_them():
    problem = problem_for(rates(repeats=3), "rate = a*substrate", priors={"a": 1, "dilution_spread": 0.02})
    errors = np.log(
        problem.predict(problem.sample_prior(4000, np.random.default_rng(0))) / problem.dataset.numbers("substrate")
    )
    assert np.array_equal(errors[:, 0::3], errors[:, 1::3])
    steps = np.arange(1, 9)
    assert np.cov(errors[:, ::3].T) / 0.02**2 == pytest.approx(np.minimum.outer(steps, steps), abs=0.45)


@pytest.mark.parametrize(
    "table",
    [
        rates(),
        rates().assign(round=1),
        by_day([1, 1.2, 0.9]),
        by_day([1, 1.2, 0.9, 1.1]).assign(
            plate=lambda each: each["day"], day=lambda each: each["plate"].factorize()[0] // 2
        ),
    ],
    ids=["dilution", "one round", "days", "plates within days"],
)
def test_the_scale_that_effects_are_sampled_on_changes_neither_density_nor_gradient(table):
    loose, rng = problem_for(table, "hill"), np.random.default_rng(0)
    gripped = loose.gripped(np.where(loose.spread_positions >= 0, rng.uniform(0, 200, loose.size), 0))
    values = loose.sample_prior(1, rng)[0]
    point = gripped.to_points(values)
    assert gripped.to_values(point) == pytest.approx(values)
    stretch = np.linalg.slogdet(central_differences(gripped.to_values, point))[1]
    joint = loose.log_prior(values) + loose.log_likelihood(values).sum()
    assert gripped.log_density(point) == pytest.approx(joint + stretch, abs=1e-5)
    slopes = central_differences(gripped.log_density, point)
    assert gripped.log_density_and_gradient(point)[1] == pytest.approx(slopes, rel=1e-5, abs=1e-5)


def test_a_single_round_tells_nothing_of_how_rounds_differ_and_needs_no_chains():
    fit = hm.fit(by_day([1], 0.01).drop(columns="day").assign(round=1), "hill", errors="constant").best
    spread = fit.parameters["vmax_round_spread"]
    assert (fit.diagnostics.method, fit.diagnostics.passed) == ("importance", True)
    assert [spread.lower, spread.upper] == pytest.approx(0.1 * np.exp(0.8 * np.array([-1.96, 1.96])), rel=0.12)


@pytest.mark.parametrize("sampler", ["auto", "nuts"])
def test_days_give_the_interval_of_a_one_way_random_effects_model(sampler):
    logs = np.log([1.0, 1.3, 0.8, 1.1, 0.9])
    fits = hm.fit(by_day(np.exp(logs), 0.05), MM, errors="constant", sampler=sampler)
    centre, spread = np.linspace(-1, 1, 801)[:, None], np.geomspace(0.01, 2, 300)
    density = np.prod([stats.norm.pdf(each, centre, spread) for each in logs], axis=0)
    below = np.cumsum(density @ stats.norm.pdf(np.log(spread / 0.1), 0, 0.8))
    ends = 100 * np.exp(np.interp([0.025, 0.975], below / below[-1], centre[:, 0]))
    vmax = fits[MM].parameters["vmax"]
    assert [vmax.lower, vmax.upper] == pytest.approx(ends, rel=0.03)
    assert (fits.to_dict()["repeats"], fits.findings) == (5, [])
    assert "5 independent repeats" in " ".join(repr(fits).split())


def test_a_known_day_is_predicted_as_it_was_and_a_new_one_as_typical():
    fit = hm.fit(by_day([1, 1.5, 0.7]), MM)[MM]
    assert np.median(fit.predict({"substrate": 40, "day": "day 1"})) == pytest.approx(1.5 * hill(40), rel=0.01)
    typical = fit.predict({"substrate": 40})[:, 0]
    assert typical == pytest.approx(hill(40, fit.draws["vmax"], fit.draws["km"]).ravel())
    assert np.log(fit.simulate({"substrate": 40})).std() > 1.5 * np.log(typical).std()


def test_plates_may_reuse_well_names_and_are_nested_in_days(tmp_path):
    plates = [plate(seed, (3, 10, 30), 15).assign(day=1 + seed // 2, plate=1 + seed % 2) for seed in range(4)]
    fixed = {"km_day_spread": 0, "km_plate_spread": 0, "drift": 0.08, "drift_cv": 0, "trend_spread": 0, "cv": 0}
    fits = hm.fit(pd.concat(plates), MM, priors={**fixed, "gain_spread": 0, "dead_time_spread": 0}, draws=500)
    assert (fits[MM].repeats, len(fits[MM].units), fits[MM].draws["vmax_plate_effect"].shape[-1]) == (2, 12, 4)
    assert holds(fits[MM].parameters["km"], 10)
    assert fits.error_budget[MM]["vmax"].repeats > 0.6
    assert hm.load(hm.save(fits, tmp_path / "result")).to_dict() == fits.to_dict()


def test_simulated_days_differ_by_the_chosen_spread():
    table = hm.simulate(MM, TRUTH, {"substrate": [10, 30], "day": np.arange(100)}, noise=0, day=0.2)
    factors = np.log(table["rate"] / hill(table["substrate"])).groupby(table["day"])
    assert factors.std().max() < 1e-12
    assert factors.mean().std() == pytest.approx(0.2, rel=0.2)


def test_a_day_that_is_named_only_on_its_first_row_is_refused():
    table = by_day([1, 1.1]).reset_index(drop=True)
    with pytest.raises(hm.InputError, match="row 1 names no day"):
        hm.fit(table.assign(day=table["day"].where(table.index % 16 == 0, "")))
