"""Schemes whose data fix a few combinations of their constants, and leave the rest free along curved ridges."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import halfmax as hm
from halfmax.analysis import determination
from halfmax.inference.modes import find_modes
from halfmax.inference.ridges import charted
from halfmax.inference.sample import silent
from halfmax.models.priors import Prior

FULL = "E + S <-> ES : kon, koff\nES -> E + P : kcat\nkm = (koff + kcat)/kon"
ORAL = "gut -> body : ka\nbody -> : ke\ngut(0) = dose\nobserve conc = body*ke/cl"
HIV = """
2 M <-> E : 0.1, 0.001
E + S <-> ES : 100, ks
ES -> E + P : kcat
E + P <-> EP : 100, kp
E + I <-> EI : 100, ki
EI -> EJ : kde
E(0) = E0
S(0) = S0
observe signal = 0.024*P + offset
per curve: S0, E0, offset
"""


def assert_agree(fit, other, names, within):
    for name in names:
        one, two = fit.parameters[name], other.parameters[name]
        assert one.determined
        assert one.median == pytest.approx(two.median, rel=within)


def assert_only_the_ratio_is_fixed(fit):
    kon, koff, kcat, km = (fit.parameters[name] for name in ("kon", "koff", "kcat", "km"))
    assert (kon.determined, kon.bound, koff.determined) == (False, "lower", False)
    assert kcat.determined
    assert km.determined


@pytest.fixture(scope="module")
def dilute():
    table = hm.simulate(
        FULL,
        {"kon": 200, "koff": 1000, "kcat": 1000},
        {"substrate (uM)": [2.5, 5, 10, 20, 40, 80], "enzyme (uM)": [0.002], "time (min)": np.linspace(0, 30, 31)},
        unit="uM",
        noise=0.002,
    )
    return table, hm.fit(table, FULL, errors="constant", draws=500).best


def test_the_full_scheme_gives_the_rate_laws_constants(dilute):
    table, fit = dilute
    assert (fit.diagnostics.passed, fit.diagnostics.method) == (True, "importance")
    assert_agree(fit, hm.fit(table, "michaelis-menten", errors="constant").best, ("kcat", "km"), 0.03)
    assert_only_the_ratio_is_fixed(fit)


def test_the_mass_along_the_ridge_is_that_of_the_priors(dilute):
    """The readings say nothing of koff, given kcat and km. So its posterior is a sum over one coordinate."""
    fit, koff = dilute[1], np.geomspace(1e-12, 1e14, 4000)
    kcat, km = (fit.parameters[name].median for name in ("kcat", "km"))
    values = np.tile(np.median(fit.values, axis=0), (len(koff), 1))
    places = [fit.problem.layout.blocks[name].positions[0] for name in ("kon", "koff")]
    values[:, places] = np.array([(koff + kcat) / km, koff]).T
    mass = np.cumsum(np.exp(fit.problem.log_priors(values)[:, places].sum(axis=1)) * values[:, places].prod(axis=1))
    levels = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
    shares = [np.mean(fit.draws["koff"] < end) for end in np.interp(levels, mass / mass[-1], koff)]
    assert np.all(np.abs(shares - levels) < 4 * np.sqrt(levels * (1 - levels) / 2000))


def test_a_chart_has_an_exact_inverse_and_jacobian(dilute):
    fit, rng = dilute[1], np.random.default_rng(0)
    bounded = {"kcat": Prior.of("Uniform", lower=500, upper=2000), "offset": Prior.of("Uniform", lower=-1, upper=1)}
    problem = fit.problem.with_model(fit.model.with_priors(bounded))
    chart, straight = charted(problem, find_modes(problem, rng)[0], rng), rng.standard_normal((5, problem.size))
    points, log_stretch = chart.to_points(straight)
    back, same_stretch = chart.straightened(points)
    assert back == pytest.approx(straight, abs=1e-6)
    assert same_stretch == pytest.approx(log_stretch)
    slopes = [
        (chart.to_points(row + 1e-6 * np.eye(problem.size))[0] - at) / 1e-6
        for row, at in zip(straight, points, strict=True)
    ]
    assert np.linalg.slogdet(slopes)[1] == pytest.approx(log_stretch, abs=1e-3)


def test_constants_are_judged_even_if_the_wider_refit_fails(dilute, monkeypatch):
    monkeypatch.setattr(determination, "refit_wider", lambda *_: None)
    fit = dilute[1]
    unjudged = {name: replace(each, determined=True, bound=None) for name, each in fit.parameters.items()}
    assert_only_the_ratio_is_fixed(determination.with_determination(replace(fit, parameters=unjudged), silent))


def test_the_full_scheme_gives_total_qssas_constants_at_high_enzyme():
    design = {"substrate (uM)": [2.5, 5, 10, 20, 40, 80], "enzyme (uM)": [10], "time (min)": np.linspace(0, 30, 31)}
    table = hm.simulate(FULL, {"kon": 100, "koff": 999.7, "kcat": 0.3}, design, unit="uM", noise=0.002)
    fit, law = (hm.fit(table, model, errors="constant", draws=500).best for model in (FULL, "total-qssa"))
    assert fit.diagnostics.passed
    assert_agree(fit, law, ("kcat", "km"), 0.03)
    assert fit.parameters["km"].median == pytest.approx(10, rel=0.05)


def test_a_mirror_image_that_the_prior_rules_out_leaves_constants_determined(shared):
    subject = pd.read_csv(shared / "data/theoph/Theoph.csv").query("Subject == 1")
    fit = hm.fit(subject, ORAL, priors={"ka": "0.5..5"}).best
    assert fit.wider.diagnostics.modes == 2
    assert all(fit.parameters[name].determined for name in ("ka", "ke", "cl"))


@pytest.mark.long
def test_hiv_protease_fits_better_than_both_published_solutions(shared):
    priors = dict.fromkeys(("ks", "kcat", "kp", "ki", "kde"), "LogUniform(1e-6, 1e6)")
    priors |= {"S0": "Uniform(10, 40)", "E0": "Uniform(0.002, 0.006)", "offset": "Uniform(-0.1, 0.1)"}
    columns, folder = ["inhibitor (uM)", "time (s)", "signal"], shared / "data/hiv-protease"
    table = pd.concat(
        pd.DataFrame(np.loadtxt(folder / f"expdata{number}.dat"), columns=columns).assign(curve=number)
        for number in range(1, 6)
    )
    fits = hm.fit(table, HIV, priors=priors, draws=250)
    fit = fits.best
    kcat, kp = fit.parameters["kcat"], fit.parameters["kp"]
    assert (fit.diagnostics.passed, fit.diagnostics.method) == (True, "importance")
    assert fits.to_dict()["models"][0]["r_squared"]["sum_of_squares"] < 0.01948
    assert kcat.determined
    assert 6 < kcat.lower < 6.583 < kcat.upper < 8
    assert (kp.determined, kp.bound) == (False, "lower")
    assert [fit.parameters[name].determined for name in ("ki", "kde")] == [False, False]
    assert "prior-conflict" not in [finding.code for finding in fits.findings]
    # Solution B lies on a low plateau, to which wider priors give more room.
    assert fit.wider.draws["ki"].max() > 20
