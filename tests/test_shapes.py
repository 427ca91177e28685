"""Tables that are not tidy, and what their headers and cells may say."""

import io

import numpy as np
import pandas as pd
import pytest

import halfmax as hm
from halfmax.data.dataset import Status
from halfmax.data.reading import to_csv

POOLED = "substrate (uM),rate (uM/min)\n1,10\n2,20\n1,11\n2,21\n"
APART = "series,substrate,rate\nWT,1,10\nWT,2,20\nmut,1,3\nmut,2,4\n"
CURVES = "curve,substrate (uM),time (s),signal\n5 uM,5,0,1\n5 uM,5,9,2\n0.5 uM,0.5,0,3\n0.5 uM,0.5,9,4\n"
REPEATED = "curve,substrate (uM),time,signal\n5 uM rep1,5,0,1\n5 uM rep1,5,9,2\n5 uM rep2,5,0,3\n5 uM rep2,5,9,4\n"
GRID = "inhibitor (nM),substrate (uM),rate\n0,1,10\n0,2,20\n5,1,3\n5,2,4\n"
TWO, OTHER, TIMED = "\n1,10,11\n2,20,21\n", "\n1,10,3\n2,20,4\n", "\n0,1,3\n9,2,4\n"


@pytest.mark.parametrize(
    ("text", "options", "tidy"),
    [
        ("substrate (uM),rate 1 (uM/min),rate 2 (uM/min)" + TWO, {}, POOLED),
        ("substrate (uM),rate (uM/min),rate 2" + TWO, {}, POOLED),
        ("[S] (µM),v1 [µM min-1],v2 [µM min-1]" + TWO, {}, POOLED),
        ("Sub_conc (uM),rate (uM/min)," + TWO, {}, POOLED),
        ("substrate (uM),rate (uM/min),\n,1,2" + TWO, {}, POOLED),
        (",rate (uM/min),\nsubstrate (uM),rep 1,rep 2" + TWO, {}, POOLED),
        ("substrate,v1,v2\nuM,uM/min,uM/min" + TWO, {}, POOLED),
        ("substrate_uM,rep1,rep2" + TWO, {"columns": {"rate (uM/min)": "values"}}, POOLED),
        ("x,v1 (uM/min),v2 (mM/min)\n1,10,0.011\n2,20,0.021\n", {"columns": {"substrate (uM)": 1}}, POOLED),
        ("S (uM),a (uM/min),b (uM/min)" + TWO, {"values": "replicates"}, POOLED),
        ("S (uM)  v1 (uM/min) v2\n1 10 11\n2  20\t21\n", {}, POOLED),
        ("substrate,WT,mut" + OTHER, {"values": "series"}, APART),
        ("substrate,rate WT,substrate,rate mut\n1,10,1,3\n2,20,2,4\n", {"values": "series"}, APART),
        ("substrate,rate 1,rate 2" + OTHER, {"columns": {"rate": "rate 2"}}, "substrate,rate\n1,3\n2,4\n"),
        ("Time (s),5 uM,500 nM" + TIMED, {}, CURVES),
        ("Run 4\nTime [s];5 µM;0,5 µM\n0;1;3\n9;2;4\n", {}, CURVES),
        ("Time,5 U M,0.5 U M\n0 s,1,3\n0.15 min,2,4\n", {}, CURVES),
        ("Seconds,5uM,5e-4 mM" + TIMED, {}, CURVES),
        ("time,5 uM,0.5 uM\n0:00:00,1,3\n0:00:09,2,4\n", {}, CURVES),
        ("time (m:ss),5 uM,0.5 uM\n0:00,1,3\n0:09,2,4\n", {}, CURVES),
        ("time,5 uM,0.5 uM\n14:30:00,1,3\n14:30:09,2,4\n", {"time_zero": "14:30:00"}, CURVES),
        ("x,5,0.5" + TIMED, {"columns": {"time (s)": "x", "substrate (uM)": "headers"}}, CURVES),
        ("t (s),5 uM,t (min),0.5 uM\n0,1,0,3\n9,2,0.15,4\n", {}, CURVES),
        ("5 uM,,0.5 uM,\ntime (s),OD,time (s),OD\n0,1,0,3\n9,2,9,4\n", {}, CURVES),
        ("time (s),product (5 uM),product (0.5 uM)" + TIMED, {}, CURVES.replace("signal", "product")),
        ("t (s),5 uM,0.5 uM" + TIMED, {"columns": {"inhibitor": "headers"}}, CURVES.replace("substrate", "inhibitor")),
        ("time,rep1 5 uM,rep2 5 uM" + TIMED, {}, REPEATED),
        ("time,5 uM," + TIMED, {}, REPEATED),
        (",5 uM,\ntime,1,2" + TIMED, {}, REPEATED),
        ("time,Control,Drug" + TIMED, {}, "curve,time,signal\nControl,0,1\nControl,9,2\nDrug,0,3\nDrug,9,4\n"),
        ("substrate (uM),0 nM,5 nM" + OTHER, {}, GRID),
        ("[S] (uM) \\ [I] (nM),0,5" + OTHER, {}, GRID),
        (",inhibitor (nM),\nsubstrate (uM),0,5" + OTHER, {}, GRID),
        ("substrate (uM),inhibitor (nM),\n,0,5" + OTHER, {}, GRID),
        ("substrate (uM),I = 0 nM,I = 5 nM" + OTHER, {}, GRID),
        (",0,5" + OTHER, {"columns": {"substrate (uM)": 1, "inhibitor (nM)": "headers"}}, GRID),
        ("well,time,A340\nA1,0,1\nA1,9,2\n", {}, "curve,time,signal\nA1,0,1\nA1,9,2\n"),
        ("time_min,product_uM\n0,1\n9,2\n", {}, "time (min),product (uM)\n0,1\n9,2\n"),
        ("Well,Counts\nA1,7\nA2,8\n", {}, "well,response\nA1,7\nA2,8\n"),
        ("curve,time,S\na,0,8\na,9,2\n", {}, "curve,time,substrate left,substrate\na,0,8,8\na,9,2,8\n"),
        ("S0,time,S\n9,0,8\n9,5,2\n", {}, "substrate,time,substrate left\n9,0,8\n9,5,2\n"),
        ("log[I] (M),response\n-6,8\n", {}, "log i (M),response,inhibitor (M)\n-6,8,1e-06\n"),
        ("log dose,response\n2,8\n", {}, "log dose,response,dose\n2,8,100\n"),
        ("role,substrate,rate\nblank,,1\n,2,8\n", {}, "role,substrate,rate\nblank,,1\n,2,8\n"),
    ],
)
def test_each_shape_becomes_the_tidy_table(write, text, options, tidy):
    assert to_csv(hm.read(write(text), **options)) == tidy
    assert to_csv(hm.read(write(tidy))) == tidy


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("substrate,v1,v2" + OTHER, "scales differ 4-fold.*--values.*--column"),
        ("substrate,WT,mut" + TWO, "--values"),
        ("substrate,Control,Drug" + TWO, "--values"),
        ("substrate,rate 25,rate 37" + TWO, "--values"),
        ("substrate,0,5" + TWO, "inhibitor=headers"),
        ("time,340,420" + TIMED, "substrate=headers"),
        ("time,A340,A420" + TIMED, "--column signal="),
        ("time,5 uM,other" + TIMED, "no concentration in the header 'other'"),
        ("time;5 uM;1,250 uM\n0;1;2\n9;2;3\n", "could mean 1.250 or 1250"),
        ("time,5 uM,1 250 uM" + TIMED, "not one plain number"),
        ("time,5 uM,10^-3 M" + TIMED, "no concentration"),
        ("time,5 uM,1 mg/mL" + TIMED, "can't be put in"),
        ("time,5 uM,9 uM\n0,1,2\n9,2,3.l\n", "line 3: '3.l' in column '9 uM'"),
        ("time;5 uM;9 uM\n0;1,234;2\n9;2;3\n", "could mean 1.234 or 1234"),
        ("time,product\n0:00,1\n1:30,2\n", r"line 3: '1:30'.*time \(m:ss\)"),
        ("time,product\n14:30:00,1\n14:31:00,2\n", "time of day.*--time-zero"),
        ("time,5 uM,9 uM\nabout 0,1,2\n9,2,3\n", "line 2: 'about 0'"),
        ("substrate,rate\n5 uM,1\n7,2\n", "line 2: '5 uM'"),
        ("time,conc\n0,1\n9,2\n", "doesn't fall"),
        ("substrate,rate,\n1,2,\n2,3,5\n4,5,\n8,6,\n", "no header"),
        ("S v note\n1 2 3\n2 3\n", "line 3 has 2 cells"),
        ("role,substrate,rate\nsample,,1\n,2,8\n", "line 2 has a reading but no substrate"),
        ("well,Run time,Counts\nA1,0,7\nA1,9,8\n", "--column"),
        ("substrate,rate\n1,OVER\n", "Every reading"),
    ],
)
def test_what_a_table_leaves_open_is_asked(write, text, message):
    with pytest.raises(hm.InputError, match=message):
        hm.read(write(text))


