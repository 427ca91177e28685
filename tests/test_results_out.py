"""Results as CSV, as workbooks and as EnzymeML."""

import csv
import json
import os
import subprocess
import zipfile

import pandas as pd
import pytest
from support import MM, curves, problem_for, rates
from test_enzymeml import PLAIN

import halfmax as hm
from halfmax.data.enzymeml import read_enzymeml
from halfmax.data.roles import Roles
from halfmax.data.sheets import open_sheets


@pytest.fixture(scope="module")
def fitted():
    return hm.fit(curves(), MM, enzyme="2nM", **PLAIN)


@pytest.fixture(scope="module")
def groups():
    names = ["=1+1", "http://example.org", "<r>x</r>"]
    table = pd.concat(rates(seed).assign(variant=name) for seed, name in enumerate(names))
    table = pd.concat([table, rates().head(1).assign(variant="@lone")]).assign(note="=A1")
    return hm.fit(table, [{"law": MM, "name": "=model"}, "hill"], by="variant", errors="constant", draws=200)


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_csv(groups, tmp_path):
    rows = rows_of(hm.export(groups, tmp_path / "out.csv"))
    [km] = [row for row in rows if (row["group"], row["model"], row["parameter"]) == ("'=1+1", "'=model", "km")]
    own = groups["=1+1"]
    assert (float(km["median"]), km["unit"], km["passed"]) == (own["=model"].parameters["km"].median, "uM", "True")
    assert float(km["probability"]) == own.ranking.probabilities["=model"]
    assert (rows[-1]["group"], rows[-1]["error"]) == ("'@lone", groups.errors["@lone"])


def test_workbook(groups, tmp_path):
    path = hm.export(groups, tmp_path / "out.xlsx")
    book = {sheet.name: sheet.rows for sheet in open_sheets(path)}
    assert list(book) == ["Constants", "Comparison", "Data", "Findings", "Summary"]
    headers, *rows = book["Data"]
    data = pd.DataFrame(rows, columns=headers)
    assert (data["Fitted: hill"] + data["Residual: hill"]).tolist() == pytest.approx(data["rate (uM/min)"].tolist())
    assert (len(data), set(data["note"])) == (48, {"=A1"})
    with zipfile.ZipFile(path) as archive:
        text = b"".join(map(archive.read, archive.namelist()))
    assert [mark for mark in (b"<f>", b"<hyperlink", b"<r>") if mark in text] == []


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.json"])
def test_only_unchanged_exports_are_replaced(fitted, groups, tmp_path, name):
    path = hm.export(groups, tmp_path / name)
    hm.export(fitted, path)
    path.write_bytes(edited := path.read_bytes() + b"\n")
    with pytest.raises(hm.InputError, match="Choose another name"):
        hm.export(fitted, path)
    assert path.read_bytes() == edited


def test_command(halfmax, tmp_path):
    pd.concat(curves(seed).assign(variant=name) for seed, name in enumerate("ab")).to_csv("in.csv", index=False)
    options = ["-m", MM, "--by", "variant", *(f"--{name}={value}" for name, value in PLAIN.items())]
    assert [halfmax("export", "in.csv", name, *options)[0] for name in ("in.csv", "out.pdf", "a.csv")] == [2, 2, 0]
    halfmax("fit", "in.csv", "--out", "result", *options)
    assert halfmax("export", "result", "b.csv")[0] == 0
    assert rows_of(tmp_path / "a.csv") == rows_of(tmp_path / "b.csv")
    for name, more in (("apart.json", []), ("joint.json", ["--share", "km"]), ("joint.csv", ["--share", "km"])):
        assert halfmax("export", "in.csv", name, *options, *more)[0] == 0
    for name in ("apart.json", "joint.json"):
        data = read_enzymeml(tmp_path / name, Roles())
        assert (data.count("curve"), data.count("group"), data.own_model) == (10, 2, None)
        assert "vmax[b]" in [each["name"] for each in json.loads((tmp_path / name).read_text())["parameters"]]
    assert [row["group"] for row in rows_of(tmp_path / "joint.csv") if row["parameter"] == "km"] == ["a", "b"]


