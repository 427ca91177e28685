"""Layouts, blanks, calibration, controls and initial rates, on plates with a known truth."""

import json

import numpy as np
import pandas as pd
import pytest
from support import MM, hill, holds, product_made

import halfmax as hm
from halfmax.workflow.opening import open_job
from halfmax.workflow.settling import settled

TIME = np.linspace(0, 600, 41)
LEVELS = [5, 10, 20, 40, 80, 160]
GAIN, VMAX, KM = 0.004, 0.3, 25


def made(substrate, vmax=VMAX, time=TIME, dead_time=10):
    return product_made(lambda left: hill(left, vmax, KM), substrate, np.append(0, time + dead_time))[1:]


def tidy(signals, time=TIME, seed=0, noise=0.0005):
    rng = np.random.default_rng(seed)
    return pd.concat(
        pd.DataFrame({"well": well, "time (s)": time, "signal": signal + noise * rng.normal(size=len(time))})
        for well, signal in signals.items()
    )


def raw_plate(seed=0):
    """Two rows of samples, blanks in which the substrate breaks down, and standards."""
    rng, wells = np.random.default_rng(seed), {}
    for column, level in enumerate(LEVELS, 1):
        background = 0.04 + 2e-4 * level + 1e-7 * level * TIME
        for row in "AB":
            vmax, substrate = np.array([VMAX, level]) * np.exp(rng.normal(0, 0.02, 2))
            wells[f"{row}{column}"] = background + GAIN * made(substrate, vmax)
        wells[f"C{column}"] = background
        wells[f"D{column}"] = 0.04 + GAIN * 30 * (column - 1) * np.exp(rng.normal(0, 0.02)) + 0 * TIME
    return wells


_SERIES = ",".join(map(str, LEVELS))
GRIDS = f"""My plate
Substrate (µM),1,2,3,4,5,6
A,{_SERIES}
B,{_SERIES}
C,{_SERIES}

role
,1,2,3,4,5,6
C,{",".join(["Blank"] * 6)}

standard (uM),1,2,3,4,5,6
D,0,30,60,90,120,150
"""


def test_a_raw_export_gives_back_kcat_and_km(halfmax, write):
    wide = tidy(raw_plate()).pivot(index="time (s)", columns="well", values="signal").round(4)
    clock = [f"0:{second // 60:02.0f}:{second % 60:02.0f}" for second in TIME]
    rows = wide.set_axis(clock).assign(T=25.0).rename_axis("Time").reset_index()
    rows = rows[["Time", "T", *wide.columns]].rename(columns={"T": "T° 405"})
    write("Software Version\t3.11\n\nRead\tAbsorbance\n\n405\n\n" + rows.to_csv(sep="\t", index=False), "export.txt")
    write(GRIDS, "layout.csv")
    status, out, err = halfmax(
        "fit", "export.txt", "--layout", "layout.csv", "-m", MM, "--enzyme", "5nM", "--json", "--out", "r"
    )
    found = json.loads(out)["models"][0]["parameters"]
    assert (status, "6 blanks were subtracted, matched by substrate" in err) == (0, True)
    for name, truth in {"kcat": 60, "km": KM}.items():
        assert found[name]["lower"] < truth < found[name]["upper"] < 1.25 * truth
    assert hm.load("r").to_dict() == json.loads(out)


def test_a_long_layout_is_the_same_as_grids(write):
    rows = [
        f"{row}0{column};{level / 1000} mM;{'blank' * (row == 'C')};"
        for row in "ABC"
        for column, level in enumerate(LEVELS, 1)
    ]
    rows += [f"d{column + 1};;standard;{30 * column}" for column in range(6)]
    long = write("Well;substrate;Role;product (uM)\n" + "\n".join(rows).replace(".", ","), "long.csv")
    first, second = (hm.convert(tidy(raw_plate()), layout=each) for each in (write(GRIDS, "grids.csv"), long))
    assert second.readings == pytest.approx(first.readings)
    assert 1000 * second.numbers("substrate") == pytest.approx(first.numbers("substrate"))


