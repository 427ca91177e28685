import json

import numpy as np
import pytest
from support import MM, RATES, STUDIES, plate, rates

import halfmax as hm


def integrated_law(target, substrate, vmax, km):
    return (target + km * np.log(substrate / (substrate - target))) / vmax


@pytest.fixture(scope="module")
def caspase():
    return hm.fit(STUDIES / "caspase-5.toml", sampler="auto")


def test_new_wells_give_the_reference_studys_times(caspase):
    times = hm.time_to(caspase, "10uM", substrate=["12.5uM", "0.025 mM", 50]).times
    assert [60 * time.median for time in times] == pytest.approx([23.8, 11.0, 7.6], abs=0.06)
    assert [(time.unit, time.window) for time in times] == [("h", "usable"), ("h", "usable"), ("h", "stabilising")]


def test_measured_curves_give_the_reference_studys_times(caspase):
    times = hm.time_to(caspase, 10, curve=["12.5 uM", "25 uM", "50 uM"]).times
    assert [60 * (time.median - 0.183056) for time in times[:2]] == pytest.approx([13.9, 0.8], abs=0.06)
    assert [time.window for time in times] == ["usable", "usable", "stabilising"]


def test_a_target_at_or_beyond_the_plateau_is_labelled(caspase):
    answer = hm.time_to(caspase, 10, substrate=[6, 10.1])
    beyond, near = answer.times
    assert (beyond.median, beyond.never, beyond.window) == (None, 1, "plateau")
    assert (near.never, near.window) == (0, "plateau")
    assert answer.recommended_substrate == 12
    assert "never" in repr(answer)


def test_a_fit_to_rates_gives_the_integrated_law():
    fit = hm.fit(rates(), MM)[MM]
    [time] = hm.time_to(fit, "8000 nM", substrate=20).times
    exact = np.quantile(integrated_law(8, 20, fit.draws["vmax"], fit.draws["km"]), [0.025, 0.5, 0.975])
    assert [time.lower, time.median, time.upper] == pytest.approx(exact, rel=0.004)
    assert time.unit == "min"
    assert hm.time_to(fit, 20, substrate=20).times[0].median is None


def test_intervals_cover_freshly_pipetted_wells():
    rng, covered = np.random.default_rng(0), []
    for seed in range(4):
        [time] = hm.time_to(hm.fit(plate(seed), MM), 10, substrate=20).times
        true = integrated_law(10, 20 * np.exp(rng.normal(0, 0.03, 500)), 100 * np.exp(rng.normal(0, 0.03, 500)), 10)
        covered.append(np.mean((time.lower < true) & (true < time.upper)))
        assert time.upper - time.lower < 3 * 3.92 * true.std()
    assert np.mean(covered) >= 0.9


def test_the_command_takes_fits_options_and_result_folders(halfmax, write):
    direct = halfmax("time-to", write(RATES), "5uM", "--substrate", "20uM", "-m", "hill", "--seed", 2, "--json")
    halfmax("fit", "data.csv", "-m", "hill", "--seed", 2, "--out", "out")
    assert halfmax("time-to", "out", "5uM", "--substrate", "20uM", "--json") == direct
    assert {"substrate", "median", "lower", "upper", "unit", "window"} <= set(json.loads(direct[1])["times"][0])


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (RATES, ["10min"], "the product is in uM"),
        (RATES, ["0"], "above zero"),
        (RATES, ["5", "--curve", "A1"], "no curve 'A1'"),
        (RATES, ["5", "--by", "substrate"], "--where"),
        (RATES.replace("uM/min", "nmol/min"), ["5"], "concentration per time"),
    ],
    ids=range(5),
)
def test_bad_questions_exit_2(halfmax, write, content, arguments, message):
    status, _, err = halfmax("time-to", write(content), *arguments)
    assert status == 2
    assert message in err
