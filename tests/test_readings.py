"""Counts and log-normal readings, against SciPy's distributions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import problem_for

import halfmax as hm
from halfmax.models import readings

TIME = np.arange(8.0)
DECAY = "dA/dt = -k*A; A(0) = 300; observe y = A"
MEAN = 300 * np.exp(-0.7 * TIME)
COUNTED = np.array([280, 170, 61, 40, 12, 11, 2, 1])
CASES = [
    ("poisson", {}, stats.poisson(MEAN)),
    *(("negative-binomial", {"phi": phi}, stats.nbinom(phi, phi / (phi + MEAN))) for phi in (0.3, 8, 45, 1e5)),
    ("log-normal", {"sigma": 0.3}, stats.lognorm(0.3, scale=MEAN)),
]


@pytest.mark.parametrize(("errors", "terms", "exact"), CASES)
def test_densities_draws_and_intervals(errors, terms, exact):
    problem = problem_for(pd.DataFrame({"time": TIME, "y": COUNTED}), DECAY, errors=errors)
    values = problem.layout.join({"k": 0.7, **terms})
    logs = exact.logpdf(COUNTED) if errors == "log-normal" else exact.logpmf(COUNTED)
    assert problem.log_likelihood(values) == pytest.approx([logs.sum()], abs=1e-4)
    model, scale = problem.model.errors, problem.noise_scale(values)
    assert readings.log_density(model, COUNTED, MEAN, scale) == pytest.approx(logs, abs=1e-3)
    half = 0.5 * (errors != "log-normal")
    assert readings.chance_below(model, COUNTED + half, MEAN, scale) == pytest.approx(exact.cdf(COUNTED), abs=1e-4)
    drawn = problem.simulate(np.tile(values, (4000, 1)), np.random.default_rng(0))
    assert np.mean(drawn <= COUNTED, axis=0) == pytest.approx(exact.cdf(COUNTED), abs=0.03)


def test_a_huge_phi_is_poisson():
    problem = problem_for(pd.DataFrame({"time": TIME, "y": COUNTED}), DECAY, errors="negative-binomial")
    found = problem.log_likelihood(problem.layout.join({"k": 0.7, "phi": 1e18}))
    assert found == pytest.approx([stats.poisson(MEAN).logpmf(COUNTED).sum()], abs=1e-4)


def test_a_level_below_detection_counts_by_its_tail():
    data = pd.DataFrame({"time": TIME, "y": [*COUNTED[:6], "<3", "<3"]})
    problem, exact = problem_for(data, DECAY, errors="log-normal"), stats.lognorm(0.3, scale=MEAN)
    expected = exact.logpdf(COUNTED)[:6].sum() + exact.logcdf(3)[6:].sum()
    assert problem.log_likelihood(problem.layout.join({"k": 0.7, "sigma": 0.3})) == pytest.approx([expected], abs=1e-4)


@pytest.mark.parametrize(
    ("errors", "cell", "message"),
    [
        ("poisson", 2.5, "row 7 reads 2.5.*whole counts"),
        ("negative-binomial", "<3", "no limits"),
        ("log-normal", -1, "row 7 reads -1.*above zero"),
        ("log-normal", 0, "row 7 reads 0.*limit of detection"),
    ],
)
def test_impossible_readings_are_refused(errors, cell, message):
    with pytest.raises(hm.InputError, match=message):
        problem_for(pd.DataFrame({"time": TIME, "y": [*COUNTED[:7], cell]}), DECAY, errors=errors)
