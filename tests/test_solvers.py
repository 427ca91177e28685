"""Stiff systems, states of any size, protocols and failures."""

import time

import numpy as np
import pandas as pd
import pytest
from schemes import HIV, HIV_A, HIV_B, HIV_TIMES, ROBERTSON, by_scipy, formula, model_of, problem_of, values_of
from scipy import stats
from support import MM, curves, problem_for

import halfmax as hm
from halfmax.engine.problem import Problem
from halfmax.errors import InputError
from halfmax.models.expressions import Name
from halfmax.models.model import Jump

TOTALS = ["m/2 + enz + es + ep + ei + ej", "s + es + p + ep"]
DECAY = {"x": ("x0", "-k*x")}


def predicted(model, constants, times, **options):
    problem = problem_of(model, times, **options)
    return problem.predict(values_of(problem, constants))


def assert_slopes_match_differences(problem, constants, within=1e-5):
    """By the log of each constant, against the largest prediction."""
    values = values_of(problem, constants)
    slopes, size = problem.sensitivities(values), np.abs(problem.predict(values)).max()
    for name, value in constants.items():
        up, down = (problem.predict(values_of(problem, {**constants, name: value * f})) for f in (1.0002, 0.9998))
        assert slopes[name] * value == pytest.approx((up - down) / 4e-4, abs=within * size), name


def jump(when, **values):
    return Jump(formula(str(when)), {name: formula(text) for name, text in values.items()})


def test_robertson_matches_scipy_in_every_state():
    constants, times = {"k1": 0.04, "k2": 3e7, "k3": 1e4}, np.geomspace(4e-4, 4e10, 29)
    model = model_of(ROBERTSON, "abc", constants)
    solved = predicted(model, constants, times)
    assert solved == pytest.approx(by_scipy(model, constants, times, atol=1e-24), rel=1e-6, abs=0)
    assert solved.reshape(3, -1).sum(axis=0) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("constants", [HIV_A, HIV_B])
def test_hiv_protease_matches_scipy_and_differences(constants):
    model = model_of(HIV, ["p"], constants)
    problem = problem_of(model, HIV_TIMES)
    values = values_of(problem, constants)
    assert problem.predict(values) == pytest.approx(by_scipy(model, constants, HIV_TIMES, atol=1e-16), rel=1e-7)
    assert_slopes_match_differences(problem, constants)
    point = problem.to_points(values)
    assert problem.log_density_and_gradient(point)[0] == problem.log_density(point)


@pytest.mark.parametrize("tolerance", [1e-6, 1e-9])
def test_amounts_are_conserved_with_rate_constants_over_eighteen_decades(tolerance):
    problem = problem_of(model_of(HIV, TOTALS, HIV_A), HIV_TIMES[::30], tolerance=tolerance)
    wild = 10 ** np.random.default_rng(0).uniform(-9, 9, (60, 5))
    draws = np.array([values_of(problem, HIV_A | dict(zip(HIV_A, each, strict=False))) for each in wild])
    totals = problem.predict(draws).reshape(60, 2, -1) / np.array([[HIV_A["e0"]], [HIV_A["s0"]]])
    assert totals == pytest.approx(1, abs=1e-9)
    assert problem.failures == 0


@pytest.mark.parametrize(("cells", "drug"), [(1.0, 1.0), (1e9, 1e-6), (1e-12, 1e12), (1e20, 1e-20)])
def test_each_state_is_accurate_whatever_the_size_of_the_others(cells, drug):
    states = {"cells": ("n0", "0.01*cells"), "x": ("x0", "-k*x"), "made": ("0", "1e-15*k*x - 3*k*made")}
    constants, t = {"n0": cells, "x0": drug, "k": 1.0}, np.linspace(0.1, 25, 20)
    solved = predicted(model_of(states, states, constants), constants, t, tolerance=1e-6)
    exact = [cells * np.exp(0.01 * t), drug * np.exp(-t), 0.5e-15 * drug * (np.exp(-t) - np.exp(-3 * t))]
    assert solved == pytest.approx(np.concatenate(exact), rel=3e-5, abs=0)


@pytest.mark.parametrize("fast", [7.0, 1e3, 1e6])
def test_a_state_may_decay_into_the_rounding_of_another(fast):
    constants, t = {"k": 1.3, "fast": fast}, np.linspace(1, 100, 30)
    model = model_of({"p": ("0", "k*(3 - p)"), "x": ("0", "k*(3 - p) - fast*x")}, "x", constants)
    exact = 3.9 / (fast - 1.3) * (np.exp(-1.3 * t) - np.exp(-fast * t))
    assert predicted(model, constants, t) == pytest.approx(exact, abs=1e-8 / fast)


@pytest.mark.parametrize("k", [7.0, 1e6])
def test_a_state_that_has_decayed_away_may_be_under_a_fractional_power(k):
    constants, t = {"x0": 10.0, "k": k, "h": 1.5}, np.linspace(10, 100, 10)
    states = DECAY | {"effect": ("0", "k*x^h/(1 + x^h)"), "same": ("0", "k/(1 + (1/x)^h)")}
    problem = problem_of(model_of(states, ["effect + x^1.5", "same"], constants), t)
    assert problem.predict(values_of(problem, constants)) == pytest.approx(np.log1p(10**1.5) / 1.5, rel=1e-7)
    assert_slopes_match_differences(problem, constants)