def test_overflows_are_censored_and_masked_cells_missing(write):
    data = hm.read(write("time,5 uM,9 uM\n0,*1.23*,2\n5,MASK,OVRFLW\n9,3,Range?\n"))
    assert data.status.tolist() == [Status.MISSING] * 2 + [Status.OBSERVED] * 2 + [Status.ABOVE] * 2
    assert data.readings == pytest.approx([np.nan, np.nan, 3, 2, 3, 3], nan_ok=True)


def test_notes_and_lines_say_what_was_read(write):
    data = hm.read(write("Run 4\n\nt,blank,5 uM,mean\n0,1,3,2\n\n9,2,4,3\n"))
    assert (data.lines.tolist(), data.labels("role").tolist()) == ([4, 6, 4, 6], ["blank"] * 2 + ["sample"] * 2)
    for words in ("start at line 4", "'t' as time", "as the substrate", "inhibitor=headers", "Left out 'mean'"):
        assert words in " ".join(data.notes)
    assert hm.read(write(POOLED)).notes == ()


def test_a_dataframe_and_stdin_may_be_wide(monkeypatch):
    text = "time (s),5 uM,0.5 uM" + TIMED
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert to_csv(hm.read("-")) == to_csv(hm.read(pd.read_csv(io.StringIO(text)))) == CURVES


