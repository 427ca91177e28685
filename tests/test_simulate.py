import io

import numpy as np
import pandas as pd
import pytest
from support import MM, hill, product_made

import halfmax as hm

TRUTH = {"vmax": 100, "km": 10}
TIME = np.linspace(0, 0.5, 11)


def test_without_imperfections_it_is_the_law():
    rates = hm.simulate("hill", {"vmax": 100, "k_half": "0.01mM", "h": 2}, {"substrate (uM)": [0, 5, 20]}, noise=0)
    assert rates["rate (uM/min)"].tolist() == pytest.approx(hill(np.array([0, 5, 20]), h=2))
    curves = hm.simulate(MM, TRUTH, {"time (s)": TIME, "substrate (uM)": [5, 20]}, repeats=2, noise=0)
    assert curves["curve"].nunique() == 4
    assert curves["product (uM)"].tail(11).tolist() == pytest.approx(product_made(hill, 20, TIME), abs=1e-6)


def test_dead_time_starts_the_reaction_early():
    curve = hm.simulate(MM, TRUTH, {"substrate": [20], "time": TIME}, noise=0, dead_time=0.05)
    assert curve["product"].head(10).tolist() == pytest.approx(product_made(hill, 20, TIME)[1:], rel=1e-6)


@pytest.mark.parametrize(
    ("fault", "sd"), [("noise", 0.6), ("proportional_noise", 0.6), ("pipetting", 0.6), ("gain", 0.6), ("baseline", 0.6)]
)
def test_each_imperfection_has_its_size_on_the_plateau(fault, sd):
    table = hm.simulate(MM, TRUTH, {"substrate": [20], "time": [0, 5]}, repeats=1000, **{"noise": 0, fault: 0.03})
    assert table["product"][1::2].std() == pytest.approx(sd, rel=0.08)


def test_drift_is_the_change_over_the_run():
    table = hm.simulate(MM, TRUTH, {"substrate": [20], "time": 10 * TIME}, repeats=1000, noise=0, drift=0.03)
    readings = table["product"].to_numpy().reshape(1000, -1)
    assert (readings[:, -1] - readings[:, 0]).std() == pytest.approx(0.6, rel=0.08)


def test_dilution_errors_are_shared_by_replicates_and_build_up():
    design = {"substrate": 0.5 ** np.arange(401)}
    table = hm.simulate("rate = k*substrate", {"k": 1}, design, repeats=2, noise=0, dilution=0.02)
    errors = np.log(table["rate"] / table["substrate"]).to_numpy().reshape(-1, 2)
    assert np.array_equal(errors[:, 0], errors[:, 1])
    assert (errors[0, 0], np.diff(errors[:, 0]).std()) == pytest.approx((0, 0.02), abs=0.003)


def test_the_command_prints_what_python_gives(halfmax):
    flags = ["--set", "vmax=100", "--set", "km=10", "--at", "substrate (uM)=1..16/5", "--pipetting", "3%", "--seed", 4]
    printed = pd.read_csv(io.StringIO(halfmax("simulate", "-m", MM, *flags)[1]))
    expected = hm.simulate(MM, TRUTH, {"substrate (uM)": [1, 2, 4, 8, 16]}, pipetting=0.03, seed=4)
    pd.testing.assert_frame_equal(printed, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--at", "substrate=1,2"], "value for km"),
        (["--set", "km=1", "--at", "substrate=1..2"], "can't be read"),
        (["--set", "km=1", "--at", "substrate=-1,2"], "below zero"),
        (["--set", "km=1", "--at", "substrate=1,2", "--noise", "5"], "0 to 1"),
        (["--set", "km=1", "--at", "substrate=1,2", "--drift", "1%"], "Add times"),
    ],
)
def test_bad_requests_exit_2(halfmax, flags, message):
    status, _, err = halfmax("simulate", "-m", MM, "--set", "vmax=1", *flags)
    assert status == 2
    assert message in err
