"""Posteriors with several modes, whose shares and evidence are known."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support import MM, central_differences, hill, problem_for, rates

import halfmax as hm
from halfmax.analysis.several_modes import several_modes
from halfmax.inference import chains, exploring, sampling, weighing
from halfmax.inference.fit import fit_problem
from halfmax.inference.modes import Mode, find_modes
from halfmax.inference.sample import silent

FLIP_FLOP = "product = dose*ke*ka/(cl*(ka-ke))*(exp(-ke*time)-exp(-ka*time))"
TWO_SITES = "rate = v1*S/(k1 + S) + v2*S/(k2 + S)"
TIMES = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 10, 12, 16, 20, 24])
NOISE = 0.3
SAMPLERS = pytest.mark.parametrize("sampler", ["auto", "nuts"])


def absorbed(ka, ke, cl):
    return 4 * ke * ka / (cl * (ka - ke)) * (np.exp(-ke * TIMES) - np.exp(-ka * TIMES))


READINGS = absorbed(1.5, 0.1, 0.04) + NOISE * np.random.default_rng(0).normal(size=len(TIMES))


def flip_flop(centres, **options):
    """`centres` are those of the priors on the logs of ka and ke."""
    table = pd.DataFrame({"curve": "a", "dose": 4, "time": TIMES, "product": READINGS})
    priors = {
        name: f"LogNormal(mu={mu}, sigma=1.5)" for name, mu in zip(("ka", "ke", "cl"), (*centres, -3), strict=True)
    }
    return hm.fit(table, FLIP_FLOP, errors="constant", offset="none", priors={**priors, "sigma": NOISE}, **options)


def by_quadrature(centres):
    """The log evidence of the mode in which ka is the faster, and of the other."""
    steps = np.linspace(-0.5, 0.5, 61)
    fast, slow, cl = np.meshgrid(*(np.log(each) + steps for each in (1.5, 0.1, 0.04)))
    expected = absorbed(*(np.exp(each)[..., None] for each in (fast, slow, cl)))
    shared = stats.norm.logpdf(READINGS, expected, NOISE).sum(axis=-1) + stats.norm.logpdf(cl, -3, 1.5)
    return np.array(
        [
            special.logsumexp(shared + stats.norm.logpdf(ka, centres[0], 1.5) + stats.norm.logpdf(ke, centres[1], 1.5))
            for ka, ke in ((fast, slow), (slow, fast))
        ]
    ) + 3 * np.log(steps[1] - steps[0])


def sites(*constants):
    substrate = np.geomspace(0.001, 10_000, 60)
    rate = sum(hill(substrate, *each) for each in constants) + 0.2 * np.random.default_rng(0).normal(size=60)
    return pd.DataFrame({"s": substrate, "v": rate})


def inhibited(free, bound, noise, share, seed=0):
    levels = itertools.product(np.geomspace(0.25, 16, 6), [0, 0.5, 1.5, 4, 12])
    substrate, inhibitor = np.repeat(list(levels), 2, axis=0).T
    rate = 100 * substrate / (1 + free * inhibitor + substrate * (1 + bound * inhibitor))
    rate += np.hypot(noise, share * rate) * np.random.default_rng(seed).normal(size=len(rate))
    return pd.DataFrame({"substrate": substrate, "inhibitor": inhibitor, "rate": rate})


def said(fits):
    return [each.message for each in fits.findings if each.code == "several-modes"]


@SAMPLERS
@pytest.mark.parametrize("centres", [(-1, -1), (-0.4, -1.6)])
def test_the_flip_flop_is_weighed_as_by_quadrature(sampler, centres):
    fits, exact = flip_flop(centres, sampler=sampler), by_quadrature(centres)
    fit, share = fits.best, special.softmax(exact)[0]
    assert (fit.diagnostics.passed, fit.diagnostics.modes) == (True, 2)
    assert fit.diagnostics.method == {"auto": "importance", "nuts": "nuts"}[sampler]
    assert np.mean(fit.draws["ka"] > fit.draws["ke"]) == pytest.approx(share, abs=0.02)
    assert fit.evidence.log == pytest.approx(special.logsumexp(exact), abs=0.04)
    assert fit.parameters["ka"].lower < 0.11 < 1.4 < fit.parameters["ka"].upper
    [message] = said(fits)
    assert "ka about 1." in message
    assert "cl about" not in message


def test_a_prior_chooses_a_mode():
    fits = flip_flop((2, -4))
    assert (fits.passed, said(fits)) == (True, [])
    assert fits.best.parameters["ka"].lower > 1


@SAMPLERS
def test_theophylline_has_two_equal_modes(shared, sampler):
    subject = pd.read_csv(shared / "data/theoph/Theoph.csv").query("Subject == 1")
    table = pd.DataFrame({"curve": "a", "dose": subject["Dose"], "time": subject["Time"], "product": subject["conc"]})
    priors = {"ka": "0.01..10", "ke": "0.01..10"}
    fit = hm.fit(table, FLIP_FLOP, errors="constant", offset="none", priors=priors, sampler=sampler).best
    assert fit.diagnostics.passed
    assert np.mean(fit.draws["ka"] > fit.draws["ke"]) == pytest.approx(0.5, abs=0.025)


@SAMPLERS
def test_both_labellings_of_two_sites_count(sampler):
    fits = hm.fit(sites((30, 0.1), (70, 100)), TWO_SITES, errors="constant", sampler=sampler)
    assert fits.passed
    assert np.mean(fits.best.draws["k1"] < fits.best.draws["k2"]) == pytest.approx(0.5, abs=0.025)
    assert all(name in said(fits)[0] for name in ("v1", "k1", "v2", "k2"))


def test_all_six_labellings_of_three_sites_count():
    fit = hm.fit(sites((30, 0.02), (50, 3), (70, 500)), TWO_SITES + " + v3*S/(k3 + S)", errors="constant").best
    orders = np.argsort([fit.draws[name].ravel() for name in ("k1", "k2", "k3")], axis=0)
    assert fit.diagnostics.passed
    assert np.unique(orders, axis=1, return_counts=True)[1] / 4000 == pytest.approx([1 / 6] * 6, abs=0.025)


def test_two_peaks_of_one_basin_are_not_counted_twice():
    problem, rng = problem_for(rates(), MM, errors="constant"), np.random.default_rng(0)
    [mode] = find_modes(problem, rng)
    step = mode.whitening.times(np.eye(problem.size)[0])
    twins = [Mode(mode.point + side * step, mode.log_density, mode.whitening) for side in (-1, 1)]
    sample = weighing.weighed_modes(problem, twins, 1000, rng, silent, rough=False)
    assert sample.evidence.log == pytest.approx(fit_problem(problem, sampling.Settings()).evidence.log, abs=0.08)


@SAMPLERS
def test_modes_that_cannot_be_weighed_fail_the_fit(monkeypatch, sampler):
    for module in (chains, exploring, sampling):
        monkeypatch.setattr(module, "MOST_MODES", 1)
    fits = flip_flop((-1, -1), sampler=sampler)
    assert (fits.passed, fits.best.evidence, said(fits)) == (False, None, [])
    [message] = [each.message for each in fits.findings if each.code == "failed-diagnostics"]
    assert "could not be weighed" in message
    assert "tell them apart" in message


def test_modes_that_differ_only_in_noise_are_no_finding():
    fit = hm.fit(rates(), MM)[MM]
    noisier = fit.draws["sigma"] > np.median(fit.draws["sigma"])
    draws = {**fit.draws, "sigma": fit.draws["sigma"] * np.where(noisier, 100, 1)}
    assert not list(several_modes(replace(fit, draws=draws, sampler_statistics={"mode": noisier * 1})))
    # Nor are the two halves of one peak.
    upper = fit.draws["km"] > np.median(fit.draws["km"])
    assert not list(several_modes(replace(fit, sampler_statistics={"mode": upper * 1})))


@pytest.mark.parametrize("truth", [(0, 1, 2.0, 0), (1, 1, 0.5, 0.03), (1, 0.25, 2.0, 0)])
def test_wrong_laws_on_a_grid_need_no_nuts(truth):
    fits = hm.fit(inhibited(*truth))
    assert fits.passed
    assert {fit.diagnostics.method for fit in fits.values()} == {"importance"}


@pytest.mark.parametrize("ratio", [-30.0, -2.0, 0.5, 30.0])
def test_the_noise_terms_are_sheared_without_changing_the_posterior(ratio):
    problem = problem_for(rates(), MM)
    point = find_modes(problem, np.random.default_rng(0))[0].point + 0.01
    point[problem.shear.cv] = ratio
    values = problem.to_values(point)
    assert problem.to_points(values) == pytest.approx(point)
    slopes = central_differences(problem.to_values, point)
    sizes = np.abs(slopes).max(axis=0)
    stretch = np.linalg.slogdet(slopes / sizes)[1] + np.log(sizes).sum()
    joint = problem.log_prior(values) + problem.log_likelihood(values).sum()
    assert problem.log_density(point) == pytest.approx(joint + stretch, abs=1e-5)
    gradient = problem.log_density_and_gradient(point)[1]
    assert gradient == pytest.approx(central_differences(problem.log_density, point), rel=1e-5, abs=1e-4)


def test_a_result_folder_keeps_the_finding_and_older_ones_still_load(halfmax, write, tmp_path):
    data = write(sites((30, 0.1), (70, 100)).to_csv(index=False), "sites.csv")
    assert halfmax("fit", data, "-m", TWO_SITES, "--errors", "constant", "--out", tmp_path / "out")[0] == 0
    stored = tmp_path / "out" / "result.json"
    content = json.loads(stored.read_text("utf-8"))
    del content["models"][0]["diagnostics"]["unweighed"]
    stored.write_text(json.dumps(content), "utf-8")
    loaded = hm.load(tmp_path / "out")
    assert (loaded.passed, len(said(loaded))) == (True, 1)
