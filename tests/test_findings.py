"""Each finding appears when it should, and none does on clean data."""

import re

import numpy as np
import pandas as pd
import pytest
from batching import variants
from support import MM, STUDIES, curves, holds, plate, problem_for, rates

import halfmax as hm
from halfmax.analysis.data_checks import late_clock, signal_findings, slow_start
from halfmax.analysis.sensitivity import prior_sensitivity
from halfmax.data.tracks import Tracks

RATE, PRODUCT = "rate (uM/min)", "product (uM)"

RATES = {"substrate (uM)": np.repeat(200 / 2.0 ** np.arange(8), 2)}
CURVES = {"substrate (uM)": [2.5, 5, 10, 20, 40], "time (min)": np.linspace(0, 0.6, 40)}


def simulated(law, design):
    return hm.simulate(f"rate = {law}", {"vmax": 100}, design, noise=0.003, pipetting=0.03)


def changed(table, column, change):
    return table.assign(**{column: change(table[column])})


def noise(column):
    return np.random.default_rng(2).normal(size=len(column))


def codes(table, model=MM, **options):
    return [finding.code for finding in hm.fit(table, model, draws=500, **options).findings]


@pytest.mark.parametrize("errors", ["constant", "combined"])
def test_clean_rates_are_quiet(errors):
    noisy = [codes(rates(seed).assign(row=[1, 2] * 8), errors=errors) for seed in range(40)]
    assert sum(map(bool, noisy)) <= 2


def test_clean_curves_are_quiet_under_constant_errors():
    assert [codes(curves(seed), errors="constant") for seed in range(4)] == [[]] * 4


@pytest.mark.parametrize(
    ("code", "table", "options"),
    [
        ("falling-signal", changed(rates(), RATE, np.negative), {"errors": "constant"}),
        ("falling-signal", changed(curves(), PRODUCT, np.negative), {"errors": "constant", "p0": "zero"}),
        ("no-activity", changed(rates(), RATE, noise), {}),
        ("no-activity", changed(curves(), PRODUCT, noise), {"errors": "constant", "p0": "zero"}),
        (
            "more-product-than-substrate",
            changed(curves(), PRODUCT, lambda made: 300 * made),
            {"errors": "constant", "p0": "zero"},
        ),
        ("misfit", rates(), {"priors": {"km": 1e4, "vmax": "90..110"}, "errors": "constant"}),
        ("misfit", simulated("vmax/(1 + (10/substrate)^2)", RATES), {}),
        ("misfit", simulated("vmax*substrate/(10 + substrate*(1 + substrate/80))", RATES), {}),
        ("misfit", simulated("vmax*substrate/(10 + substrate)*exp(-time)", CURVES), {}),
        ("misfit", simulated("vmax*substrate/(10*(1 + product/15) + substrate)", CURVES), {}),
        ("prior-sensitive", rates(), {"priors": {"km": "9.5..10.5"}}),
        ("prior-conflict", rates(), {"priors": {"km": "Uniform(20, 30)"}}),
        ("prior-conflict", rates(), {"priors": {"km": "10..100 nM"}, "errors": "constant"}),
        ("outlier", changed(rates(), RATE, lambda rate: rate.mask(rate.index == 3, 20)), {}),
        ("outlier", changed(rates(), RATE, lambda rate: rate.mask(rate.index == 3, 20)), {"errors": "constant"}),
        (
            "unused-column",
            pd.concat([rates().assign(pH=7), changed(rates(1), RATE, lambda rate: rate / 2).assign(pH=5)]),
            {},
        ),
        ("ignored-condition", rates().assign(inhibitor=[0, 1] * 8), {}),
        ("no-kcat", rates().assign(**{"enzyme (ug/mL)": 1}), {}),
        ("correlated-residuals", STUDIES / "caspase.csv", {"skip": "10min", "errors": "constant"}),
        ("missing-readings", changed(rates(), RATE, lambda rate: rate.mask(rate.index == 3)), {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(code, table, options):
    assert code in codes(table, **options)


def test_wells_of_two_variants_are_not_pooled_silently():
    slow = changed(curves(1), "time (min)", lambda time: 1.5 * time).assign(
        variant="slow", curve=lambda each: each["curve"] + "b"
    )
    assert "unused-column" in codes(pd.concat([curves().assign(variant="fast"), slow]))


def test_hundreds_of_variants_are_not_pooled_silently():
    assert "unused-column" in codes(variants(150), errors="constant")


def test_state_explains_the_residuals_of_puromycin(shared):
    [finding] = hm.fit(shared / "data/puromycin/Puromycin.csv", MM).findings
    assert (finding.code, "--by state" in finding.message) == ("unused-column", True)


def test_the_wild_onpg_rate_is_named_and_does_not_move_the_answer(shared):
    table = pd.read_csv(shared / "data/renz/ONPG.csv")[["ONPG", "v2"]].set_axis(["substrate", "rate"], axis=1)
    fits, without = hm.fit(table, MM), hm.fit(table.drop(index=7), MM)[MM]
    assert any(finding.code == "outlier" and "12.9" in finding.message for finding in fits.findings)
    assert all(holds(without.parameters[name], fits[MM].parameters[name].median) for name in ("vmax", "km"))


def test_a_slow_start_is_named_with_a_time_to_skip():
    def starts(table, **options):
        return list(slow_start(problem_for(table, MM, **options).tracks))

    [finding] = starts(STUDIES / "caspase.csv")
    assert 0.1 < float(re.search(r"--skip ([\d.]+)h", finding.message)[1]) < 0.25
    assert starts(STUDIES / "caspase.csv", skip="10min") == []
    assert not any(starts(plate(seed, readings=count)) for seed in range(10) for count in (20, 200))
    assert "slow-start" in codes(STUDIES / "caspase.csv", errors="constant")


@pytest.mark.parametrize("readings", [3, 5, 12])
def test_short_curves_of_noise_are_not_taken_for_a_signal(readings):
    table = curves(readings=readings, levels=[2.5, 5, 10, 20, 40] * 2)

    def found(readings):
        return [finding.code for finding in signal_findings(Tracks.of(hm.read(table.assign(**{PRODUCT: readings}))))]

    verdicts = [found(np.random.default_rng(seed).normal(size=len(table))) for seed in range(40)]
    assert verdicts.count(["no-activity"]) >= 32
    assert found(table[PRODUCT]) == []
    assert found(2.2 * table[PRODUCT]) == ["more-product-than-substrate"]


def test_a_late_clock_is_named():
    assert [
        finding.code for finding in late_clock(hm.read(changed(curves(), "time (min)", lambda time: time + 1)))
    ] == ["late-clock"]
    assert not list(late_clock(hm.read(curves())))


def test_power_scaling_agrees_with_a_refit_under_the_doubled_prior():
    def fitted(width):
        return hm.fit(rates(), MM, errors="constant", priors={"km": f"LogNormal(log(11), {width})"}, draws=4000)[MM]

    fit, doubled = fitted(0.08), fitted(0.08 / np.sqrt(2))
    ends = np.log([[each.parameters["km"].lower, each.parameters["km"].upper] for each in (fit, doubled)])
    moved = np.abs(ends[1] - ends[0]).max() / np.log(fit.draws["km"]).std()
    assert prior_sensitivity(fit)["km"] == pytest.approx(moved, rel=0.3)
