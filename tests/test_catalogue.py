"""Every law and artefact faces the same tests, against its equations written again for SciPy."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from support import MM, central_differences, problem_for

import halfmax as hm
from halfmax.models.catalogue import ARTEFACTS, CATALOGUE, find_law
from halfmax.models.expressions import evaluate
from halfmax.reporting.catalogue_text import catalogue_page

SUBSTRATE = {"substrate (uM)": [2.5, 6, 15, 40, 100]}
INHIBITOR = {"substrate (uM)": [4, 15, 60], "inhibitor (nM)": [0, 10, 40, 160]}
TWO = {"substrate (uM)": [3, 10, 40], "substrate b (mM)": [0.05, 0.2, 1]}
ADDED = {"substrate (uM)": [4, 15, 60], "added product (uM)": [0, 15, 60]}
PH = {"ph": np.linspace(4, 10, 13)}
USUAL = {"vmax": 100, "km": 10}
TIME = np.linspace(0, 1, 21)


def mm(s, km=10):
    return 100 * s / (km + s)


def bound(total, other, kd):
    return (total + other + kd - np.sqrt((total + other + kd) ** 2 - 4 * total * other)) / 2


# Values, a design, and the rate from the substrate left, the product, the time, the active share and the conditions.
CASES = {
    MM: (USUAL, SUBSTRATE, lambda s, p, t, a, c: mm(s)),
    "hill": ({"vmax": 100, "k_half": 10, "h": 1.7}, SUBSTRATE, lambda s, p, t, a, c: mm(s**1.7, 10**1.7)),
    "substrate-inhibition": ({**USUAL, "ki": 50}, SUBSTRATE, lambda s, p, t, a, c: mm(s, 10 + s * s / 50)),
    "competitive": ({**USUAL, "ki": 30}, INHIBITOR, lambda s, p, t, a, c: mm(s, 10 + c[1] / 3)),
    "uncompetitive": ({**USUAL, "ki": 30}, INHIBITOR, lambda s, p, t, a, c: mm(s, 10 + s * c[1] / 30)),
    "noncompetitive": ({**USUAL, "ki": 30}, INHIBITOR, lambda s, p, t, a, c: mm(s) * 30 / (30 + c[1])),
    "mixed": ({**USUAL, "ki": 30, "alpha": 4}, INHIBITOR, lambda s, p, t, a, c: mm(s, 10 + c[1] / 3 + s * c[1] / 120)),
    "morrison": (
        {**USUAL, "ki": 5},
        {**INHIBITOR, "enzyme (uM)": [0.03]},
        lambda s, p, t, a, c: mm(s) * (1 - bound(30, c[1], 5 + s / 2) / 30),
    ),
    "ordered": (
        {"vmax": 100, "ka": 10, "kb": 0.1, "kia": 15},
        TWO,
        lambda s, p, t, a, c: mm(s, 10 + (1.5 + 0.1 * s) / np.maximum(c[1] - p / 1000, 1e-30)),
    ),
    "ping-pong": (
        {"vmax": 100, "ka": 10, "kb": 0.1},
        TWO,
        lambda s, p, t, a, c: mm(s, 10 + 0.1 * s / np.maximum(c[1] - p / 1000, 1e-30)),
    ),
    "product-inhibition": ({**USUAL, "kp": 20}, ADDED, lambda s, p, t, a, c: mm(s, 10 + (p + c[1]) / 2)),
    "reversible": (
        {**USUAL, "kp": 20, "keq": 5},
        ADDED,
        lambda s, p, t, a, c: (10 * s - 2 * (p + c[1])) / (1 + s / 10 + (p + c[1]) / 20),
    ),
    "total-qssa": (
        {"kcat": 20, "km": 10},
        {**SUBSTRATE, "enzyme (nM)": [2000, 8000]},
        lambda s, p, t, a, c: 20 * bound(c[1] / 1000, s, 10),
    ),
    "slow-binding": ({**USUAL, "ki": 10, "koff": 1.5}, INHIBITOR, lambda s, p, t, a, c: a * mm(s)),
    "two-step-binding": (
        {**USUAL, "ki": 30, "k5": 9, "k6": 1},
        INHIBITOR,
        lambda s, p, t, a, c: a * mm(s, 10 + c[1] / 3),
    ),
    "covalent": ({**USUAL, "ki": 30, "kinact": 6}, INHIBITOR, lambda s, p, t, a, c: a * mm(s, 10 + c[1] / 3)),
    "dose-response": (
        {"top": 100, "bottom": 8, "ic50": 30, "h": 1.3},
        {"inhibitor (nM)": [0, 1, 3, 10, 30, 100, 300, 1000]},
        lambda s, p, t, a, c: 100 - 92 / (1 + (30 / max(c[0], 1e-30)) ** 1.3),
    ),
    "binding": (
        {"top": 100, "bottom": 8, "kd": 30},
        {"ligand (nM)": [0, 5, 15, 40, 100, 300, 1000], "enzyme (uM)": [0.05]},
        lambda s, p, t, a, c: 8 + 92 * bound(50, c[0], 30) / 50,
    ),
    "ph-bell": (
        {"vmax": 100, "pka1": 5.5, "pka2": 8.5},
        PH,
        lambda s, p, t, a, c: 100 / (1 + 10 ** -c[0] / 10**-5.5 + 10**-8.5 / 10 ** -c[0]),
    ),
    "ph-rising": ({"vmax": 100, "pka": 6.5}, PH, lambda s, p, t, a, c: 100 * 10**-6.5 / (10**-6.5 + 10 ** -c[0])),
    "ph-falling": ({"vmax": 100, "pka": 6.5}, PH, lambda s, p, t, a, c: 100 * 10 ** -c[0] / (10**-6.5 + 10 ** -c[0])),
    f"{MM}+inactivation": ({**USUAL, "k_decay": 1.5}, SUBSTRATE, lambda s, p, t, a, c: mm(s) * np.exp(-1.5 * t)),
    f"{MM}+background": ({**USUAL, "k_background": 0.5}, SUBSTRATE, lambda s, p, t, a, c: mm(s) + s / 2),
    f"{MM}+lag": ({**USUAL, "tau": 0.1}, SUBSTRATE, lambda s, p, t, a, c: mm(s)),
    f"{MM}+photobleaching": ({**USUAL, "k_bleach": 0.4}, SUBSTRATE, lambda s, p, t, a, c: mm(s)),
    f"{MM}+inner-filter": ({**USUAL, "k_filter": 150}, SUBSTRATE, lambda s, p, t, a, c: mm(s)),
}
# The change of the active share, from that, the inhibitor and the substrate's competition.
ACTIVE = {
    "slow-binding": lambda a, i, f: 1.5 * (1 - a) - 0.15 * i / f * a,
    "two-step-binding": lambda a, i, f: (1 - a) - 9 * a / (1 + 30 * f / max(i, 1e-300)),
    "covalent": lambda a, i, f: -6 * a / (1 + 30 * f / max(i, 1e-300)),
}
# For each reduction in turn: the values at which a law is the simpler one, and that one's values.
LIMITS = {
    "hill": [({"h": 1}, USUAL)],
    "substrate-inhibition": [({"ki": 1e9}, USUAL)],
    **{name: [({"ki": 1e9}, USUAL)] for name in ("competitive", "uncompetitive", "noncompetitive", "slow-binding")},
    "mixed": [
        ({"ki": 1e9}, USUAL),
        ({"alpha": 1e9}, {**USUAL, "ki": 30}),
        ({"alpha": 3e-8, "ki": 1e9}, {**USUAL, "ki": 30}),
        ({"alpha": 1}, {**USUAL, "ki": 30}),
    ],
    "morrison": [({"ki": 1e7}, {**USUAL, "ki": 1e7})],
    "ordered": [({"kia": 1e-9}, {"vmax": 100, "ka": 10, "kb": 0.1})],
    "product-inhibition": [({"kp": 1e9}, USUAL)],
    "reversible": [({"keq": 1e9}, {**USUAL, "kp": 20})],
    "total-qssa": [({"km": 1e6, "kcat": 1e5}, {"vmax": 8e5, "km": 1e6})],
    "two-step-binding": [
        ({"k5": 1e-9}, {**USUAL, "ki": 30}),
        ({"k6": 1e-9}, {**USUAL, "ki": 30, "kinact": 9}),
        ({"ki": 1e8, "k5": 1e7}, {**USUAL, "ki": 10, "koff": 1}),
    ],
    "covalent": [({"kinact": 1e-9}, {**USUAL, "ki": 30})],
    "ph-bell": [({"pka2": 20}, {"vmax": 100, "pka": 5.5}), ({"pka1": -8}, {"vmax": 100, "pka": 8.5})],
    f"{MM}+inactivation": [({"k_decay": 1e-9}, USUAL)],
    f"{MM}+background": [({"k_background": 1e-9}, USUAL)],
    f"{MM}+lag": [({"tau": 5e-5}, USUAL)],
    f"{MM}+photobleaching": [({"k_bleach": 1e-9}, USUAL)],
    f"{MM}+inner-filter": [({"k_filter": 1e9}, USUAL)],
}
EACH_KIND = [(name, kind) for name in CASES for kind in ("rates", "curves") if kind in find_law(name).readings]
FIRST_KIND = list({name: (name, kind) for name, kind in reversed(EACH_KIND)}.values())


def reference(name, kind, noise=0.0, repeats=1):
    """A table from SciPy alone."""

    _, design, rate = CASES[name]
    rng, rows = np.random.default_rng(0), []
    for index, well in enumerate(
        np.stack(np.meshgrid(*design.values()), axis=-1).reshape(-1, len(design)).tolist() * repeats
    ):
        dimming = np.exp(-well[0] / 150) if "inner" in name else 1
        if kind == "rates":
            rows.append(
                {**dict(zip(design, well, strict=True)), "rate (uM/min)": dimming * rate(well[0], 0, 0, 1, well)}
            )
            continue

        def change(t, state, well=well):
            made, active, late, seen = state
            left = max(well[0] - made, 0)
            speed = rate(left, made, t, active, well)
            return [
                speed,
                ACTIVE[name](active, well[1], 1 + left / 10) if name in ACTIVE else 0,
                speed - late / 0.1,
                speed - 0.4 * seen,
            ]

        made, _, late, seen = solve_ivp(
            change, (0, 1), [0, 1, 0, 0], t_eval=TIME, method="LSODA", rtol=1e-10, atol=1e-11
        ).y
        shown = dimming * (made - late if "lag" in name else seen if "bleach" in name else made)
        rows += [
            {"curve": f"w{index}", **dict(zip(design, well, strict=True)), "time (min)": t, "product (uM)": y}
            for t, y in zip(TIME, shown, strict=True)
        ]
    table = pd.DataFrame(rows)
    table.iloc[:, -1] += noise * table.iloc[:, -1].max() * rng.normal(size=len(table))
    return table


def bare(table, name):
    options = {"p0": "zero", "offset": "none"} if "curve" in table else {}
    return problem_for(table, name, errors="constant", **options)


def predicted(table, name, values):
    problem = bare(table, name)
    return problem.predict(problem.layout.join({**values, "sigma": 1}))


def test_the_whole_catalogue_is_here():
    assert set(CASES) == {*CATALOGUE, *(f"{MM}+{name}" for name in ARTEFACTS)}
    assert {name: len(find_law(name).reductions) for name in CASES} == {
        name: len(LIMITS.get(name, ())) for name in CASES
    }


@pytest.mark.parametrize(("name", "kind"), EACH_KIND)
def test_predictions_and_gradient(name, kind):
    table, values = reference(name, kind), CASES[name][0]
    assert predicted(table, name, values) == pytest.approx(table.iloc[:, -1].to_numpy(), rel=1e-6, abs=1e-5)
    problem = bare(table, name)
    point = problem.to_points(problem.layout.join({**values, "sigma": 0.01})) + 0.02
    slopes = central_differences(problem.log_density, point, step=1e-6)
    assert problem.log_density_and_gradient(point)[1] == pytest.approx(
        slopes, rel=2e-3, abs=1e-5 * np.abs(slopes).max()
    )


@pytest.mark.parametrize(("name", "kind"), [each for each in FIRST_KIND if each[0] in LIMITS])
def test_each_law_becomes_the_simpler_one_within_its_declared_range(name, kind):
    table = reference(name, kind)
    model = bare(table, name).model
    for reduction, (changes, simpler) in zip(model.reductions, LIMITS[name], strict=True):
        values = {**CASES[name][0], **changes}
        assert predicted(table, name, values) == pytest.approx(
            predicted(table, reduction.law, simpler), rel=2e-3, abs=0.01
        )
        inside, usual = (
            evaluate(reduction.formula, {**model.constants, **each}.__getitem__) for each in (values, CASES[name][0])
        )
        assert reduction.low <= inside <= reduction.high
        assert not reduction.low <= usual <= reduction.high


@pytest.mark.parametrize(("name", "kind"), FIRST_KIND)
def test_default_priors_are_the_same_in_other_units(name, kind):
    table = reference(name, kind)
    swaps = {
        "(uM)": ("(nM)", 1e3),
        "(nM)": ("(mM)", 1e-6),
        "(mM)": ("(uM)", 1e3),
        "(min)": ("(s)", 60),
        "(uM/min)": ("(nM/s)", 1e3 / 60),
    }
    other = table.copy()
    for header in table:
        if swap := swaps.get(unit := header.rpartition(" ")[2]):
            other = other.assign(**{header: other[header] * swap[1]}).rename(
                columns={header: header.replace(unit, swap[0])}
            )
    problems = bare(table, name), bare(other, name)
    first, second = (each.predict(each.sample_prior(5, np.random.default_rng(0))) for each in problems)
    assert second == pytest.approx(first * (1e3 / 60 if kind == "rates" else 1e3), rel=1e-5, abs=1e-3)


@pytest.mark.parametrize(("name", "kind"), FIRST_KIND)
def test_known_constants_are_recovered_with_every_default(name, kind):
    fits = hm.fit(reference(name, kind, 0.003, 1 + (kind == "rates")), name, draws=500)
    assert (fits.passed, [finding.code for finding in fits.findings if finding.code != "enzyme-varies"]) == (True, [])
    for constant, truth in CASES[name][0].items():
        estimate = fits[name].parameters[constant]
        assert estimate.mean == pytest.approx(truth, abs=min(3 * estimate.sd, 0.25 * truth))


@pytest.mark.parametrize(
    ("name", "derived", "value", "unit"),
    [
        ("mixed", "alpha_ki", 120, "nM"),
        ("substrate-inhibition", "optimum", 500**0.5, "uM"),
        ("reversible", "vmax_reverse", 40, "uM/min"),
        ("dose-response", "pic50", -np.log10(3e-8), None),
        ("total-qssa", "kcat", 20, "1/min"),
    ],
)
def test_derived_values_and_their_units(name, derived, value, unit):
    estimate = hm.fit(reference(name, "rates", 0.002, 2), name, errors="constant")[name].parameters[derived]
    assert (estimate.median, estimate.unit) == (pytest.approx(value, rel=0.05), unit)


def test_artefacts_combine_in_any_order_and_follow_formulas():
    assert find_law("Hill + lag + inactivation").name == "hill+inactivation+lag"
    assert find_law("rate = k*substrate; +inactivation").equation == "rate = (k*substrate)*exp(-k_decay*time)"
    assert find_law("rate = k*substrate+background").equation == "rate = k*substrate+background"
    with pytest.raises(hm.InputError, match="Did you mean 'lag'"):
        find_law("hill+lagg")


def test_the_docs_page_and_the_command_come_from_the_declarations(halfmax):
    assert (Path(__file__).parents[1] / "docs/catalogue.md").read_text("utf-8") == catalogue_page()
    assert all(name in halfmax("models")[1] for name in (*CATALOGUE, *ARTEFACTS))
    assert "kinact_over_ki" in halfmax("models", "covalent")[1]
