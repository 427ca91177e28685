import copy
import csv
import json
import os
import random
import subprocess
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import MM, curves, problem_for, rates

import halfmax as hm
from halfmax.data.dataset import RAW, SUBSTRATE_LEFT, Status
from halfmax.data.enzymeml import read_enzymeml
from halfmax.data.roles import Roles
from halfmax.data.sheets import open_sheets
from halfmax.models.schemes.syntax import parse_scheme

PLAIN = {"errors": "constant", "p0": "zero", "offset": "none", "draws": 200}


def unit(name, *bases):
    keys = ("kind", "exponent", "scale", "multiplier")
    return {"name": name, "base_units": [dict(zip(keys, each, strict=False)) for each in bases]}


UM, MILLI = (unit("", ("mole", 1, scale), ("litre", -1, 0)) for scale in (-6, -3))
SECOND, MINUTE = unit("s", ("second", 1)), unit("min", ("second", 1, 1, 60))  # as pyenzyme writes it


def entry(species, initial, data=None, **more):
    read = {"data": data, "time": [0, 60, 120], "time_unit": SECOND} if data else {}
    return {"species_id": species, "initial": initial, "data_unit": UM, "data_type": "concentration", **read, **more}


def document():
    law = {"species_id": "r", "equation": "kcat * lac * dye / (Km + dye)", "equation_type": "rateLaw"}
    sides = {"reactants": [{"species_id": "dye", "stoichiometry": 1}], "products": [{"species_id": "red"}]}
    wells = [[entry("dye", s, [s, 0.8 * s, 0.7 * s]), entry("lac", 0.1), entry("red", 0)] for s in (10, 20)]
    return copy.deepcopy(
        {
            "proteins": [{"id": "lac"}],
            "small_molecules": [{"id": "dye", "name": "Blue dye"}, {"id": "red"}, {"id": "salt"}],
            "reactions": [{"id": "r", "kinetic_law": law, **sides}],
            "parameters": [{"id": "kcat", "symbol": "kcat", "value": 777, "upper_bound": 888}],
            "measurements": [
                {
                    "id": f"m{n}",
                    "name": f"A{n}",
                    "ph": 7,
                    "temperature": 25,
                    "temperature_unit": "C",
                    "species_data": each,
                }
                for n, each in enumerate(wells, 1)
            ],
        }
    )


def wells(content):
    return [each["species_data"] for each in content["measurements"]]


@pytest.fixture
def read(write):
    return lambda content, **columns: read_enzymeml(write(json.dumps(content), "doc.json"), Roles(columns))


def as_product(data):
    made = data.with_column("product", data.numbers("substrate") - data.readings, data.unit("substrate"))
    columns = {name: column for name, column in made.columns.items() if name != SUBSTRATE_LEFT}
    return replace(made, columns=columns, response="product")


def test_slac_gives_its_published_constants(shared):
    data = read_enzymeml(next((shared / "data/slac").glob("*.json")), Roles())
    assert (len(data), data.count("curve"), data.response) == (264, 24, SUBSTRATE_LEFT)
    assert data.own_model.endswith("observe product = abts(0) - abts\n")
    fit = hm.fit(as_product(data), data.own_model, **PLAIN).best
    for name, value, error in (("k_cat", 0.8566, 0.0182), ("K_M", 82.45, 2.59), ("k_ie", 0.001244, 0.000051)):
        assert fit.parameters[name].median == pytest.approx(value, abs=0.5 * error)
    assert [fit.parameters[name].unit for name in ("k_cat", "K_M")] == ["1/s", "uM"]


def test_columns_and_model(read):
    data = read(document())
    headers = ["curve", "substrate (uM)", "enzyme (uM)", "ph", "temperature (°C)", "time (s)", "substrate left (uM)"]
    assert list(map(data.header, data.names)) == headers
    assert data.own_model.splitlines() == [
        "dye -> red : rate = kcat * enzyme * dye / (Km + dye)",
        "dye(0) = substrate",
        "red(0) = 0",
        "observe product = dye(0) - dye",
    ]


