"""A scheme's text gives the curves that SciPy or a closed form gives, in any units, or an error that names the line."""

import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from support import central_differences, problem_for

import halfmax as hm
from halfmax.data.units import unit_text

TIME = np.linspace(0, 6, 13)
FULL = "E + S <-> ES : kon, koff\nES -> E + P : kcat"


def table(**columns):
    headers = {name.replace("__", " (") + ")" * ("__" in name): values for name, values in columns.items()}
    return pd.DataFrame(headers)


def predicted(text, data, values, **options):
    problem = problem_for(data, text, errors="constant", **options)
    return problem.predict(problem.layout.join({**values, "sigma": 1, "offset": 0}))


def units(text, data, **options):
    model = problem_for(data, text, errors="constant", **options).model
    return {each.name: unit_text(each.unit) for each in (*model.parameters, *model.derived)}


def test_stoichiometry_sources_and_sinks_follow_mass_action():
    text = "2 M <-> D : kf, kr; D + M -> 3X : k; -> M : 0.3; X -> : 0.5; M(0) = 2; observe y = X + D"

    def change(_, state):
        m, d, x = state
        pairing, making = 0.7 * m * m - 0.2 * d, 1.1 * d * m
        return [-2 * pairing - making + 0.3, pairing - making, 3 * making - 0.5 * x]

    _, d, x = solve_ivp(change, (0, 6), [2, 0, 0], t_eval=TIME, rtol=1e-11, atol=1e-13).y
    found = predicted(text, table(time=TIME, y=TIME), {"kf": 0.7, "kr": 0.2, "k": 1.1})
    assert found == pytest.approx(x + d, rel=1e-5, abs=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "A -> B : k; A(0) = 5; observe y = B",
        "A → B : k  # decay\r\n\r\nA( 0 )=5\r\nObserve Y = B",
        "A --> B : rate = k*A; A(0) = 5; observe y = A(0) - A",
        "dA/dt = -k*A; A(0) = start; start = 5; observe y = 5 - A",
        "d(y)/dt = k*(5 − y); observe y",
        "A' = -flow; B' = flow; flow = k*A; A(0) = 5; observe y = B",
        "d/dt(B) = k*(5 - B)*cos(2*pi); observe y = B",
        "A = B : k, 0; A(0) = 5; observe y = B",
        "dB/dt = 5*k*exp(-k*time); observe y = B",
    ],
)
def test_ways_to_write_one_model(text):
    assert predicted(text, table(time=TIME, y=TIME), {"k": 0.4}) == pytest.approx(5 * -np.expm1(-0.4 * TIME), abs=1e-6)


def test_conserved_amounts_stay_conserved():
    text = f"{FULL}; observe sites = E + ES; observe mass = S + ES + P"
    data = table(substrate=8.0, enzyme=0.5, time=TIME, sites=TIME, mass=TIME)
    found = predicted(text, data, {"kon": 1e4, "koff": 3e4, "kcat": 4}).reshape(2, -1)
    assert found == pytest.approx(np.array([[0.5], [8]]) + 0 * TIME, rel=1e-9)


def test_units_are_converted_and_worked_out():
    values = {"kon": 30, "koff": 50, "kcat": 20}
    plain = predicted(FULL, table(substrate=8.0, enzyme=0.05, time=TIME, product=TIME), values)
    mixed = table(substrate__uM=8.0, enzyme__nM=50.0, time__min=TIME, product__nM=TIME)
    assert predicted(FULL, mixed, values) == pytest.approx(1000 * plain, rel=1e-6)
    fixed = f"{FULL}; kon = 5e5 /(M*s); koff = 3000 1/h; E(0) = 0.00005 mM"
    assert predicted(fixed, mixed, values) == pytest.approx(1000 * plain, rel=1e-6)
    found = units(f"{FULL}; km = (koff + kcat)/kon", mixed)
    assert [found[name] for name in ("kon", "koff", "kcat", "km")] == ["1/(uM*min)", "1/min", "1/min", "uM"]


