"""The short cuts that make a small fit cheap, each against the long way."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from support import MM, hill, problem_for, rates

import halfmax as hm
from halfmax.analysis import shape
from halfmax.inference.estimates import estimate_of
from halfmax.inference.evidence import log_mean
from halfmax.inference.modes import find_modes
from halfmax.inference.regression import Regression
from halfmax.inference.starts import usual_starts

PRIORS = {"vmax": "LogNormal(4, 2)", "km": "LogNormal(2, 2)", "sigma": "LogNormal(1, 2)"}


def by_quadrature(table):
    """The log evidence, and the 2.5%, 50% and 97.5% points of km."""
    substrate, rate = table.to_numpy().T
    axes = np.linspace(4.2, 5.1, 150), np.linspace(1.3, 3.5, 150), np.linspace(-1, 3.2, 100)
    vmax, km, sigma = np.meshgrid(*axes, indexing="ij", sparse=True)
    squares = np.sum((rate - hill(substrate, np.exp(vmax)[..., None], np.exp(km)[..., None])) ** 2, axis=-1)
    logs = -squares / 2 * np.exp(-2 * sigma) - len(rate) * (sigma + np.log(2 * np.pi) / 2)
    logs += sum(stats.norm.logpdf(each, centre, 2) for each, centre in ((vmax, 4), (km, 2), (sigma, 1)))
    masses = special.softmax(logs).sum(axis=(0, 2))
    ends = np.interp([0.025, 0.5, 0.975], np.cumsum(masses) - masses / 2, axes[1])
    return special.logsumexp(logs) + np.log([each[1] - each[0] for each in axes]).sum(), ends


@pytest.mark.parametrize(("seed", "noise", "repeats"), [(1, 1.5, 2), (2, 5, 3), (3, 3, 2)])
def test_a_fit_without_pilot_draws_agrees_with_quadrature(seed, noise, repeats, monkeypatch):
    monkeypatch.setattr("halfmax.inference.sampling.importance_sample", None)
    table = rates(seed, noise, repeats)
    fit, (evidence, ends) = hm.fit(table, MM, errors="constant", priors=PRIORS, draws=5000).best, by_quadrature(table)
    km = fit.parameters["km"]
    assert fit.evidence.log == pytest.approx(evidence, abs=4 * fit.evidence.error)
    # A 2.5% point of 20,000 draws has a standard error of 0.02 sds.
    assert np.log([km.lower, km.median, km.upper]) == pytest.approx(ends, abs=0.08 * np.ptp(ends) / 4)


def test_a_loosely_fixed_constant_gets_pilot_draws():
    problem = problem_for(rates(noise=1).query("`substrate (uM)` < 3"), MM, errors="constant")
    [mode] = find_modes(problem, np.random.default_rng(0))
    assert Regression.at_mode(problem, mode) is None


@pytest.mark.parametrize("errors", ["constant", "combined"])
def test_the_compiled_ascent_reaches_scipys_peak_and_can_hold_a_position(errors):
    problem = problem_for(rates(), "hill", errors=errors)
    starts = usual_starts(problem, np.random.default_rng(0))
    best = optimize.minimize(lambda point: -problem.log_density(point), starts[0], method="BFGS")
    assert problem.ascended(starts)[0].max() == pytest.approx(-best.fun, abs=1e-4)
    height, point = problem.ascended(best.x + 0.1, 1)
    assert (point[1], height < -best.fun) == (best.x[1] + 0.1, True)
    assert np.delete(problem.log_density_and_gradient(point)[1], 1) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("errors", ["constant", "combined", "log-normal"])
def test_rates_scored_together_score_as_they_do_one_by_one(errors):
    table = rates(repeats=40, noise=1).sample(frac=1, random_state=0).astype(object)
    table.iloc[:3, 1] = [">50", "<20", None]
    problem = problem_for(table, MM, errors=errors)
    points = problem.to_points(problem.sample_prior(20, np.random.default_rng(0)))
    empty = problem.with_data(problem.dataset.with_status(np.ones(len(table), dtype=bool), 4))
    apart = problem.log_likelihood(problem.to_values(points)).sum(axis=1)
    of_priors = empty.log_density(empty.to_points(problem.to_values(points)))
    assert problem.log_density(points) - of_priors == pytest.approx(apart, rel=1e-9)


def test_a_log_mean_is_scipys():
    logs = np.array([[1e3, 999.0, -np.inf], [-np.inf] * 3, [-1e3, -1001, -1002], [np.inf, 0, 0]])
    assert log_mean(logs) == pytest.approx(special.logsumexp(logs, axis=1) - np.log(3))


def test_only_fits_far_from_a_misfit_are_spared_the_bent_model(monkeypatch):
    rng, table, fits = np.random.default_rng(0), rates(repeats=3), []
    for h in np.repeat([1, 1, 1.1, 1.2, 1.3, 1.5], 6):
        table.iloc[:, 1] = hill(table.iloc[:, 0], h=h) + rng.normal(0, 2, len(table))
        fits.append(hm.fit(table, MM, errors="constant", draws=250).best)
    quick = np.array([shape.bending_evidence(fit) for fit in fits])
    monkeypatch.setattr(shape, "_PLAINLY_STRAIGHT", -np.inf)
    full = np.array([shape.bending_evidence(fit) for fit in fits])
    assert min(np.sum(quick != full), np.sum(full > np.log(shape.MISFIT))) > 8
    assert quick == pytest.approx(full, abs=1.5)


def test_an_sd_is_finite_where_squares_are_not():
    assert estimate_of(np.array([1, 3e200]), np.array([0.5, 0.5]), None).sd == pytest.approx(1.5e200)
