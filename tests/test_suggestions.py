"""The models that the columns choose, revisions after a misfit, and controls."""

import numpy as np
import pandas as pd
import pytest
from support import MM, problem_for

import halfmax as hm
from halfmax.models.suggesting import usual_models

DYING = f"{MM}+inactivation"


@pytest.mark.parametrize(
    ("columns", "first", "count"),
    [
        (["substrate"], MM, 2),
        (["substrate", "inhibitor"], MM, 5),
        (["inhibitor"], "dose-response", 1),
        (["dose"], "dose-response", 1),
        (["substrate", "substrate b"], "ordered", 2),
        (["pH"], "ph-bell", 3),
    ],
)
def test_the_columns_choose_the_models(columns, first, count):
    models = usual_models(hm.read(pd.DataFrame({name: [1, 2, 3] for name in [*columns, "rate"]})))
    assert (models[0], len(models)) == (first, count)


def revision(fits):
    return next((each.message for each in fits.findings if each.code == "revision"), "")


def test_a_misfit_of_rates_names_the_law_that_helps():
    design = {"substrate": 400 / 2.0 ** np.arange(9)}
    assert "-m substrate-inhibition" in revision(
        hm.fit(hm.simulate("substrate-inhibition", {"vmax": 100, "km": 10, "ki": 80}, design, repeats=2), MM)
    )
    assert not revision(hm.fit(hm.simulate(MM, {"vmax": 100, "km": 10}, design, repeats=2)))


def test_a_misfit_of_curves_names_the_artefact():
    design = {"substrate": [2.5, 5, 10, 20, 40], "time": np.linspace(0, 0.6, 20)}
    table = hm.simulate(DYING, {"vmax": 100, "km": 10, "k_decay": 2}, design, noise=0.003, pipetting=0.03)
    assert f"-m {DYING}" in revision(hm.fit(table, MM, draws=500))


def test_next_finds_the_control_that_one_substrate_level_lacks():
    design = {"substrate (uM)": [30], "time (min)": np.linspace(0, 1, 20)}
    table = hm.simulate(
        "product-inhibition",
        {"vmax": 100, "km": 10, "kp": 30},
        {**design, "added product (uM)": [0]},
        repeats=3,
        noise=0.003,
    )
    options = {"errors": "constant", "p0": "zero", "offset": "none", "draws": 500}
    fits = hm.fit(table.drop(columns="added product (uM)"), [MM, "product-inhibition"], **options)
    assert "needs-control" in [finding.code for finding in fits.findings]
    proposal = hm.design(fits, wells=2)
    assert (proposal.table()["added product (uM)"].max() > 0, proposal.gain > 0.1) == (True, True)


def test_time_to_takes_the_other_conditions():
    design = {"substrate (uM)": [4, 15, 60], "inhibitor (nM)": [0, 30, 120]}
    fit = hm.fit(
        hm.simulate("competitive", {"vmax": 100, "km": 10, "ki": 30}, design, noise=0.001),
        "competitive",
        errors="constant",
    )
    for at, km in ((None, 10), ({"inhibitor": "0.06uM"}, 30)):
        [time] = hm.time_to(fit, 10, substrate=20, at=at).times
        assert time.median == pytest.approx((10 + km * np.log(2)) / 100, rel=0.01)


def test_time_to_from_rates_counts_the_product_that_builds_up():
    design = {"substrate (uM)": [4, 15, 60], "added product (mM)": [0, 0.005, 0.02]}
    table = hm.simulate("product-inhibition", {"vmax": 100, "km": 10, "kp": "2uM"}, design, noise=0.001)
    [time] = hm.time_to(hm.fit(table, "product-inhibition", errors="constant"), 10, substrate=20).times
    assert time.median == pytest.approx((10 * (1 - 5) + 10 * (1 + 10) * np.log(2)) / 100, rel=0.02)


def test_a_covalent_inhibitor_acts_during_the_dead_time():
    design = {"substrate (uM)": [50], "inhibitor (uM)": [0, 0.3, 1, 3, 10], "time (min)": np.linspace(0, 20, 30)}
    truth = {"vmax": 1, "ki": 1, "kinact": 0.6}
    table = hm.simulate("covalent", {**truth, "km": 50}, design, noise=0, dead_time=0.5)
    problem = problem_for(table, "covalent", priors={"km": 50}).explicit
    values = {**dict.fromkeys(problem.layout.blocks, 0), **truth, "dead_time": 0.5}
    predicted = problem.predict(
        problem.layout.join(values | dict.fromkeys(("well_enzyme", "well_substrate", "well_gain"), 1))
    )
    rises = (np.ptp(np.reshape(each, (5, -1)), axis=1) for each in (predicted, table["product (uM)"]))
    assert next(rises) == pytest.approx(next(rises), rel=0.003)