@pytest.mark.parametrize(
    "milli",
    [
        MILLI,
        "mmol / l",
        unit("mmol / l", ("mole", 1, -3), ("litre", -1, 1)),
        unit("", ("mole", 1, -6), ("litre", -1, 0, 0.001)),
    ],
)
def test_measurements_in_other_units(read, milli):
    content = document()
    wells(content)[1][0] = entry("dye", 0.02, [0.02, None, 0.014], data_unit=milli, time=[0, 1, 2], time_unit=MINUTE)
    content["measurements"][1] |= {"temperature": 303.15, "temperature_unit": unit("K", ("kelvin", 1)), "name": "A1"}
    data = read(content)
    assert data.readings[3:] == pytest.approx([20, np.nan, 14], nan_ok=True)
    assert [data.numbers(name)[-1] for name in ("substrate", "time", "temperature")] == pytest.approx([20, 120, 30])
    assert (data.status[4], set(data.labels("curve"))) == (Status.MISSING, {"m1", "m2"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data_unit": {**MILLI, "name": "umol / l"}}, "is named 'umol / l', but its base units make 1 mM"),
        ({"data_unit": unit("", ("mole", 1, -3), ("litre", -1, 1))}, "scale of 1"),
        ({"data_unit": "mg/mL"}, "can't be converted"),
        ({"data_unit": None}, "can't be converted"),
        ({"time": [0, 1]}, "3 values in 'data' and 2 in 'time'"),
        ({"data": [1, "2", 3]}, "measurement 2, species 'dye' has '2' in 'data'"),
        ({"data_type": "conversion"}, "data_type 'conversion'"),
        ({"data_type": "absorbance"}, "one kind"),
        ({"species_id": "die"}, "'die', which is no protein"),
        ({"initial": None}, "no starting amount of 'dye'"),
    ],
)
def test_faults_are_named(read, change, message):
    content = document()
    wells(content)[1][0] |= change
    with pytest.raises(hm.InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("PK", "old.omex", "pyenzyme"),
        ('{"measurement_dict": {}}', "old.json", "version 1"),
        ("[1, 2]", "list.json", "no EnzymeML"),
        ('{"measurements": [', "cut.json", "line 1 is not valid JSON"),
        ('{"proteins": [], "proteins": []}', "twice.json", "twice"),
        pytest.param("[" * 200_000, "deep.json", "nested", id="deep"),
    ],
)
def test_other_files_are_refused(write, text, name, message):
    with pytest.raises(hm.InputError, match=message):
        read_enzymeml(write(text, name), Roles())


def test_product_is_preferred_unless_simulated(read):
    content = document()
    for well in wells(content):
        well[2] = entry("red", 0.1, [0.1, 2, 4])
    data = read(content)
    assert (data.response, "added_product" in data.names, data.own_model.split("\n")[-2]) == (
        "product",
        False,
        "observe product = red",
    )
    assert read(content, substrate_left="Blue dye").response == SUBSTRATE_LEFT
    for well in wells(content):
        well[2] |= {"is_simulated": True, "initial": 0}
    assert read(content).response == SUBSTRATE_LEFT


def test_added_product_and_stoichiometry(read):
    content = document()
    wells(content)[0][2], wells(content)[1][2] = entry("red", 0, [0, 2, 4]), entry("red", 10, [10, 12, 14])
    with pytest.raises(hm.InputError, match="--column added_product=SPECIES"):
        read(content)
    assert read(content, added_product="red").readings.tolist() == [0, 2, 4] * 2
    wells(content)[1][2]["prepared"], content["reactions"][0]["products"][0]["stoichiometry"] = 10, 2
    data = read(content)
    assert (data.readings.tolist(), data.numbers("added_product")[-1]) == ([0, 1, 2] * 2, 10)
    assert "observe product = (red - red(0))*0.5" in data.own_model


