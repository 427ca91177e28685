import contextlib
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import MM, RATES, curves, holds, problem_for, rates

import halfmax as hm
from halfmax.data.units import unit_text
from halfmax.engine.native import cache_folder
from halfmax.models.expressions import Call, Name, Number, evaluate, to_text
from halfmax.models.formulas import parse_expression

GRID = pd.DataFrame(
    {
        "substrate (uM)": [1, 2, 4, 8],
        "inhibitor (nM)": [0, 5, 10, 20],
        "enzyme (pM)": [100, 200, 100, 200],
        "Temperature (K)": [290, 300, 305, 310],
        "rate (uM/min)": [1, 2, 3, 5],
    }
)


@pytest.mark.parametrize(
    ("formula", "units"),
    [
        ("vmax*substrate/(km*(1 + inhibitor/ki) + substrate)", {"vmax": "uM/min", "km": "uM", "ki": "nM"}),
        ("kcat*enzyme*substrate/(km + substrate)", {"kcat": "1/min", "km": "uM"}),
        ("a*substrate^n/(k^n + substrate^n)", {"a": "uM/min", "k": "uM", "n": None}),
        ("a*substrate/(1 + b*substrate + c*substrate^2)", {"a": "1/min", "b": "1/uM", "c": "1/uM^2"}),
        ("a*exp(-theta/Temperature)", {"a": "uM/min", "theta": "K"}),
        ("a*substrate/(5 + substrate)", {"a": "uM/min"}),
    ],
)
def test_parameters_get_their_units_by_dimensional_analysis(formula, units):
    found = problem_for(GRID, f"rate = {formula}").model.parameters
    assert {each.name: unit_text(each.unit) for each in found if each.role == "constant"} == units


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a*enzyme*substrate/(b + substrate)", lambda s, i, e: 2 * e * 1e-6 * s / (3 + s)),
        ("a*inhibitor/(inhibitor + enzyme + b)", lambda s, i, e: 2 * i / (i + e * 1e-3 + 3)),
        ("a/(1 + b*inhibitor/substrate)", lambda s, i, e: 2 / (1 + 3 * i * 1e-3 / s)),
        ("a*b/(1 + inhibitor/substrate)", lambda s, i, e: 6 / (1 + i * 1e-3 / s)),
        ("a*b*exp(-inhibitor/substrate)", lambda s, i, e: 6 * np.exp(-i * 1e-3 / s)),
    ],
)
def test_columns_in_different_units_are_converted_where_they_meet(formula, expected):
    problem = problem_for(GRID, f"rate = {formula}", errors="constant")
    predicted = problem.predict(problem.layout.join({"a": 2, "b": 3, "sigma": 1}))
    assert predicted == pytest.approx(expected(*GRID.to_numpy().T[:3]))


def test_a_formula_gives_the_same_numbers_as_the_law_that_it_spells():
    formula = "rate = vmax*S/(km + S)"
    fits = hm.fit(rates(), [MM, formula])
    assert fits[formula].parameters == fits[MM].parameters


def test_a_formula_may_give_the_product_itself():
    time = np.linspace(0, 5, 40)
    product = 8 * -np.expm1(-0.7 * time) + 0.05 * np.random.default_rng(0).normal(size=40)
    formula = "product = top*(1 - exp(-k*time))"
    fit = hm.fit(pd.DataFrame({"time (s)": time, "product (uM)": product}), formula, errors="constant")[formula]
    assert holds(fit.parameters["k"], 0.7)
    assert fit.parameters["k"].unit == "1/s"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("rate = __import__('os').system('true')", "not arithmetic"),
        ("rate = open('x', 'w')", "calls 'open'"),
        ("rate = substrate.real*k", "not arithmetic"),
        ("rate = (lambda: 1)()", "not arithmetic"),
        ("rate = [k][0]*substrate", "not arithmetic"),
        ("rate = k*substrate; import os", "can't be read"),
        ("rate = k*substrate if k else 1", "not arithmetic"),
        ("rate = 9^9^9^9*k*substrate", "not a finite number"),
        ("rate = k*(substrate", "brackets"),
        ("rate = " + "k*(" * 60 + "substrate" + ")" * 60, "nested"),
        ("rate = " + "k*substrate + " * 200 + "1", "limit is 1,000"),
        ("rate = vmax*x/(km + x)", "uses no column"),
        ("rate = vmax*substrate/(km + substrat)", "Did you mean 'substrate'"),
        ("rate = vmax*substrate/(km + product)", "needs the column 'product'"),
        ("rate = sigma*substrate", "Rename it"),
        ("rate = k*(substrate + temperature)", "units differ"),
        ("rate = k*log(inhibitor - inhibitor)", "no finite value"),
        ("rate = a*e^(-substrate/k)", "Write exp"),
        ("y = k*substrate", "must start with"),
        ("michaelis-menton", "Did you mean 'michaelis-menten'"),
    ],
)
def test_bad_formulas_say_what_is_wrong(formula, message):
    with pytest.raises(hm.InputError, match=message):
        hm.fit(GRID, formula)


trees = st.recursive(
    st.sampled_from([Name("a"), Name("b"), Number(2.5), Number(-1.5)]),
    lambda part: (
        st.builds(Call, st.sampled_from("+-*/^"), st.tuples(part, st.just(Name("a")) | part))
        | st.builds(Call, st.sampled_from(["negative", "abs"]), st.tuples(part))
    ),
    max_leaves=8,
)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(trees)
def test_printed_formulas_read_back_with_the_same_value(tree):
    known = {"a": 1.3, "b": 0.7}.__getitem__
    with contextlib.suppress(hm.InputError):
        assert evaluate(parse_expression(to_text(tree)), known) == pytest.approx(evaluate(tree, known), nan_ok=True)


def test_no_user_text_reaches_generated_source():
    problem_for(curves(), "rate = peculiar_name*substrate")
    sources = [path.read_text() for path in cache_folder().glob("*.py")]
    assert sources
    assert not any("peculiar_name" in source or "substrate" in source for source in sources)


def test_processes_fill_an_empty_cache_together_and_new_data_compiles_nothing(write, tmp_path):
    cache, command = tmp_path / "cache", [sys.executable, "-m", "halfmax", "fit", "--json", "-m", "hill"]
    environment = {**os.environ, "HALFMAX_CACHE": str(cache)}
    runs = [subprocess.Popen([*command, write(RATES)], env=environment, stdout=subprocess.PIPE) for _ in range(3)]
    assert len({run.communicate()[0] for run in runs}) == 1
    assert [run.returncode for run in runs] == [0, 0, 0]

    def compiled():
        return {path: path.stat().st_mtime_ns for path in cache.rglob("*") if path.suffix in (".py", ".nbc")}

    before = compiled()
    other = write(rates().rename(columns={"substrate (uM)": "substrate (mM)"}).to_csv(index=False), "other.csv")
    subprocess.run([*command, other, "--prior", "h=Gamma(2, 2)"], env=environment, check=True, capture_output=True)
    assert before
    assert compiled() == before