def test_the_template_is_a_layout_once_it_is_filled(halfmax, write):
    data = write(tidy({"A1": TIME, "P24": TIME}).to_csv(index=False))
    text = halfmax("convert", data, "--template")[1]
    filled = text.replace(f"substrate (uM),{','.join(map(str, range(1, 25)))}\nA,", "substrate (uM),1,2\nA,7", 1)
    status, out, _ = halfmax("convert", data, "--layout", write(filled.replace(",sample\n", ",excluded\n"), "l.csv"))
    assert (status, out.splitlines()[0], len(out.splitlines())) == (0, "well,time (s),signal,substrate (uM)", 42)


def test_blanks_keep_their_sign():
    table = pd.DataFrame({"substrate": [1, 2, 2], "rate": [2, 5, -1], "role": ["", "sample", "blank"]})
    assert hm.convert(table).readings.tolist() == [3, 6]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("substrate (uM),1,2\nA,5,ten\n", "line 2: well A2 has 'ten'"),
        ("substrate (uM),1,2\nA,5,\n\nvariant,1,2\nA,wt,wt\n", "A2 is a sample with no substrate"),
        ("role,1,2\nA,sample,positive\n", "role 'positive'"),
        ("well,substrate\nA1,5\nA01,6\n", "has '5.0' already"),
        ("well,substrate\nH9,5\n", "has none of them"),
        (",1,2\nA,5,6\n", "no title"),
        ('substrate,1,2\nA,"1,250",5\n', "decimal or a thousands mark"),
    ],
)
def test_a_faulty_layout_names_its_place(write, layout, message):
    with pytest.raises(hm.InputError, match=message):
        hm.convert(tidy({"A1": TIME, "A2": TIME}), layout=write(layout, "layout.csv"))