def test_stoichiometry_counts_through_several_steps(read):
    content = document()
    content["small_molecules"].append({"id": "half"})
    content["reactions"][0]["products"] = [{"species_id": "half", "stoichiometry": 2}]
    content["reactions"].append({"id": "q", "reactants": [{"species_id": "half"}], "products": [{"species_id": "red"}]})
    for well in wells(content):
        well[2] = entry("red", 0, [0, 2, 4])
    assert read(content).readings.tolist() == [0, 1, 2] * 2


def test_absorbance_is_no_concentration(read):
    content = document()
    for well in wells(content):
        well[0] |= {"data_type": "absorbance", "data": [0.9, 0.8, 0.7]}
    data = read(content)
    assert (data.response, data.unit(RAW), data.largest("substrate")) == (RAW, None, 20)
    wells(content)[0][0]["initial"] = 0.9
    with pytest.raises(hm.InputError, match="'prepared'"):
        read(content)


def test_open_parts_are_asked_for(read):
    content = document()
    wells(content)[1].append(entry("salt", 5))
    assert read(content).labels("salt").tolist() == ["0"] * 3 + ["5"] * 3
    content["reactions"][0]["modifiers"] = [{"species_id": "salt", "role": "inhibitor"}]
    assert read(content).largest("inhibitor") == 5
    del content["reactions"]
    with pytest.raises(hm.InputError, match="--column substrate=SPECIES"):
        read(content)
    assert read(content, substrate="dye").own_model is None
    with pytest.raises(hm.InputError, match="--column product=SPECIES"):
        read(content, substrate="salt")


def test_differential_equations_and_awkward_names(read):
    content = document()
    del content["reactions"][0]["kinetic_law"]
    equations = [
        ("dye", "-rate * lac * exp(-lambda*t)", "ode"),
        ("rate", "pH_k * dye(t) / (Substrate + dye + total/Km_substrate)", "assignment"),
        ("total", "2*dye", "initialAssignment"),
        ("kcat", "777", "assignment"),
        ("pH_k", "1/s * kcat", "assignment"),
    ]
    content["equations"] = [dict(zip(("species_id", "equation", "equation_type"), e, strict=True)) for e in equations]
    data = read(content)
    fitted = problem_for(as_product(data), data.own_model, **PLAIN).model.parameters
    assert {each.name for each in fitted} == {"s", "kcat", "Substrate_2_fit", "Km_substrate_fit", "lambda_2", "sigma"}


@pytest.mark.parametrize(
    "text", ["k; k = 5", "k\nk = 5", "k # no", "k\u2028wait 5", "k -> x", "control(dye)", "dye(0)"]
)
def test_no_text_adds_a_line(read, text):
    content = document()
    content["reactions"][0]["kinetic_law"]["equation"] = text
    data = read(content)
    assert "left out" in data.notes[-1] if data.own_model is None else len(data.own_model.splitlines()) == 4
    renamed = read(json.loads(json.dumps(document()).replace('"red"', json.dumps(text))))
    assert len(parse_scheme(renamed.own_model).lines) == 4


def test_damaged_documents_give_a_table_or_an_error(read, fitted, tmp_path):
    rng, ours = random.Random(1), json.loads(hm.export(fitted, tmp_path / "ours.json").read_text())
    ours["measurements"] = ours["measurements"][:2]
    others = [None, True, 0, -1, 1e49, 1e-320, 1e400, float("nan"), "", "dye", "enzyme", "ode", "\ud800", [], [[]], {}]

    def places(value):
        for key in range(min(len(value), 4)) if isinstance(value, list) else value if isinstance(value, dict) else ():
            yield value, key
            yield from places(value[key])

    tables = 0
    for _ in range(600):
        content = json.loads(json.dumps(rng.choice([document(), ours])))
        for _ in range(rng.randint(1, 4)):
            (owner, key), (donor, other) = rng.choices(list(places(content)), k=2)
            owner[key] = copy.deepcopy(rng.choice([donor[other], *others]))
            if rng.random() < 0.4:
                del owner[key]
        try:
            data = read(content)
            tables += 1
            parse_scheme(data.own_model or "A -> P : k")
        except hm.InputError:
            pass
    assert tables > 100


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
    assert list(book) == ["Constants", "Comparison", "Data", "Findings"]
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
