"""Slips in options and arguments: each gets its meaning or a sentence, and none is quietly dropped."""

import numpy as np
import pytest
from batching import variants
from support import MM, RATES, rates

import halfmax as hm
from halfmax.workflow.opening import open_job
from halfmax.workflow.pipeline_data import conditions_of

TRUTH, DESIGN = {"vmax": 100, "km": 10}, {"substrate": [1, 20]}
SIMULATE = ("simulate", "-m", MM, "--set", "vmax=1", "--set", "km=2", "--at", "substrate=1,2")


@pytest.fixture(scope="module")
def fits():
    return hm.fit(rates(), [MM, "hill"], draws=250)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('"km[wt]" = "1..10"', r"study.toml: km\[wt\] is not an option"),
        ("int = 1", "study.toml: int is not an option"),
        ('[[models]]\nlaw = "hill"\n"h[wt]" = 2', r"models.h\[wt\] is not an option"),
        ('prior = ["km=1..10"]\n[priors]\nvmax = "10..1000"', "gives priors twice"),
        ('odds = ["hill=0.2", "hill=5"]', "two odds on hill"),
        ('about = ["salts=NaCl", "Salts=MgCl2"]', "two texts for --about salts"),
    ],
)
def test_a_study_with_a_stray_or_repeated_option_is_refused(write, lines, message):
    write(RATES)
    with pytest.raises(hm.InputError, match=message):
        hm.convert(write(f'data = "data.csv"\n{lines}', "study.toml"))


@pytest.mark.parametrize("again", [("--set", "km=200"), ("--at", "substrate=3,4")])
def test_simulate_takes_no_second_value_for_a_name(halfmax, again):
    status, _, err = halfmax(*SIMULATE, *again)
    assert (status, "There are two" in err) == (2, True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fits: hm.time_to(fits, 1, at=["inhibitor=1", "inhibitor=2"]), "two values for --at inhibitor"),
        (lambda fits: hm.compare(fits, odds=["hill=2"]), "Give them by model"),
        (lambda fits: hm.plot.data(fits), "takes what halfmax.read gave"),
        (lambda _: hm.simulate(MM, TRUTH, DESIGN, noise="3%"), "such as 0.03"),
        (lambda _: hm.simulate(MM, TRUTH, [1, 20]), "by name"),
        (lambda _: hm.simulate(MM, ["vmax=100", "km=10"], DESIGN), "by name"),
    ],
)
def test_an_argument_of_the_wrong_form_is_explained(fits, call, message):
    with pytest.raises(hm.InputError, match=message):
        call(fits)


def test_numpys_whole_numbers_are_numbers(fits):
    assert hm.time_to(fits, 1, substrate=np.int64(5)).to_dict() == hm.time_to(fits, 1, substrate=5).to_dict()
    assert len(hm.simulate(MM, TRUTH, DESIGN, repeats=np.int64(2))) == 4


@pytest.mark.parametrize("function", [hm.fit, hm.design, hm.convert, hm.load])
def test_a_path_that_cant_be_looked_up_is_bad_input(function):
    with pytest.raises(hm.InputError):
        function("x" * 300 + ".csv")


def test_a_misspelt_fixed_column_is_not_ignored():
    data = {"x": np.arange(3.0), "temp": np.full(3, 25.0), "y": np.arange(3.0)}
    with pytest.raises(hm.InputError, match="Did you mean 'temp'"):
        conditions_of(data, "y", [1.0], None, {"Temp": 37})


def test_odds_go_with_the_models_that_are_replaced(write):
    write(RATES)
    study = write(f'data = "data.csv"\nmodels = ["{MM}", "hill"]\nodds = ["{MM}=3", "hill=0.2"]', "study.toml")
    assert hm.fit(study, [MM, "substrate-inhibition"], draws=250).ranking.odds == {MM: 3}


def test_a_files_name_in_an_error_cant_command_the_terminal(halfmax):
    status, _, err = halfmax("fit", "lost\x1b[2J.csv")
    assert (status, "lost [2J.csv" in err) == (2, True)


def test_convert_names_no_second_column_well(halfmax, write):
    rows = "".join(f"A1,B1,10,{time},{time}\n" for time in range(4))
    assert halfmax("convert", write("curve,well,substrate,time,product\n" + rows))[1].startswith("curve,well,")


def test_constants_may_be_named_like_the_summarys_own_columns():
    groups = hm.fit(variants(2), "rate = group*substrate/(error + substrate)", by="variant", workers=1, draws=250)
    row, [fit] = groups.summary().iloc[0], groups["v0"].values()
    assert (row["group"], row["error"]) == ("v0", None)
    assert row["error (constant)"] == fit.parameters["error"].median


def test_inputs_of_one_name_each_keep_their_hash(write, tmp_path):
    (tmp_path / "tuesday").mkdir()
    write(RATES)
    write(RATES.replace("4.9", "5.1"), "tuesday/data.csv")
    job = open_job(write('data = ["data.csv", "tuesday/data.csv"]', "study.toml"), {})
    assert list(job.origin.files) == ["study.toml", "data.csv", "data.csv (2)"]


@pytest.mark.parametrize("by", ["day+drug", "day,drug"])
def test_a_layouts_concentration_may_be_one_of_several_group_columns(write, by):
    wells = [(f"{row}{column}", drug, column) for drug, row in enumerate("AB", 1) for column in (1, 2, 3)]
    layout = "well,substrate (uM),drug (nM)\n" + "".join(f"{well},{level},{drug}\n" for well, drug, level in wells)
    table = "well,day,rate (uM/min)\n" + "".join(f"{well},1,{level / (2 + level)}\n" for well, _, level in wells)
    assert len(hm.fit(write(table), MM, layout=write(layout, "layout.csv"), by=by, workers=1, draws=250)) == 2


def test_a_prior_is_not_true_and_sigma_is_not_set():
    with pytest.raises(hm.InputError, match="km"):
        hm.fit(rates(), MM, priors={"km": True})
    assert hm.fit(rates(), MM, priors={"km": np.int64(10)}).best.parameters["km"].median == 10
    with pytest.raises(hm.InputError, match="--noise"):
        hm.simulate(MM, {"vmax": 1, "km": 2, "sigma": 0.1}, {"substrate": [1, 2, 3]})