def series(signal_of, levels=LEVELS * 2, **options):
    table = tidy({f"w{index}": signal_of(level) for index, level in enumerate(levels)}, **options)
    return table.assign(**{"substrate (uM)": np.repeat(levels, len(table) // len(levels))})


def test_a_calibrations_error_widens_vmax_and_not_km():
    table = series(lambda level: 1 - 6220e-6 * 0.5 * made(level, dead_time=1e-6))
    options = {"extinction": 6220, "path_length": "5mm", "initial_rates": True, "errors": "constant"}
    exact, unsure = (hm.fit(table, MM, calibration_error=error, **options).best.parameters for error in (None, "10%"))
    assert (exact["vmax"].median, exact["vmax"].unit) == (pytest.approx(VMAX, rel=0.03), "uM/s")
    assert unsure["vmax"].sd == pytest.approx(np.hypot(exact["vmax"].sd, 0.1 * VMAX), rel=0.1)
    assert unsure["km"].sd == pytest.approx(exact["km"].sd, rel=0.15)


def test_plateaus_that_scale_give_a_fitted_gain():
    found = hm.fit(series(lambda level: 0.7 - GAIN * made(level)), MM, draws=500).best.parameters
    assert [found[name].median for name in ("vmax", "km", "signal_gain")] == pytest.approx([VMAX, KM, GAIN], rel=0.04)
    assert (found["vmax"].unit, found["signal_gain"].unit) == ("uM/s", "signal/uM")


def test_without_plateaus_rates_are_in_the_signals_units():
    found = hm.fit(series(lambda level: GAIN * made(level, VMAX / 20), noise=5e-5), MM).best.parameters
    assert (found["vmax"].unit, holds(found["vmax"], GAIN * VMAX / 20), holds(found["km"], KM)) == (
        "signal/s",
        True,
        True,
    )


def test_a_cofactor_that_runs_out_is_noticed_and_can_be_named():
    def nadh(level):
        return 0.1 + GAIN * (20 - product_made(lambda left: hill(level, VMAX, 400) * hill(left, 1, 0.3), 20, TIME))

    table = series(nadh, levels=[100, 200, 400, 800, 1600] * 2, noise=1e-4)
    fits = hm.fit(table, MM)
    assert any("may follow a cofactor" in note for note in fits.notes)
    assert fits.best.parameters["km"].median == pytest.approx(400, rel=0.15)
    named = hm.fit(table, MM, cofactor="20uM").best.parameters["vmax"]
    assert (named.unit, holds(named, VMAX)) == ("uM/s", True)


def coupled(level, cofactor=100, time=TIME):
    """The cofactor that is used, while the substrate's km is 400."""

    def rate(left):
        return hill(level - cofactor + left, 2 * VMAX, 400) * hill(left, 1, 0.5)

    return product_made(rate, cofactor, np.append(0, time + 10))[1:]


COUPLED_LEVELS = [25, 50, 100, 200, 400, 800, 1600] * 2
ABSORBANCE = {"extinction": 4000, "path_length": "1cm"}


@pytest.mark.parametrize(("start", "sign"), [(0.45, -1), (0.05, 1)])
def test_a_calibrated_cofactor_is_followed_only_while_it_lasts(start, sign):
    table = series(lambda level: start + sign * GAIN * coupled(level), COUPLED_LEVELS)
    fits = hm.fit(table, MM, draws=300, **ABSORBANCE)
    found = fits.best.parameters
    assert fits.data.readings.max() < 25
    assert [found[name].median for name in ("vmax", "km")] == pytest.approx([2 * VMAX, 400], rel=0.04)


def test_a_cofactor_is_seen_before_any_curve_ends_and_before_blanks_hide_it():
    time = TIME / 3
    table = series(lambda level: 0.45 - GAIN * coupled(level, time=time), [0, *COUPLED_LEVELS], time=time)
    kept = hm.convert(table.assign(role=np.where(table["well"] == "w0", "blank", "")), **ABSORBANCE)
    assert (20 < kept.readings.max() < 30, "apparent_cofactor" in kept.names) == (True, False)


@pytest.mark.parametrize(
    ("signal", "model"),
    [
        (lambda level: 0.05 + GAIN * made(level, 1), MM),
        (lambda level: 0.05 + 0.6 * GAIN * made(level, 1), MM),
        (lambda level: 0.05 + GAIN * (level - made(level, 1)), MM),
        (lambda level: 0.05 + GAIN * coupled(10 * level, 20), MM + "+inactivation"),
    ],
    ids=["used up", "impure", "the substrate's own signal", "a model that stops"],
)
def test_other_calibrated_curves_stay_whole(signal, model):
    job = open_job(series(signal), {"models": model, **ABSORBANCE})
    assert len(settled(job.study, job.table)[1]) == 2 * len(LEVELS) * len(TIME)


def end_points(amounts, slope=0.01, **more):
    """Samples in row A, two blanks in row B and standards in row C."""
    wells = {f"A{n}": each for n, each in enumerate(amounts, 1)} | {"B1": 0, "B2": 0, "C1": 0, "C2": 10, "C3": 20}
    return pd.DataFrame({"well": list(wells), "OD": 0.5 + slope * np.array(list(wells.values())), **more})


END_POINTS = f"substrate (uM),1,2,3,4,5,6\nA,{_SERIES}\nB,blank,blank\n\nstandard (uM),1,2,3\nC,0,10,20\n"


@pytest.mark.parametrize("role", ["blank", "excluded"])
def test_each_plate_s_standards_make_its_end_points_concentrations(write, role):
    amounts = hill(np.array(LEVELS), 2, KM)
    table = pd.concat([end_points(amounts, plate="one"), end_points(amounts, -0.02, plate="two")])
    found = hm.convert(table, layout=write(END_POINTS.replace("blank", role), "layout.csv"))
    assert (found.header("response"), found.readings) == ("response (uM)", pytest.approx(np.tile(amounts, 2)))


def test_end_points_are_fitted_with_their_calibration_s_error_while_conversion_is_low(write):
    table, layout = end_points(hill(np.array(LEVELS), 2, KM) + [1e-3, -1e-3] * 3), write(END_POINTS, "layout.csv")
    table.loc[table["well"] == "C2", "OD"] += 0.001
    found = hm.fit(table, MM, layout=layout, errors="constant", draws=300).best.parameters
    assert (found["vmax"].unit, holds(found["vmax"], 2), holds(found["km"], KM)) == ("uM", True, True)
    assert found["vmax"].sd > 0.04
    with pytest.raises(hm.InputError, match=r"At 5 uM.*are 33% of it.*substrate>40"):
        hm.fit(end_points(hill(np.array(LEVELS), 10, KM)), MM, layout=layout)


def test_readings_of_the_substrate_become_product():
    table = series(lambda level: level - made(level), noise=0).rename(columns={"signal": "substrate left (uM)"})
    fits = hm.fit(table, MM, errors="constant", draws=200)
    assert fits.data.readings[: len(TIME)] == pytest.approx(made(LEVELS[0]))
    assert fits.best.parameters["km"].median == pytest.approx(KM, rel=0.01)


def test_initial_rates_are_unbiased_and_their_sds_are_honest():
    time, levels = np.linspace(0, 300, 101), LEVELS * 30
    curves = {level: made(level, time=time, dead_time=6) for level in LEVELS}
    table = series(curves.get, levels, time=time, noise=0.03).rename(columns={"signal": "product (uM)"})
    rates = hm.convert(table, initial_rates=True, dead_time="6s")
    errors = (rates.readings - hill(rates.numbers("substrate"), VMAX, KM)).reshape(30, -1)
    assert errors.mean(axis=0) / hill(np.array(LEVELS), VMAX, KM) == pytest.approx(0, abs=0.03)
    assert np.mean(np.abs(errors.ravel()) < 2 * rates.numbers("rate_sd")) > 0.8


def test_max_conversion_cuts_each_curve():
    table = series(made, noise=0).rename(columns={"signal": "product (uM)"})
    data = hm.fit(table, MM, errors="constant", max_conversion="40%", draws=200).data
    assert (
        0.35
        < np.max(
            data.readings[data.numbers("substrate") > 30] / data.numbers("substrate")[data.numbers("substrate") > 30]
        )
        < 0.5
    )


def test_controls_serve_every_compound(write):
    doses, rng = np.array([1, 3, 10, 30, 100, 300, 1000, 3000]), np.random.default_rng(1)
    activity = {
        f"{row}{n + 1}": 1 / (1 + dose / ic50) for row, ic50 in (("A", 20), ("B", 200)) for n, dose in enumerate(doses)
    }
    activity |= {f"{row}{n + 1}": level for row, level in (("C", 1), ("D", 0)) for n in range(8)}
    noisy = {well: 0.1 + level + rng.normal(0, 0.02) for well, level in activity.items()}
    top, row = ",1,2,3,4,5,6,7,8\n", lambda letter, cells: f"{letter},{','.join(map(str, np.resize(cells, 8)))}\n"
    layout = f"inhibitor (nM){top}{row('A', doses)}{row('B', doses)}{row('C', 'high control')}{row('D', 'low')}\n"
    layout += f"compound{top}{row('A', 'first')}{row('B', 'second')}"
    data = tidy({well: 1e-4 * slope * TIME for well, slope in noisy.items()}, noise=1e-5)
    groups = hm.fit(data, layout=write(layout, "layout.csv"), by="compound", draws=500)
    assert [holds(groups[name].best.parameters["ic50"], ic50) for name, ic50 in (("first", 20), ("second", 200))] == [
        True
    ] * 2
    high, low = (np.array([noisy[f"{row}{n + 1}"] for n in range(8)]) for row in "CD")
    z_prime = 1 - 3 * (high.std(ddof=1) + low.std(ddof=1)) / (high.mean() - low.mean())
    assert (len(groups["second"].data), f"Z′ is {z_prime:.2f}" in " ".join(groups["second"].notes)) == (16, True)


def dose_table(**more):
    """Two variants of unlike activity, each with its own controls."""
    rows = [
        {"well": f"{variant}{n}", "variant": variant, "dose": dose, "rate": top * share, "role": role}
        for variant, top in (("wt", 100), ("mut", 20))
        for n, (dose, share, role) in enumerate(
            [(1, 0.9, ""), (10, 0.5, ""), (100, 0.1, ""), (None, 0.99, "high control"), (None, 1.01, "high control")]
        )
    ]
    return pd.DataFrame(rows).assign(**more)


def test_labelled_controls_serve_their_own_group_once():
    table = hm.convert(dose_table(tube=["a", "b", "c", None, None] * 2))
    assert table.readings == pytest.approx([10, 50, 90, 10, 50, 90, 1, -1, 1, -1])
    assert table.labels("variant")[6:].tolist() == ["wt", "wt", "mut", "mut"]


def test_an_excluded_control_sets_no_scale():
    table = hm.convert(dose_table(), exclude=["well=wt4"])
    assert table.readings[:3] == pytest.approx(100 * (1 - np.array([0.9, 0.5, 0.1]) / 0.99))


def test_swapped_controls_are_refused():
    roles = ["", "", "", "low control", "high control"]
    with pytest.raises(hm.InputError, match="Swap the controls"):
        hm.convert(pd.DataFrame({"dose": [1, 10, 100, None, None], "rate": [9, 5, 1, 10, 0], "role": roles}))


def test_labelled_blanks_serve_their_own_group():
    table = pd.DataFrame({"substrate": 1, "rate": [11, 19, 1, 9], "variant": list("abab")})
    assert hm.convert(table.assign(role=["", "", "blank", "blank"])).readings.tolist() == [10, 10]


def test_the_substrate_in_a_blank_is_no_background():
    table = pd.DataFrame({"well": list("aaabbb"), "time": [0, 1, 2] * 2, "substrate left": [100, 89, 78, 100, 99, 98]})
    table = table.assign(substrate=100, role=[""] * 3 + ["blank"] * 3)
    assert hm.convert(table).readings == pytest.approx([100, 90, 80])


def test_blanks_that_differ_are_not_averaged(write):
    wells = {"A1": GAIN * made(10), "A2": GAIN * made(40), "B1": 0 * TIME, "B2": 2e-4 * TIME}
    with pytest.raises(hm.InputError, match="too unlike to average"):
        hm.convert(tidy(wells), layout=write("substrate (uM),1,2\nA,10,40\nB,blank,blank\n", "layout.csv"))


def test_several_exports_take_one_layout_and_keep_their_own_blanks(write):
    for name, drift in (("one", 0), ("two", 1e-4)):
        write(tidy({"A1": (1e-3 + drift) * TIME, "A2": drift * TIME}, noise=0).to_csv(index=False), f"{name}.csv")
    write("substrate (uM),1,2\nA,10,blank\n", "layout.csv")
    study = write('layout = "layout.csv"\n[[data]]\nfile = "one.csv"\n[[data]]\nfile = "two.csv"\n', "study.toml")
    assert hm.convert(study).readings == pytest.approx(np.tile(1e-3 * TIME, 2), abs=1e-9)


def test_groups_share_one_gain_and_unit():
    fast, slow = (series(lambda level, vmax=vmax: GAIN * made(level, vmax), noise=1e-4) for vmax in (VMAX, VMAX / 20))
    table = pd.concat([fast.assign(variant="wt"), slow.assign(variant="mut", well="m" + slow["well"])])
    groups = hm.fit(table, MM, by="variant", initial_rates=True, dead_time="10s", draws=200)
    found = groups["mut"].best.parameters["vmax"]
    assert (found.unit, found.median) == ("uM/s", pytest.approx(VMAX / 20, rel=0.1))
