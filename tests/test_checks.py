"""Prior predictive, posterior predictive and held-out checks."""

import json

import numpy as np
import pytest
from support import MM, STUDIES, curves, hill, plate, rates

import halfmax as hm

PLAN = "substrate (uM),rate (uM/min)\n1,\n3,\n10,\n30,\n100,\n"


def test_the_prior_check_agrees_with_plain_simulation():
    [found] = hm.check(STUDIES / "cooperativity.toml", MM, sampler="auto").prior.values()
    table, rng = hm.read(STUDIES / "cooperativity.csv"), np.random.default_rng(0)
    vmax, km, sigma = rng.lognormal(np.log([100, 10, 1]), 1.5, (100_000, 3)).T[..., None]
    simulated = hill(table.numbers("substrate"), vmax, km) + rng.normal(0, 20, sigma.shape) * rng.normal(
        size=(100_000, 15)
    )
    assert [found.lower, found.upper] == pytest.approx(np.quantile(simulated, [0.025, 0.975]), rel=0.12)
    assert (found.negative, found.covered) == (pytest.approx(np.mean(simulated < 0), abs=0.01), 1)


def test_a_prior_far_from_the_data_covers_little_of_it():
    checks = hm.check(rates(), MM, priors={"vmax": "1..2", "sigma": "0..1"}, errors="constant")
    assert checks.prior[MM].covered == 0


def test_priors_are_checked_before_any_data(halfmax, write):
    plan = write(PLAN)
    status, _, err = halfmax("check", plan)
    assert (status, "--signal" in err) == (2, True)
    _, out, _ = halfmax("check", plan, "-m", MM, "--prior", "vmax=90..110", "--prior", "km=9..11", "--json")
    [model] = json.loads(out)["models"]
    assert (model["prior"]["upper"], model["posterior"]) == (pytest.approx(100, rel=0.15), None)
    small, large = (hm.check(plan, "hill", signal=signal).prior["hill"].upper for signal in (1, "1 mM/min"))
    assert large == pytest.approx(1000 * small)


def test_planned_curves_are_checked_too():
    plan = curves().assign(**{"product (uM)": np.nan})
    assert 20 < hm.check(plan, MM, signal=40, offset="none").prior[MM].upper < 60


@pytest.mark.parametrize(
    ("table", "errors"), [(rates(repeats=25), "constant"), (plate(), None), (curves(), "constant")]
)
def test_a_right_model_covers_most_readings_fitted_or_held_out(table, errors):
    checks = hm.check(table, MM, errors=errors)
    assert 0.9 < checks.posterior[MM].covered < 0.995
    assert 0.01 < checks.posterior[MM].p_value < 0.99
    assert checks.held_out[MM].covered > 0.88


def test_a_held_out_rate_is_predicted_as_by_a_fit_to_the_others():
    table = rates(repeats=1)
    units = hm.check(table, MM, errors="constant").held_out[MM].units
    for row in (0, 3):
        others = hm.fit(table.drop(index=row), MM, errors="constant")[MM]
        predicted = others.predict({"substrate": table.iloc[row, 0]}).mean()
        assert units[row].error == pytest.approx(abs(predicted - table.iloc[row, 1]), abs=0.3)


def test_a_wrongly_filled_well_is_not_predicted_by_the_others():
    table = plate()
    table.loc[table["curve"] == "w3", "product (uM)"] *= 0.6
    covered = {unit.name: unit.covered for unit in hm.check(table, MM).held_out[MM].units}
    assert covered.pop("w3") < 0.3 < 0.8 < np.mean(list(covered.values()))