@pytest.mark.parametrize("line", ["observe product = 0.9*P", "observe product = f*P; f = 0.9", "S(0) = 0.9*substrate"])
def test_a_number_swallows_no_conversion(line):
    data = table(substrate__uM=10.0, time__h=TIME, product__nM=TIME)
    assert predicted(f"S -> P : k*q; q = 1; r = 1 /h; {line}", data, {"k": 1}) == pytest.approx(
        -9000 * np.expm1(-TIME), rel=1e-5
    )


def test_percentages_are_shares():
    data = pd.DataFrame({"time": TIME, "left (%)": TIME})
    for observed in ("100*f*A", "f*A"):
        text = f"A -> : k; A(0) = 100 %; f = 50 %; observe left = {observed}"
        assert predicted(text, data, {"k": 1})[0] == pytest.approx(50)


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("dN/dt = r*N*(1 - N/K); N(0) = N0; observe y = N", {"r": 3, "K": 1e9, "N0": 1e3}),
        (
            "S + I -> 2 I : beta/1e10; I -> : gamma; S(0) = 1e10 - I0; I(0) = I0; observe y = rho*I",
            {"beta": 4, "gamma": 1, "I0": 1e4, "rho": 0.2},
        ),
        ("A -> : k0*exp(-Ea/(8.314*temperature)); A(0) = 1e9; observe y = A", {"k0": 2e9, "Ea": 6e4}),
    ],
)
def test_default_priors_hold_textbook_values(text, truth):
    layout = problem_for(table(time=TIME, temperature=310.0, y=np.geomspace(1e3, 1e9, 13)), text).layout
    for name, value in truth.items():
        low, high = layout.priors[layout.blocks[name].positions[0]].quantile([0.025, 0.975])
        assert low < value < high, name


def test_only_a_columns_own_name_is_taken_from_the_table():
    text = "S -> P : 1/T; S(0) = S0; read; wait 1; add S = 5"
    assert set(units(text, table(substrate=10.0, time=TIME, product=TIME))) == {"T", "S0", "sigma", "offset"}
    assert set(units(text, table(S0=10.0, t=TIME, product=TIME))) == {"T", "sigma", "offset"}
    later = predicted("S -> P : k; read; wait 9; add S = 5", table(substrate=10.0, time=TIME, product=TIME), {"k": 1})
    assert later == pytest.approx(-10 * np.expm1(-TIME), rel=1e-5)


