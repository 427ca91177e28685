"""Schemes from the table to the answer: published data, comparison, the next wells, times and stored results."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from support import MM, holds, plate

import halfmax as hm

SIR = "dS/dt = -beta*S*I/763; dI/dt = beta*S*I/763 - gamma*I; S(0) = 762; I(0) = 1; observe in_bed = I"
ORAL = "gut -> body : ka; body -> : ke; gut(0) = dose; observe conc = body*ke/cl"
CHAIN = "A -> B : k1; B -> : k2; A(0) = dose; observe a = A; observe b = B"
COVALENT = """
E + I -> EI : rate = kinact*E*I/(I + KI*(1 + S/km))
S -> P : rate = kcat*E*S/(S + km*(1 + I/KI))
E(0) = 0.2 nM; kcat = 11 /min; km = 2.9 uM
wait pre_incubation_time; dilute 1/0.8; add S = 1.43 uM; wait incubation_time
observe response = 100*P/control(P)
"""


def medians(fit, *names):
    return [fit.parameters[name].median for name in names]


def bateman(dose, k1, k2, time):
    return dose * k1 / (k2 - k1) * (np.exp(-k1 * time) - np.exp(-k2 * time))


def chain(seed=0):
    time, dose = np.tile(np.linspace(0.25, 6, 12), 2), np.repeat([5.0, 10], 12)
    noise = np.random.default_rng(seed).normal(size=(2, 24))
    readings = {"a (mM)": dose * np.exp(-1.2 * time) + 0.1 * noise[0], "b (uM)": 1e3 * bateman(dose, 1.2, 0.4, time)}
    readings["b (uM)"] += 50 * noise[1]
    return pd.DataFrame({"dose (mM)": dose, "time (h)": time, **readings})


def test_influenza(shared):
    [path] = (shared / "data/influenza-1978").glob("*.csv")
    fits = hm.fit(path, SIR, time_zero="1978-01-21")
    assert medians(fits.best, "beta", "gamma") == pytest.approx([1.669, 0.4435], abs=0.004)
    assert fits.r_squared["ode"].sum_of_squares == pytest.approx(4121.94, rel=0.01)
    counted = hm.fit(path, SIR, time_zero="1978-01-21", errors="negative-binomial").best
    assert (counted.diagnostics.passed, holds(counted.parameters["beta"], 1.669)) == (True, True)


def test_theophylline_in_one_subject_and_in_all(shared):
    path, priors = shared / "data/theoph/Theoph.csv", {"ka": "0.5..5", "ke": "0.02..0.3"}
    one = hm.fit(path, ORAL, where="subject=1", priors=priors).best
    assert medians(one, "ke", "ka", "cl") == pytest.approx([0.05395, 1.777, 0.01992], rel=0.06)
    pooled = hm.fit(path, ORAL, priors=priors)
    assert medians(pooled.best, "ke", "ka", "cl") == pytest.approx([0.08012, 1.491, 0.03884], rel=0.02)
    assert pooled.r_squared["scheme"].sum_of_squares == pytest.approx(274.449, rel=0.005)
    each = hm.fit(path, f"{ORAL}; spread over curves: ka, cl", priors=priors, draws=500).best
    # Pinheiro and Bates's mixed model, in Mixed-Effects Models in S and S-PLUS.
    assert medians(each, "ke", "ka", "cl", "sigma") == pytest.approx([0.0859, 1.593, 0.0397, 0.709], rel=0.03)
    assert holds(each.parameters["ka_spread"], 0.644)
    assert (holds(each.parameters["cl_spread"], 0.167), each.diagnostics.passed) == (True, True)


def test_covalent_end_points_fix_only_the_ratio(shared):
    fits = hm.fit(shared / "data/covalent-ic50/Sample data sheet.csv", COVALENT, errors="constant", draws=500)
    found = fits.best.parameters
    assert found["kinact_over_ki"].median == pytest.approx(0.572, abs=0.01)
    assert [found[name].determined for name in ("kinact_over_ki", "kinact", "KI")] == [True, False, False]
    assert fits.r_squared["scheme"].sum_of_squares == pytest.approx(2438, rel=0.01)


def test_two_signals_from_the_command_to_a_stored_result(halfmax, write, tmp_path):
    chain().to_csv(tmp_path / "chain.csv", index=False)
    write(CHAIN.replace("; ", "\r\n"), "chain.txt")
    rival = CHAIN.replace("k2", "k1")
    status, out, _ = halfmax("fit", "chain.csv", "-m", "chain.txt", "-m", rival, "--out", "result", "--json")
    content = json.loads(out)
    assert (status, content["verdict"]["best"], content["verdict"]["excluded"]) == (0, "chain", ["scheme"])
    (tmp_path / "chain.txt").unlink()
    fits = hm.load("result")
    assert fits.to_dict() == content
    truth = {"k1": 1.2, "k2": 0.4, "sigma[a]": 0.1, "sigma[b]": 50}
    found = fits.best.parameters
    assert all(abs(found[name].mean - value) < 3 * found[name].sd for name, value in truth.items())
    assert [found[name].unit for name in truth] == ["1/h", "1/h", "mM", "uM"]
    assert hm.check(fits).posterior["chain"].covered > 0.85
    assert fits.best.refit(chain(1)).parameters["k2"].median == pytest.approx(0.4, rel=0.05)
    for falling, span in ((False, (0, 1.3)), (True, (1.4, 9))):
        [time] = hm.time_to(fits, "3mM", observed="b", falling=falling, at={"dose": 8}).times
        assert holds(time, brentq(lambda t: bateman(8, 1.2, 0.4, t) - 3, *span))
    proposal = hm.design(fits, goal="k2", wells=2)
    assert (proposal.wells, len(proposal.table())) == ([{"dose": 10.0}] * 2, 2 * 2 * 12)
    # Noise is constant, so a curve's information goes with the square of its dose: 200 more beside 125.
    assert proposal.gain == pytest.approx(np.log(325 / 125) / 2, rel=0.2)


def test_a_campaign_of_counts_chooses_times(tmp_path):
    text, rng = "dA/dt = -k*A; A(0) = 400; observe cells = A", np.random.default_rng(0)

    def measure(wells):
        return rng.poisson(400 * np.exp(-0.5 * wells["time"].to_numpy()))

    first = pd.DataFrame({"time": [0.1, 0.2, 0.4]})
    options = {"errors": "poisson", "goal": "k", "precision": "5%", "wells": 2, "candidates": "time=0..12"}
    campaign = hm.Campaign.start(tmp_path / "c", first.assign(cells=measure(first)), text, **options)
    # A Poisson count says most about a decay at two lifetimes.
    assert all(2 < well["time"] < 7 for well in campaign.status().wells)
    campaign.run(measure, rounds=1)
    assert holds(campaign.fits().best.parameters["k"], 0.5)


def test_a_scheme_on_a_plate_gives_the_rate_law_constants():
    fits = hm.fit(plate(), [MM, "S -> P : rate = vmax*S/(km + S)"], draws=500)
    assert [effect.name for effect in fits["scheme"].model.effects][:2] == ["well_vmax", "well_substrate"]
    for name in ("vmax", "km"):
        law, scheme = (fit.parameters[name] for fit in fits.values())
        assert (scheme.median, scheme.sd) == (
            pytest.approx(law.median, abs=0.5 * law.sd),
            pytest.approx(law.sd, rel=0.3),
        )


def test_a_point_that_cannot_be_solved_is_counted():
    time = np.linspace(0.1, 0.9, 9)
    data = pd.DataFrame({"time": time, "y": 1 / (1 - time) + 0.05 * np.random.default_rng(0).normal(size=9)})
    fit = hm.fit(data, "dy/dt = k*y^2; y(0) = 1; observe y").best
    assert (holds(fit.parameters["k"], 1), fit.diagnostics.passed, fit.diagnostics.solver_failures > 0) == (True,) * 3
