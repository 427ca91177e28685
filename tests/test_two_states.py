"""The core on a model that no rate law gives: A -> B -> nothing, with two signals and every kind of parameter."""

import numpy as np
import pandas as pd
import pytest
from support import central_differences

import halfmax as hm
from halfmax.engine.problem import Problem
from halfmax.inference.fit import fit_problem
from halfmax.inference.sampling import Settings
from halfmax.models.formulas import parse_expression as formula
from halfmax.models.model import ErrorModel, Model, Parameter, State
from halfmax.models.priors import parse_prior

TIME = np.linspace(0.1, 6, 15)
TRUTH = {"k1": 1.2, "k2": [0.3, 0.6], "share": [0.9, 1.0, 1.1, 1.05], "gain": 2.0, "sigma": [0.05, 0.1]}


def parameter(name, spec, **details):
    return Parameter(name, parse_prior(name, spec, None), **details)


MODEL = Model(
    "chain",
    states=(State("a", formula("share*dose"), formula("-k1*a")), State("b", formula("0"), formula("k1*a - k2*b"))),
    signals={"parent": formula("a"), "metabolite": formula("gain*b")},
    parameters=(
        parameter("share", "0.5..2", per="curve", role="well"),
        parameter("k1", "0.1..10"),
        parameter("k2", "0.1..10", per="variant"),
        parameter("gain", "0.1..10"),
        parameter("sigma", "0.01..1", per="signal", role="noise"),
    ),
    errors=ErrorModel("constant", ("sigma",), 10.0),
)


def bateman(dose, k1, k2, time):
    return dose * np.exp(-k1 * time), 2 * dose * k1 / (k2 - k1) * (np.exp(-k1 * time) - np.exp(-k2 * time))


def table(noise):
    rng, parts = np.random.default_rng(4), []
    for well, (variant, dose) in enumerate([(0, 5), (0, 10), (1, 5), (1, 10)]):
        exact = bateman(TRUTH["share"][well] * dose, TRUTH["k1"], TRUTH["k2"][variant], TIME)
        for signal, mean, sigma in zip(MODEL.signals, exact, TRUTH["sigma"], strict=True):
            labels = {"curve": f"w{well}", "variant": f"v{variant}", "signal": signal, "dose": dose, "time": TIME}
            parts.append(pd.DataFrame({**labels, "reading": mean + noise * sigma * rng.normal(size=len(TIME))}))
    return hm.read(pd.concat(parts), observed=list(MODEL.signals))


def test_predictions_match_the_closed_form():
    problem = Problem(MODEL, table(noise=0))
    assert problem.predict(problem.layout.join(TRUTH)) == pytest.approx(problem.dataset.readings, abs=1e-7)


def test_sensitivities_and_gradient_match_differences():
    problem = Problem(MODEL, table(noise=1))
    values = problem.layout.join(TRUTH)
    by_position = central_differences(problem.predict, values)
    for name, slopes in problem.sensitivities(values).items():
        assert slopes == pytest.approx(by_position[problem.layout.blocks[name].positions].sum(axis=0), abs=1e-5)
    point = problem.to_points(values)
    expected = central_differences(problem.log_density, point)
    assert problem.log_density_and_gradient(point)[1] == pytest.approx(expected, rel=1e-3, abs=0.02)


@pytest.mark.parametrize("sampler", ["auto", "nuts"])
def test_fit_recovers_global_group_and_well_parameters(sampler):
    fit = fit_problem(Problem(MODEL, table(noise=1)), Settings(sampler))
    assert fit.diagnostics.passed
    for name, truth in TRUTH.items():
        draws = fit.draws[name]
        assert np.all(np.abs(draws.mean(axis=(0, 1)) - truth) < 3.5 * draws.std(axis=(0, 1))), name
    assert fit.score().shape == (4000, 4)
    later = fit.predict({"curve": "w3", "signal": "metabolite", "time": [7.0, 8.0]}).mean(axis=0)
    assert later == pytest.approx(bateman(10.5, 1.2, 0.6, np.array([7.0, 8.0]))[1], rel=0.08)