def test_a_day_that_goes_on_within_a_curve_is_no_repeat():
    text, data = "dA/dt = -k*A; A(0) = 5; observe y = A", table(time=TIME, y=TIME, day=TIME // 1)
    assert problem_for(data, text).model.repeats == []
    assert problem_for(pd.concat([data.assign(day=day) for day in "12"]), text).model.repeats == ["day"]


def test_a_bare_number_may_hide_a_unit():
    text = "dE/dt = -100*E*S + koff*C; dS/dt = -100*E*S + koff*C; dC/dt = 100*E*S - koff*C; S(0) = substrate; "
    data = table(substrate__uM=8.0, time__s=TIME, light__RFU=TIME)
    found = units(text + "E(0) = 0.1; observe light = gain*C + base", data)
    assert [found[name] for name in ("koff", "gain", "base")] == ["1/s", "RFU/uM", "RFU"]


def test_a_dose_per_kilogram_gives_a_volume_per_kilogram():
    data = pd.DataFrame({"dose (mg/kg)": 4.0, "time (h)": TIME, "conc (ug/L)": TIME})
    text = "body -> : cl/volume; body(0) = dose; observe conc = body/volume"
    assert (units(text, data)["volume"], units(text, data)["cl"]) == ("L/kg", "L/(kg*h)")
    assert predicted(text, data, {"volume": 0.5, "cl": 0.1}) == pytest.approx(8000 * np.exp(-0.2 * TIME), rel=1e-6)


def test_default_priors_hold_the_truth_and_move_with_the_units():
    text = "dS/dt = -beta*S*I/763; dI/dt = beta*S*I/763 - gamma*I; S(0) = 762; I(0) = 1; observe ill = I"
    days, hours = (problem_for(table(time=np.arange(1, 15) * each, ill=np.arange(14) * 20), text) for each in (1, 24))
    for name, truth in {"beta": 1.7, "gamma": 0.45}.items():
        low, high = days.layout.priors[days.layout.blocks[name].positions[0]].quantile([0.1, 0.9])
        assert low < truth < high
        in_hours = hours.layout.priors[hours.layout.blocks[name].positions[0]].quantile([0.1, 0.9])
        assert 24 * in_hours == pytest.approx([low, high])


def test_repeated_doses_add_up_and_a_trough_comes_before_its_dose():
    text = "A -> : k; read; add A = dose; repeat 3: wait 42 min, add A = dose; observe y = A"
    times = np.array([0, 0.3, 0.7, 1, 1.4, 2.1, 2.2, 5])
    since = times[:, None] - np.array([-1e-12, 0.7, 1.4, 2.1])
    expected = 2 * np.sum((since > 0) * np.exp(-0.5 * since), axis=1)
    assert predicted(text, table(dose=2.0, time__h=times, y=times), {"k": 0.5}) == pytest.approx(expected, rel=1e-6)


COVALENT = """
E + I -> EI : k
S -> P : rate = kcat*E*S
E(0) = 1e-9
wait before
dilute fold
add S = 10
wait 30 s
observe response = 100*P/control(P)
"""


def test_an_end_point_relative_to_its_control():
    dose, before, fold = np.array([0, 1, 2, 1.0]), np.array([1, 1, 3, 0.0]), np.array([2, 2, 5, 1.0])
    data = table(inhibitor=dose, before__min=before, fold=fold, response=dose)
    decay = 0.3 * dose / fold * 0.5 + 1e-12
    expected = 100 * np.exp(-0.3 * dose * before) * -np.expm1(-decay) / decay
    assert predicted(COVALENT, data, {"k": 0.3, "kcat": 1}) == pytest.approx(expected, rel=1e-5)


def test_a_dead_time_starts_the_reaction_early():
    problem = problem_for(table(substrate=8.0, time=TIME, product=TIME), "S -> P : k; wait 1; add S = substrate; read")
    wells = dict.fromkeys(problem.explicit.layout.blocks, 0.0) | {"well_substrate": 1.1, "well_gain": 1.0}
    values = problem.explicit.layout.join(wells | {"k": 0.4, "dead_time": 0.25, "well_dead_time": np.log(2)})
    assert problem.explicit.predict(values) == pytest.approx(8.8 * -np.expm1(-0.4 * (TIME + 0.5)), rel=1e-6)


@pytest.mark.parametrize("errors", ["constant", "combined", "log-normal", "poisson", "negative-binomial"])
def test_gradient_with_two_signals_and_every_kind_of_parameter(errors):
    text = "A -> B : k; B -> : ke; A(0) = a0; observe a = A; observe b = B + 1; per curve: a0; spread over curves: k"
    data = pd.concat(table(curve=name, time=TIME, a=np.arange(40, 1, -3), b=np.arange(1, 14)) for name in "xy")
    problem = problem_for(data, text, errors=errors)
    point = problem.to_points(np.array([prior.quantile(0.6) for prior in problem.layout.priors]))
    expected = central_differences(problem.log_density, point)
    assert problem.log_density_and_gradient(point)[1] == pytest.approx(expected, rel=2e-3, abs=0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("E + S <-> ES : kon", r"Line 1 .* has 1 rate constants .* needs two"),
        ("E + S <-> ES : kon, koff\nSE -> E + P : kcat", r"Line 2 .* needs 'SE', which starts at zero"),
        ("S -> P : k\n\nQ(0) = 1", r"Line 3 .* names 'Q', which is in no reaction"),
        ("S -> E* : k", r"Line 1 .* has 'E\*' for a species"),
        ("S -> X -> P : k", "two arrows"),
        ("S -> P : k\nkm = kcta/k", r"Line 2 .* uses 'kcta'"),
        ("S -> P : a\na = 2*b\nb = a/2", "closes a circle"),
        ("S -> P : k\nobserve product = p", r"Line 2 .* uses no species or state. Did you mean 'P'"),
        ("S -> P : k\nobserve light = P", "no 'light' column"),
        ("S -> P : k\ndP/dt = k", r"Line 2 .* which its reactions set"),
        ("S -> P : k\nS(0) = 1\nS(0) = 2", r"Line 3 .* a second time"),
        ("S -> P : k\nS = 5", r"Line 2 .* write S\(0\)"),
        ("S -> P : k\nsubstrate = 5", r"Line 2 .* is a column"),
        ("S -> P : k\nwait lag\nread", r"Line 2 .* 'lag', but a duration can't be fitted"),
        ("S -> P : k\nwait 5", "doesn't say when the table's time is zero"),
        ("S -> P : k\ndilute 0.8", r"Line 2 .* comes to 0.8"),
        ("S -> P : k\nper curve: q", r"Line 2 .* names 'q'"),
        ("S -> P : k\nS(0) = 5 mg", r"Line \d|taken to observe"),
        ("S -> P : k*control(P)", "control"),
        ("S -> P : __import__('os')", r"Line 1 .* calls"),
        ("S -> P : 2/d", "may be a unit or a name"),
        ("S -> P : k; control substrate = 0", "has no effect"),
        ("S -> P : k*S", "multiplied by S again"),
        ("S -> P : k; S(0) = enzyme/1000", "Line 2 .* looks like a change of units"),
        ("S -> P : k; k = 5 xy", "no unit that halfmax knows"),
        ("S -> P : sigma", "needs for itself"),
        ("S -> P : k\nmix well", r"Line 2 .* can't be read"),
        ("dA/dt = -k*A", "observes nothing"),
    ],
)
def test_errors_name_the_line_and_the_name(text, message):
    data = table(substrate__uM=8.0, enzyme__nM=5.0, time__min=TIME, product__uM=TIME)
    with pytest.raises(hm.InputError, match=message):
        problem_for(data, text, errors="constant")