def test_findings_name_their_group(halfmax):
    table = pd.concat(rates(seed).assign(variant=name) for seed, name in enumerate("ab")).reset_index(drop=True)
    table.loc[20, "rate (uM/min)"] = None
    table.to_csv("in.csv", index=False)
    err = halfmax("export", "in.csv", "out.csv", "-m", MM, "--by", "variant", "--errors", "constant", "--draws", 200)[2]
    assert [line.split(":")[0] for line in err.splitlines() if "line 22" in line] == ["b"]


def inhibited():
    design = {"substrate (uM)": [3, 10, 40], "inhibitor (nM)": [0, 200], "enzyme (nM)": [5, 10], "time (min)": range(9)}
    return hm.simulate("slow-binding", {"vmax": 4, "km": 10, "ki": 50, "koff": 0.1}, design, noise=0.003)


@pytest.mark.parametrize(
    "model",
    [
        "slow-binding",
        "competitive+lag",
        "S -> 2 P : rate = kcat*enzyme*S/(km*(1 + inhibitor/ki) + S); km = 10000 nM",
        "dA/dt = -k*enzyme*A/(1 + inhibitor/ki); A(0) = substrate; observe product = A(0) - A",
    ],
)
def test_a_document_reads_back_to_the_same_readings_and_curves(model, tmp_path):
    fit = (fits := hm.fit(inhibited(), model, **PLAIN)).best
    path = hm.export(fits, tmp_path / "out.json")
    data = read_enzymeml(path, Roles())
    assert (data.readings.tolist(), data.numbers("time").tolist()) == (
        fit.data.readings.tolist(),
        fit.data.numbers("time").tolist(),
    )
    assert data.numbers("inhibitor") == pytest.approx(fit.data.numbers("inhibitor") / 1000)
    written = {each["symbol"]: each["value"] for each in json.loads(path.read_text())["parameters"]}
    again = problem_for(data, data.own_model, **PLAIN)
    medians = {name: each.median for name, each in fit.parameters.items()}
    assert again.predict(again.layout.join({**written, "sigma": 1})[None]) == pytest.approx(
        fit.problem.predict(fit.problem.layout.join(medians)[None]), rel=1e-4, abs=1e-5
    )


def test_what_enzymeml_cannot_hold(halfmax, tmp_path):
    rates().to_csv("rates.csv", index=False)
    status, _, err = halfmax("export", "rates.csv", "rates.json", "-m", MM, "--errors", "constant")
    content = json.loads((tmp_path / "rates.json").read_text())
    assert (status, "no place for initial rates" in err, content["measurements"]) == (0, True, [])
    assert content["reactions"][0]["kinetic_law"]["equation"] == "vmax*substrate/(km + substrate)"
    doses = rates().set_axis(["inhibitor (uM)", "rate"], axis=1)
    with pytest.raises(hm.InputError, match="no substrate column"):
        hm.export(hm.fit(doses, errors="constant", draws=200), "doses.json")


@pytest.mark.skipif("PYENZYME_PYTHON" not in os.environ, reason="PYENZYME_PYTHON names no Python that has pyenzyme")
def test_pyenzyme_reads_the_documents_and_halfmax_reads_its_copy(fitted, groups, tmp_path):
    script = (
        "import sys, pyenzyme as pe\n"
        "for name in sys.argv[1:]:\n"
        "    pe.write_enzymeml(pe.read_enzymeml(name), name.replace('.json', '-copy.json'))"
    )
    paths = [hm.export(each, tmp_path / f"{count}.json") for count, each in enumerate((fitted, groups))]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([os.environ["PYENZYME_PYTHON"], "-c", script, *paths], check=True, env=environment)
    for path in paths:
        ours, theirs = (
            json.loads(each.read_text())["parameters"] for each in (path, path.with_stem(f"{path.stem}-copy"))
        )
        assert [(p["name"], p["value"], p["stderr"]) for p in theirs] == [
            (p["name"], p["value"], p["stderr"]) for p in ours
        ]
    assert (
        read_enzymeml(tmp_path / "0-copy.json", Roles()).to_frame().equals(read_enzymeml(paths[0], Roles()).to_frame())
    )
