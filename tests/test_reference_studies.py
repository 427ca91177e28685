"""The two bundled studies against their known answers."""

import json

import numpy as np
import pytest
from support import EXACT, MM, STUDIES

import halfmax as hm

# Mean and sd from long converged runs, to the digits that were recorded.
CASPASE = {
    "caspase-1": {"vmax": "92 32", "km": "19.4 7.4", "vmax_over_km": "4.79 0.19", "sigma": "0.117"},
    "caspase-2": {"vmax": "30 12", "km": "7.3 3.3", "vmax_over_km": "4.19 0.26", "sigma": "0.089"},
    "caspase-3": {"vmax": "95 33", "km": "17.0 6.2", "vmax_over_km": "5.61 0.12", "sigma": "0.0234"},
    "caspase-4": {"vmax": "31.0 6.7", "km": "5.63 1.34", "vmax_over_km": "5.53 0.13", "sigma": "0.0113"},
    "caspase-5": {
        "vmax": "119.0 1.3",
        "km": "23.09 0.42",
        "sigma": "0.118",
        "p0[3.125 uM]": "1.856",
        "p0[50 uM]": "13.080",
        "offset[6.25 uM]": "0.086",
        "offset[25 uM]": "1.738",
    },
    "caspase-6": {"vmax": "146.6 5.3", "k_half": "34.7 2.4", "h": "0.919 0.011", "sigma": "0.112"},
}


def rounding(text):
    return 0.5 * 10.0 ** -len(text.partition(".")[2])


@pytest.mark.parametrize(("sampler", "method"), [("auto", "importance"), ("nuts", "nuts")])
@pytest.mark.parametrize("seed", [1, 2])
def test_cooperativity_matches_quadrature(sampler, method, seed):
    fits = hm.fit(STUDIES / "cooperativity.toml", sampler=sampler, seed=seed)
    for name, exact in EXACT["models"].items():
        fit = fits[name]
        assert fit.diagnostics.passed
        assert fit.diagnostics.method == method
        assert method == "nuts" or fit.diagnostics.ess_bulk >= 4000
        for parameter, moments in exact["parameters"].items():
            mean, sd = moments["mean"], moments["sd"]
            draws, estimate = fit.draws[parameter], fit.parameters[parameter]
            assert [estimate.mean, draws.mean()] == pytest.approx([mean, mean], abs=0.1 * sd)
            assert [estimate.sd, draws.std()] == pytest.approx([sd, sd], rel=0.1)


@pytest.mark.parametrize("flags", [[], ["--sampler", "auto"]])
def test_six_caspase_models_match_the_reference_table(halfmax, flags):
    status, out, _ = halfmax("demo", "caspase-six", "--json", *flags)
    results = {entry["study"]: entry["models"][0] for entry in map(json.loads, out.splitlines())}
    assert status == 0
    assert list(results) == list(CASPASE)
    for study, reference in CASPASE.items():
        diagnostics = results[study]["diagnostics"]
        assert diagnostics["passed"]
        assert flags or diagnostics["method"] == "nuts"
        for name, text in reference.items():
            estimate, (mean, *sd) = results[study]["parameters"][name], text.split()
            # Four Monte Carlo errors, with the reference's taken as that of 4,000 draws.
            error = 4 * estimate["sd"] * np.sqrt(1 / diagnostics["ess_bulk"] + 1 / 4000)
            assert estimate["mean"] == pytest.approx(float(mean), abs=error + rounding(mean)), (study, name)
            for value in sd:
                assert estimate["sd"] == pytest.approx(float(value), abs=error + rounding(value)), (study, name)
    assert results["caspase-5"]["r_squared"]["overall"] == pytest.approx(0.999948, abs=1e-6)


def test_log_density_integrates_to_the_exact_evidence():
    problem = hm.fit(STUDIES / "cooperativity.toml", MM, sampler="auto")[MM].problem
    centre = problem.to_points(problem.layout.join({"vmax": 140, "km": 11.7, "sigma": 7}))
    axes = [np.linspace(value - reach, value + reach, 61) for value, reach in zip(centre, (0.3, 1.4, 1.5), strict=True)]
    density = np.exp(problem.log_density(np.stack(np.meshgrid(*axes), axis=-1)))
    assert np.log(density.sum() * np.prod([axis[1] - axis[0] for axis in axes])) == pytest.approx(
        EXACT["models"][MM]["log_evidence"], abs=1e-3
    )


def test_bundled_caspase_table_is_the_published_one(shared):
    published = np.loadtxt(shared / "data/caspase/caspase.csv", skiprows=1)
    bundled = hm.read(STUDIES / "caspase.csv")
    assert np.array_equal(bundled.numbers("time"), published[:, 0::2].T.ravel())
    assert np.array_equal(bundled.readings, published[:, 1::2].T.ravel())