@pytest.mark.parametrize(
    "text",
    [
        "S -> P : a0\n" + "\n".join(f"a{n} = a{n + 1}*a{n + 1} + a{n + 1}" for n in range(40)),
        "S -> P : a0\n" + "\n".join(f"a{n} = exp(a{n + 1})" for n in range(250)),
        "S -> P : k\nrepeat 999999999: wait 1",
        "S -> P : k\n" + "\n".join(f"A{n} -> A{n + 1} : k" for n in range(100)),
        "S -> P : k\n" * 100_000,
    ],
    ids=["doubling", "chain", "steps", "states", "length"],
)
def test_limits_are_refused_quickly(text):
    began = time.process_time()
    with pytest.raises(hm.InputError, match=r"limit|Simplify|too long"):
        problem_for(table(substrate=8.0, time=TIME, product=TIME), text)
    assert time.process_time() - began < 5


_WORDS = "S P E k 2 0 1e9 uM min -> <-> : , + * / ( ) = (0) ' dS/dt wait read add dilute repeat observe control product"


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(_WORDS.split()), min_size=1, max_size=6).map(" ".join), max_size=2))
def test_any_text_gives_a_model_or_a_clear_error(lines):
    from halfmax.data.tracks import Tracks
    from halfmax.models.choices import Choices
    from halfmax.models.schemes.building import build_scheme
    from halfmax.models.schemes.syntax import parse_scheme

    tracks = Tracks.of(hm.read(table(substrate__uM=8.0, time__min=TIME, product__uM=TIME)))
    try:
        outcome = build_scheme(parse_scheme("\n".join(["S -> P : k", *lines])), tracks, Choices("constant")).equation
    except hm.InputError as error:
        outcome = str(error)
    assert outcome.startswith("S -> P : k") or outcome.endswith((".", "?"))
