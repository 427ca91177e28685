"""A layout is read as it was meant, or refused with its place."""

import pandas as pd
import pytest
import xlsxwriter

import halfmax as hm
from halfmax.data.bench.layouts import read_layout

SUBSTRATE = "substrate (uM),1,2\nA,5,10\nB,5,10\n\n"


@pytest.fixture
def read(tmp_path):
    def layout_of(text):
        (path := tmp_path / "layout.csv").write_text(text, encoding="utf-8")
        return read_layout(path)

    return layout_of


@pytest.mark.parametrize(
    "grid",
    [
        "inhibitor (nM),1,2\n,,\nA,3,\nB,,4\n",
        "inhibitor (nM),1,2\nA,3,\n\nB,,4\n",
        "inhibitor (nM),1,2,7\nA,3,,\nB,,4,\n",
        "inhibitor (nM),1,,2\nA,3,,\nB,,,4\n",
        "inhibitor (nM),1.0,2.0\nA,3,\nB,,4\n",
        "inhibitor (nM),1.0E+00,2.0E+00\nA,3.0E+00,\nB,,4\n",
        "inhibitor (nM) final,1,2\nA,3,\nB,,4\n",
        "inhibitor in nM,1,2\nA,3,\nB,,4\n",
        "inhibitor (nM),2,1\nB,4,\nA,,3\n",
        "Inhibitor (nM)\nfinal concentrations\n,1,2\nA,3,\nB,,4\n",
        "Inhibitor\nnM,1,2\nA,3,\nB,,4\n",
        "well,inhibitor (nM)\n,-\nA1,3\nB2,4\n",
        "well,inhibitor\n,nM\nA1,3\nB2,4\n",
        "well,inhibitor,unit\nA1,3,nM\nB2,0.004,uM\n",
    ],
)
def test_every_value_reaches_its_well(read, grid):
    layout = read(SUBSTRATE + grid)
    assert list(layout.values) == ["substrate", "inhibitor"]
    assert layout.values["inhibitor"] == pytest.approx({"A1": 3, "B2": 4})
    assert str(layout.units["inhibitor"]) == "nM"


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (",1,2\nA,3,4\n", "line 5 starts a grid with no title"),
        ("inhibitor\nA,3,4\n", "line 6 has 'A, 3, 4', which is in no grid"),
        ("inhibitor,1,2\nA,3,4\n,5,\n", "line 7 has '5', which is in no grid"),
        ("inhibitor,1,2\nRow A,3,4\n", "line 6 .* in no grid"),
        ("inhibitor,1\nA,3 4\n", "well A1 has '3 4'"),
        ("inhibitor,1,1\nA,3,4\n", "line 6 has '4' under '1'"),
        ("inhibitor,1\nA,3,4\n", "'4' under no column number"),
        ("mutant\nsecond try\n,1\nA,wt\n", "title may be any of"),
        ("inhibitor,1,2\nA,3,positive control\n", "line 6.*'high control' for full activity.*'low control'"),
        ("well,inhibitor,enzyme,unit\nA1,3,4,nM\n", "'substrate unit'"),
        ("well,inhibitor (uM),unit\nA1,3,nM\n", "line 6 gives the unit 'nM'"),
        ("product (uM),1\nA,3\n", "'added product'"),
    ],
)
def test_what_is_unclear_is_refused(read, grid, message):
    with pytest.raises(hm.InputError, match=message):
        read(SUBSTRATE + grid)


@pytest.mark.parametrize("mark", [" ", "\xa0", "\u202f", "'"])
def test_thousands_may_be_set_apart(read, mark):
    assert read(f"substrate (uM),1,2\nA,1{mark}250,2{mark}000.5 uM\n").values["substrate"] == {"A1": 1250, "A2": 2000.5}


def test_a_label_of_one_letter_starts_no_grid(read):
    assert read("compound,1,2,3\nA,A,B,C\n").values == {"compound": {"A1": "A", "A2": "B", "A3": "C"}}


@pytest.mark.parametrize(
    ("grid", "role"),
    [
        ("standard (uM),1\nB,7\n", "standard"),
        ("variant,1\nA,WT\nB,Blank\n", "blank"),
        ("well,Content\nA1,Sample X1\nB1,Blank B\n", "blank"),
        ("role,1\nB,excluded\n\nvariant,1\nB,blank\n", "excluded"),
        ("buffer,1\nB,standard\n", None),
    ],
)
def test_other_grids_imply_roles(read, grid, role):
    assert read(SUBSTRATE + grid).values.get("role", {}) == ({"B1": role} if role else {})