def test_the_end_of_a_long_chain_rises_from_zero():
    states = {"x0": ("1", "-k*x0")} | {f"x{i}": ("0", f"k*x{i - 1} - k*x{i}") for i in range(1, 20)}
    times = np.linspace(2, 25, 12)
    solved = predicted(model_of(states, ["x19"], {"k": 2.0}), {"k": 2.0}, times)
    assert solved == pytest.approx(stats.poisson.pmf(19, 2 * times), rel=1e-6, abs=1e-14)


def test_a_state_may_wait_at_zero_and_follow_a_fast_forcing():
    constants, times = {"k": 1e7, "lag": 2.0}, np.linspace(0.5, 9.5, 10)
    problem = problem_of(model_of({"x": ("0", "k*(max(time - lag, 0)^2 - x)")}, "x", constants), times)
    assert problem.predict(values_of(problem, constants)) == pytest.approx(np.maximum(times - 2, 0) ** 2, rel=1e-6)
    assert_slopes_match_differences(problem, constants)


@pytest.mark.parametrize("fast", [3.0, 1e8])
def test_repeated_doses_add_up(fast):
    constants, times = {"ka": fast, "k": 0.3, "amount": 5.0}, np.arange(0, 150.1, 0.5)
    states = {"gut": ("0", "-ka*gut"), "x": ("0", "ka*gut - k*x")}
    doses = tuple(jump(when, gut="gut + amount") for when in range(200))
    problem = problem_of(model_of(states, "x", constants, jumps=doses), times)
    since = np.maximum(times[:, None] - np.arange(200), 0)
    exact = 5 * fast / (fast - 0.3) * (np.exp(-0.3 * since) - np.exp(-fast * since)).sum(axis=1)
    assert problem.predict(values_of(problem, constants)) == pytest.approx(exact, rel=1e-7)
    assert_slopes_match_differences(problem, constants)


def test_jumps_keep_their_order_among_themselves_and_the_readings():
    constants = {"x0": 8.0, "k": 0.5, "fold": 4.0}
    jumps = jump(0, x="x/fold"), jump(2, x="x + 1"), jump(2, x="x/fold"), jump(3, x="x/0"), jump(9, x="x/0")
    problem = problem_of(model_of(DECAY, "x", constants, jumps=jumps, start=formula("-2")), [0.0, 2.0, 3.0])
    exact = [2 * np.exp(-1), 2 * np.exp(-2), (2 * np.exp(-2) + 1) / 4 * np.exp(-0.5)]
    assert problem.predict(values_of(problem, constants)) == pytest.approx(exact, rel=1e-8)
    assert_slopes_match_differences(problem, constants)


def test_end_points_have_a_protocol_for_each_row():
    constants, wait, run = {"x0": 3.0, "k": 0.2, "fold": 5.0}, np.array([0.0, 2, 10]), np.array([1.0, 4, 0])
    states = DECAY | {"made": ("0", "x"), "age": ("now", "0")}
    steps = (jump("-run", x="x/fold", made="0"),)
    model = model_of(states, ["made + x + age"], constants, jumps=steps, start=formula("-wait - run"))
    model = model.substituted({"now": Name("_clock")})
    table = pd.DataFrame({"substrate": 1.0, "wait": wait, "run": run, "rate": [1.0, 2, 3]})
    problem = Problem(model, hm.read(table))
    diluted = 0.6 * np.exp(-0.2 * wait)
    exact = diluted * (1 - np.exp(-0.2 * run)) / 0.2 + diluted * np.exp(-0.2 * run) - wait - run
    assert problem.predict(values_of(problem, constants)) == pytest.approx(exact, rel=1e-8)
    assert_slopes_match_differences(problem, constants)
    with pytest.raises(InputError, match="not in order"):
        Problem(model, hm.read(table.assign(wait=-0.5, run=1.0)))


@pytest.mark.parametrize("change", ["k*x^2", "k*log(x - 2)", "-k*(x - 0.5)^0.5 - 1", "k*cos(1e6*time)"])
def test_failures_are_rejected_counted_and_quick(change):
    constants = {"k": 1.0, "fast": 1e6}
    model = model_of({"x": ("1", change), "z": ("0", "fast*(x - z)")}, "z", constants)
    problem = problem_of(model, np.linspace(1, 10, 10))
    values = values_of(problem, constants)
    assert problem.log_density(problem.to_points(values)) == -np.inf
    assert np.isnan(problem.predict(values)).all()
    assert problem.failures == 2
    began = time.process_time()
    problem.predict(np.tile(values, (50, 1)))
    assert time.process_time() - began < 2
    assert problem.failures == 52


def test_work_follows_the_steps():
    assert problem_for(curves(), MM, errors="constant").work == 125 + 4 * 5
    easy, hard = (problem_of(model_of(HIV, ["p"], HIV_B), HIV_TIMES * scale).work for scale in (1e-9, 1))
    assert 300 < easy < hard / 3
