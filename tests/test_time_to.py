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
    fit = hm.fit(rates(), MM, errors="constant")[MM]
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


def test_from_rates_a_new_well_scatters_as_the_measured_ones_did():
    design = {"substrate (uM)": 80 / 2.0 ** np.arange(8)}
    table = hm.simulate(MM, {"vmax": 100, "km": 10}, design, repeats=12, noise=0.001, pipetting=0.05)
    [time] = hm.time_to(hm.fit(table, MM), 8, substrate=40).times
    # The enzyme's 5% alone puts the ends 10% from the median.
    assert 0.18 < np.log(time.upper / time.lower) < 0.3


@pytest.mark.parametrize(("study", "before", "after"), [("caspase-5", 0.283, 0.996), ("caspase-6", 0.31, 0.992)])
def test_the_reference_studys_time_analysis(study, before, after):
    [model] = hm.time_check(STUDIES / f"{study}.toml", sampler="auto", draws=4000).to_dict()["models"]
    assert model["r_squared"] == pytest.approx(before, abs=0.01)
    assert model["r_squared_kept"] == pytest.approx(after, abs=5e-4)
    assert [curve["kept"] for curve in model["curves"]] == [37, 36, 40, 49, 60]
    assert study != "caspase-5" or model["finite"] == 432


def test_the_cut_is_adjustable_and_the_same_in_any_units(caspase):
    def kept(**rule):
        return hm.time_check(caspase, **rule).to_dict()["matched"]

    assert kept(threshold="50%/h") < kept() < kept(run=6)
    assert kept(threshold="0.5%/min") == kept(threshold=0.3)
    with pytest.raises(hm.InputError, match="10%/h"):
        kept(threshold="flat")


def test_time_check_writes_its_figure_and_spares_other_files(halfmax, write):
    arguments = "time-check", STUDIES / "caspase-5.toml", "--sampler", "auto", "--plot"
    for _ in range(2):
        status, out, _ = halfmax(*arguments, "times.png")
        assert (status, "37 of 105" in out) == (0, True)
    mine = write("my figure", "mine.svg")
    assert (halfmax(*arguments, mine)[0], mine.read_text()) == (2, "my figure")