def test_a_merged_cell_fills_its_range(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "layout.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:D1", "inhibitor (uM)")
        sheet.write_row("B2", [1, 2, 3])
        sheet.write_column("A3", "AB")
        sheet.merge_range("B3:C4", 5)
    assert read_layout(path).values == {"inhibitor": dict.fromkeys(("A1", "A2", "B1", "B2"), 5)}


@pytest.mark.parametrize("labels", [["test", "reference"], ["high", "low"], ["x", "y"]])
def test_a_column_named_role_may_be_a_label(labels):
    table = hm.convert(pd.DataFrame({"substrate": [1, 1, 2, 2], "rate": [2, 3, 4, 5], "role": labels * 2}))
    assert table.labels("role").tolist() == labels * 2


def plate(**more):
    wells = pd.DataFrame({"well": ["A1", "A2", "A3"], "slope": [1, 2, 0]}).merge(
        pd.Series(range(8), name="time (s)"), "cross"
    )
    return wells.assign(signal=1 + wells.pop("slope") * wells["time (s)"], **more)


@pytest.mark.parametrize(
    "text",
    [
        "pNPP (uM),1,2,3\nA,5,10,blank\n",
        "pNPP uM,1,2,3\nA,5,10,blank\n",
        "pNPP\nuM,1,2,3\nA,5,10,blank\n",
        "pNPP,1,2,3\nA,5 uM,0.01 mM,blank\n",
        "well,[pNPP] (µM),variant,enzyme (nM)\nA1,5,wt,1\nA2,10,wt,1\nA3,blank,,\n",
    ],
)
def test_the_only_concentrations_are_the_substrate(write, text):
    table = hm.convert(plate(), layout=write(text, "layout.csv"))
    assert (table.header("substrate"), set(table.numbers("substrate")), table.count("curve")) == (
        "substrate (uM)",
        {5, 10},
        2,
    )
    assert any("pNPP" in note and "as the substrate" in note for note in table.notes)


def test_a_compound_is_a_label_beside_a_table_s_own_substrate(write):
    table = hm.convert(plate(substrate=7), layout=write("NaCl (mM),1,2\nA,5,10\n", "layout.csv"))
    assert (set(table.numbers("substrate")), set(table.labels("nacl"))) == ({7}, {"5", "10"})


@pytest.mark.parametrize(
    "more", ["(uM),1,2\nA,5,10\n\nATP (mM),1,2\nA,1,1", "(uM),1,2\nA,5,10\n\ninhibitor (nM),1,2\nA,0,3", ",1,2\nA,5,10"]
)
def test_an_unclear_substrate_is_the_layout_s_fault(write, more):
    with pytest.raises(hm.InputError, match=r"layout wells.csv doesn't say.*'pnpp.*'substrate \(uM\)'"):
        hm.fit(plate(), layout=write(f"pNPP {more}\n", "wells.csv"))


def test_concentrations_with_no_part_are_not_pooled(write):
    layout = write("substrate (uM),1,2\nA,5,5\n\nNaCl (mM),1,2\nA,0,100\n", "wells.csv")
    with pytest.raises(hm.InputError, match=r"wells.csv.*'nacl \(mM\)'.*--by nacl"):
        hm.convert(plate(), layout=layout, initial_rates=True)
    assert hm.convert(plate(), layout=layout, initial_rates=True, by="NaCl").readings == pytest.approx([1, 2], rel=1e-3)


def test_a_blank_among_the_amounts_overrides_the_template_s_sample(read):
    amounts = "substrate (uM),1,2\nA,5,blank\n\n"
    for text in ("role,1,2\nA,sample,sample\n\n" + amounts, amounts + "role,1,2\nA,sample,sample\n"):
        assert read(text).values["role"] == {"A1": "sample", "A2": "blank"}
    for other in ("role,1,2\nA,,high control\n", "enzyme (nM),1,2\nA,1,excluded\n"):
        with pytest.raises(hm.InputError, match="well A2 the role"):
            read(amounts + other)
