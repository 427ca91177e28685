"""EnzymeML documents as input."""

import copy
import json
import random
from dataclasses import replace

import numpy as np
import pytest
from support import MM, curves, problem_for

import halfmax as hm
from halfmax.data.dataset import RAW, SUBSTRATE_LEFT, Status
from halfmax.data.enzymeml import read_enzymeml
from halfmax.data.roles import Roles
from halfmax.data.tracks import Tracks
from halfmax.models.choices import Choices
from halfmax.models.expressions import evaluate
from halfmax.models.schemes.building import build_scheme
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
    assert (data.readings.tolist(), data.numbers("added_product")[-1]) == ([0, 1, 2] * 2, 5)
    assert "observe product = (red - red(0))*0.5" in data.own_model


@pytest.mark.parametrize("followed", [{"product": "red"}, {"substrate_left": "dye"}])
def test_added_product_counts_like_the_product_that_is_made(read, followed):
    content = routed((DYE, {"red": 4}))
    content["reactions"][0]["kinetic_law"] = {"equation": "k * dye / (1 + red / kp)"}
    wells(content)[1][2] = entry("red", 40, [40, 46, 52], prepared=40)
    data = read(content, **followed)
    # As much as 10 of the substrate would have made.
    assert data.numbers("added_product")[-1] == 10
    table = as_product(data) if data.response == SUBSTRATE_LEFT else data
    model = build_scheme(parse_scheme(data.own_model), Tracks.of(table), Choices("constant"))
    [start] = [state.initial for state in model.states if state.name.endswith("red")]
    assert evaluate(start, {**model.constants, "added_product": 10}.get) == 40


def test_an_added_product_of_open_yield_keeps_its_own_name(read):
    content = routed((DYE, RED), (DYE, A), (A, {"red": 2}))
    wells(content)[1][2] = entry("red", 40)
    data = read(content, substrate_left="dye")
    assert ("added_product" in data.columns, data.numbers("red")[-1]) == (False, 40)


def test_stoichiometry_counts_through_several_steps(read):
    content = document()
    content["small_molecules"].append({"id": "half"})
    content["reactions"][0]["products"] = [{"species_id": "half", "stoichiometry": 2}]
    content["reactions"].append({"id": "q", "reactants": [{"species_id": "half"}], "products": [{"species_id": "red"}]})
    for well in wells(content):
        well[2] = entry("red", 0, [0, 2, 4])
    assert read(content).readings.tolist() == [0, 1, 2] * 2


def routed(*reactions, **reading):
    """Each reaction is its reactants, its products, and perhaps that it is reversible."""
    content = document()
    content["small_molecules"] += [{"id": "a"}, {"id": "b"}]
    content["reactions"] = [
        {"id": f"r{number}", "reversible": len(each) > 2}
        | {
            key: [{"species_id": name, "stoichiometry": count} for name, count in side.items()]
            for key, side in zip(("reactants", "products"), each, strict=False)
        }
        for number, each in enumerate(reactions, 1)
    ]
    for well in wells(content):
        well[2] = entry("red", 0, [0, 6, 12], **reading)
    return content


DYE, A, B, RED = ({name: 1} for name in ("dye", "a", "b", "red"))


@pytest.mark.parametrize(
    ("reactions", "made"),
    [
        ([(DYE, A), (DYE, B), (A, {"red": 2}), (B, {"red": 2})], 2),
        ([(DYE, A | B), (A, RED), (B, {"red": 2})], 3),
        ([(DYE, A | RED), (A, RED)], 2),
        ([(DYE, {"a": 2, "b": 2}), (A | B, RED)], 2),
        ([(DYE, {"red": 2}), (DYE, A), (RED, B)], 2),
        ([(DYE | {"lac": 1}, A), (A, {"lac": 1, "b": 2}), (B, RED), (RED, B)], 2),
        ([(DYE, A), ({"red": 2}, A, "reversible")], 2),
    ],
)
def test_stoichiometry_counts_over_all_routes(read, reactions, made):
    assert read(routed(*reactions), product="red").readings[:3] == pytest.approx(np.array([0, 6, 12]) / made)


def test_a_signal_of_the_product_counts_its_stoichiometry_too(read):
    assert read(routed((DYE, {"red": 2}), data_type="absorbance")).readings[:3].tolist() == [0, 3, 6]


def test_routes_of_unlike_yield_are_refused(read):
    content = routed((DYE, RED), (DYE, A), (A, {"red": 2}))
    with pytest.raises(hm.InputError, match=r"'r1'.*'r3'.*how much 'dye' one 'red'.*substrate_left"):
        read(content)
    assert read(content, substrate_left="dye").readings[:3].tolist() == [10, 8, 7]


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


def test_damaged_documents_give_a_table_or_an_error(read, tmp_path):
    fitted = hm.fit(curves(), MM, enzyme="2nM", **PLAIN)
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