def test_both_caspase_files_read_alike(shared):
    pairs, listed = (hm.read(shared / "data/caspase" / name) for name in ("caspase.csv", "interferENZY_caspase3.txt"))
    assert to_csv(pairs) == to_csv(listed)
    assert to_csv(pairs).startswith("curve,substrate (uM),time (h),product (uM)\n3.125 uM,3.125,0,0.461107255\n")
    assert (len(pairs), sorted(set(pairs.numbers("substrate")))) == (5 * 116, [3.125, 6.25, 12.5, 25, 50])
    assert (pairs.lines[0], listed.lines[0], round(pairs.largest("time"), 2)) == (2, 6, 3.52)


def test_icekat_states_the_role_of_its_concentrations(shared):
    data = hm.read(shared / "data/icekat/test.csv")
    assert (data.response, data.count("curve"), data.largest("substrate"), len(data)) == ("signal", 9, 500, 9 * 76)
    assert "as the substrate" in " ".join(data.notes)


@pytest.mark.parametrize(
    ("name", "columns", "count", "one"),
    [("renz/ONPG.csv", {"substrate (mM)": "ONPG"}, 8, "v2"), ("deadwood/pk1_hydrolases_sep.xlsx", {}, 3, "BG")],
)
def test_columns_of_other_scales_are_not_pooled(shared, name, columns, count, one):
    path = shared / "data" / name
    with pytest.raises(hm.InputError, match=r"--values.*--column"):
        hm.read(path)
    series, picked = hm.read(path, columns=columns, values="series"), hm.read(path, columns={**columns, "rate": one})
    assert series.count("series") == count
    assert series.readings[series.labels("series") == one] == pytest.approx(picked.readings, nan_ok=True)
    if one == "BG":
        assert (len(picked), picked.count("sample_id"), picked.largest("substrate")) == (2880, 120, 1000)
    else:
        assert picked.readings[picked.numbers("substrate") == 8].tolist() == [12.9]


def test_prose_above_columns_by_position_is_no_data(shared):
    data = hm.read(shared / "data/nist-misra1d/Misra1d.dat", columns={"rate": 1, "substrate": 2})
    assert (data.lines.tolist(), data.readings[0], data.largest("substrate")) == (list(range(61, 75)), 10.07, 760)
