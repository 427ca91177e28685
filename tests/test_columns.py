"""Naming columns, dates, several signals, and several files as one table."""

import numpy as np
import pandas as pd
import pytest

import halfmax as hm
from halfmax.data.reading import to_csv
from halfmax.workflow.preparation import prepare
from halfmax.workflow.running import open_job

CLEAN = "time (s),product (uM)\n0,0.5\n10,1.5\n20,2.25\n"


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("0 0.5\n10\t1.5\n  20   2.25 \n", {"time (s)": 1, "product (uM)": 2}),
        ("A title\nsec;made\n0;0,5\n10;1,5\n20;2,25\n", {"time (s)": 1, "product (uM)": 2}),
        ("Elapsed (s),Made (uM)\n0,0.5\n10,1.5\n20,2.25\n", {"time": "elapsed", "product": "Made (uM)"}),
        ("time (s),made\n0,0.5\n10,1.5\n20,2.25\n", {"product": "made (uM)"}),
        ("time (s),made\n0,0.5\n10,1.5\n20,2.25\n", {"product (uM)": 2}),
    ],
)
def test_columns_by_name_or_position(write, text, columns):
    assert to_csv(hm.read(write(text), columns=columns)) == CLEAN


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"product": "mad"}, "no column 'mad'.*Did you mean 'made'"), ({"time": 1, "product": 5}, "no column '5'")],
)
def test_a_column_that_is_not_there(write, columns, message):
    with pytest.raises(hm.InputError, match=message):
        hm.read(write("time,made\n0,1\n1,2\n"), columns=columns)


def test_dates_count_from_a_day_that_must_be_given(write):
    path = write("time,ill\n2024-02-28,3\n2024-03-01 12:00,8\n")
    assert hm.read(path, observed="ill", time_zero="2024-02-27").numbers("time").tolist() == [1, 3.5]
    with pytest.raises(hm.InputError, match="--time-zero"):
        hm.read(path, observed="ill")


def test_other_columns_of_a_rate_table_stay_labels(write):
    table = hm.read(write("inhibitor,activity,control,time\n0,9,yes,2024-01-01 14:30\n1,5,no,2024-01-01 14:31\n"))
    assert (table.response, table.labels("control").tolist()) == ("response", ["yes", "no"])


def test_signals_in_columns_or_in_rows_are_one_table(write):
    wide = hm.read(write("time,S (mg/L),I\n0,5,\n1,4,>2\n"), observed=["S", "I"])
    assert to_csv(wide) == "time,signal,reading,unit\n0,s,5,mg/L\n1,s,4,mg/L\n1,i,>2,\n"
    assert to_csv(hm.read(write(to_csv(wide)), observed=["S", "I"])) == to_csv(wide)


STUDY = """
columns = ["time (s)", "product (uM)"]
data = [
  { file = "a.dat", set = { substrate = "5 uM", compound = "001" } },
  { file = "b.csv", columns = { "time (min)" = "t" }, set = { "substrate (mM)" = 0.02, compound = "5FU" } },
]
errors = "constant"
models = ["S -> P : k; S(0) = share*substrate; per curve: share"]
priors = { "share[a]" = 1, "share[b]" = "0.5..2" }
"""


def test_files_join_in_one_unit_with_priors_per_curve(write):
    write("0 0.1\n30 2\n60 3\n", "a.dat")
    write("t,product (nM)\n0.5,8000\n1,12000\n", "b.csv")
    job = open_job(write(STUDY, "study.toml"), {})
    expected = {"curve": [*"aaabb"], "time (s)": [0, 30, 60, 30, 60], "product (uM)": [0.1, 2, 3, 8, 12]}
    assert job.table.to_frame()[list(expected)].to_dict("list") == expected
    assert job.table.numbers("substrate").tolist() == [5, 5, 5, 20, 20]
    assert set(job.table.labels("compound")) == {"001", "5FU"}
    layout = prepare(job.study, job.table)[0][0].layout
    ends = [layout.priors[position].quantile([0.025, 0.975]) for position in layout.blocks["share"].positions]
    assert np.array(ends) == pytest.approx(np.array([[1, 1], [0.5, 2]]))
    with pytest.raises(hm.InputError, match="no curve 'c'"):
        hm.fit(write(STUDY.replace("share[b]", "share[c]"), "study.toml"))
    with pytest.raises(hm.InputError, match="twice"):
        hm.fit(write(STUDY.replace("b.csv", "a.dat"), "study.toml"))


def test_curves_of_one_name_in_two_files_stay_apart(write):
    for name in "ab":
        write("well,substrate,time,product\nA1,5,0,0\nA1,5,1,2\n", f"{name}.csv")
    table = open_job(write('data = ["a.csv", "b.csv"]', "study.toml"), {}).table
    assert table.labels("curve").tolist() == ["a A1", "a A1", "b A1", "b A1"]


def test_times_of_preincubation_are_never_pooled():
    dose = np.tile([0, 1, 3, 10, 30, 100, 300, 1000], 2)
    response = 100 / (1 + dose / np.repeat([100, 10], 8)) + np.random.default_rng(0).normal(size=16)
    data = pd.DataFrame({"Pre-incubation (min)": np.repeat([5, 60], 8), "inhibitor": dose, "% Control": response})
    for models in (None, "dose-response"):
        groups = hm.fit(data, models, errors="constant", draws=500)
        found = {name: fits.best.parameters["ic50"].median for name, fits in groups.items()}
        assert found == pytest.approx({"5": 100, "60": 10}, rel=0.15)
    both = pd.concat([data.assign(compound=name) for name in "ab"])
    assert open_job(both, {"by": "compound"}).study.by == "compound+pre_incubation"
    with pytest.raises(hm.InputError, match="an IC50 holds for one"):
        hm.fit(both, by="compound", reference="a")
