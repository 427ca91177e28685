"""The information in new wells against exact values and brute force, the choice of wells, and stopping."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support import EXACT, MM, STUDIES, hill, plate, problem_for, rates

import halfmax as hm
from halfmax.analysis.result import Result
from halfmax.designing import quadrature
from halfmax.inference.fit import prior_fit
from halfmax.inference.sampling import Settings

COOPERATIVITY = STUDIES / "cooperativity.toml"
TWICE = [{"law": MM, "name": "a"}, {"law": MM, "name": "b"}]
INHIBITED = [
    "rate = vmax*substrate/(km*(1 + inhibitor/ki) + substrate)",
    "rate = vmax*substrate/((km + substrate)*(1 + inhibitor/ki))",
]


@pytest.fixture(scope="module")
def cooperativity():
    return hm.fit(COOPERATIVITY, sampler="auto")


@pytest.fixture(scope="module")
def open_question():
    return hm.fit(rates(3, noise=5, repeats=1), errors="constant", draws=4000)


@pytest.fixture
def linearised(monkeypatch):
    def force():
        for name in ("LEAST_TO_CHOOSE", "LEAST_TO_REPORT"):
            monkeypatch.setattr(quadrature, name, np.inf)

    return force


def unread(table):
    return table.assign(**{table.columns[-1]: np.nan})


def substrates(proposal):
    return np.array([well["substrate"] for well in proposal.wells])


def brute_force(fits, substrate, outer=400):
    """Nested Monte Carlo over many draws, which is sound for a few rates."""
    rng, chances = np.random.default_rng(0), np.array(list(fits.ranking.probabilities.values()))
    parts = [(fit.predict({"substrate": substrate}), fit.draws["sigma"].reshape(-1, 1)) for fit in fits.values()]
    left = []
    for mean, sd in parts:
        readings = rng.normal(mean[:outer], sd[:outer])
        logs = [
            [special.logsumexp(stats.norm.logpdf(y, m[outer:], s[outer:]).sum(axis=1)) for m, s in parts]
            for y in readings
        ]
        left.append(special.entr(special.softmax(logs + np.log(chances), axis=1)).sum(axis=1))
    return special.entr(chances).sum() - chances @ np.mean(left, axis=1), np.hypot(
        *(chances * np.std(left, axis=1))
    ) / np.sqrt(outer)


@pytest.mark.parametrize("sampler", ["auto", "nuts"])
def test_the_cooperativity_profile_is_the_exact_one(halfmax, sampler):
    status, out, _ = halfmax("next", COOPERATIVITY, "--sampler", sampler, "--cost", 5, "--value", 1000, "--json")
    content = json.loads(out)
    assert [point["substrate"] for point in content["profile"]] == pytest.approx(EXACT["candidates"])
    assert [point["gain"] for point in content["profile"]] == pytest.approx(EXACT["eig"], abs=0.1 * max(EXACT["eig"]))
    assert content["wells"] in ([{"substrate": 2.2}], [{"substrate": 1.9}])
    assert (status, content["evpi"], content["stop"]) == (0, pytest.approx(10.4, abs=0.6), False)


def test_the_profile_at_equal_odds_is_the_exact_one():
    odds = EXACT["models"][MM]["probability"] / EXACT["models"]["hill"]["probability"]
    profile = hm.design(COOPERATIVITY, sampler="auto", odds={"hill": odds}).profile
    errors = np.array([point["gain"] for point in profile]) - EXACT["eig_at_equal_odds"]
    assert np.abs(errors).max() < 0.01
    assert np.mean(np.abs(errors) < 3 * np.array([point["error"] for point in profile]) + 5e-4) > 0.9


@pytest.mark.parametrize("method", ["importance", "linearised"])
def test_the_gain_of_several_wells_is_their_mutual_information(open_question, linearised, method):
    if method == "linearised":
        linearised()
    proposal = hm.design(open_question, wells=8)
    exact, error = brute_force(open_question, substrates(proposal))
    assert proposal.to_dict()["method"] == method
    assert proposal.gain == pytest.approx(exact, abs=3 * np.hypot(error, proposal.to_dict()["gain_error"]))


def test_wells_are_chosen_together(open_question):
    together = hm.design(open_question, wells=8)
    repeated = hm.design(open_question, wells=8, candidates={"substrate": substrates(hm.design(open_question))})
    assert len(set(substrates(together))) >= 3
    assert together.gain > 1.3 * repeated.gain


@pytest.mark.parametrize("wells", [1, 6, 200])
def test_the_gain_about_a_slope_is_that_of_linear_regression(wells):
    x = np.linspace(1, 5, 10)
    table = pd.DataFrame({"substrate": x, "rate": 3 * x + np.random.default_rng(0).normal(size=10)})
    options = {"errors": "constant", "priors": {"sigma": 1, "a": "Normal(0, 100)"}}
    proposal = hm.design(table, "rate = a*substrate", goal="a", wells=wells, **options)
    assert set(substrates(proposal)) == {5}
    assert proposal.gain == pytest.approx(0.5 * np.log1p(wells * 25 / (x @ x)), rel=0.06)
    assert "edge" in proposal.to_dict()["notes"][0]


@pytest.mark.long
def test_the_gain_of_curves_foretells_how_much_the_interval_shrinks():
    table = plate(levels=(2.5, 5, 10, 20, 40) * 2)
    fit = hm.fit(table, MM)[MM]
    proposal = hm.design(fit, goal="km", wells=10, candidates="substrate=2.5..40/9")
    new = proposal.table()
    design = {name: new[name] for name in new.columns[:-1]}
    simulated = fit.simulate(design, draws=8)
    widths = [
        np.log(fit.refit(pd.concat([table, new.assign(**{"product (uM)": each})])).draws["km"]).std()
        for each in simulated
    ]
    assert proposal.gain == pytest.approx(np.mean(np.log(np.log(fit.draws["km"]).std() / widths)), abs=0.1)


@pytest.mark.parametrize(
    ("table", "wells"), [(rates(), 1), (rates(), 8), (plate(), 8)], ids=["a rate", "8 rates", "8 curves"]
)
def test_two_copies_of_one_model_leave_nothing_to_learn(table, wells):
    copies = [hm.fit(table, MM, seed=seed)[MM] for seed in (1, 2)]
    proposal = hm.design(copies, wells=wells, candidates="substrate=1..40/8")
    assert max(proposal.gain, *(point["gain"] for point in proposal.profile)) < 0.01
    blank = hm.design(unread(table), TWICE, signal=50, wells=wells, candidates="substrate=1..40/8")
    assert blank.gain < 0.01


@pytest.mark.long
def test_copies_of_one_prior_with_different_draws_leave_nothing_to_learn():
    for table, wells in ((rates(), 1), (rates(), 8), (plate(), 8)):
        copies = {str(seed): prior_fit(problem_for(table, MM), Settings(seed=seed)) for seed in (1, 2)}
        fits = Result("priors", [fit.renamed(name) for name, fit in copies.items()], [])
        assert hm.design(fits, wells=wells, candidates="substrate=1..40/6").gain < 0.02


@pytest.mark.parametrize("wells", [1, 8, 384])
def test_a_gain_never_exceeds_the_doubt(cooperativity, wells):
    proposal = hm.design(cooperativity, wells=wells)
    assert 0 < proposal.gain <= special.entr(list(cooperativity.ranking.probabilities.values())).sum()
    assert len(proposal.wells) == wells


def test_priors_alone_spread_wells_over_the_range():
    proposal = hm.design(unread(rates()), signal=100, wells=8)
    assert 0.1 < proposal.gain < np.log(2)
    assert np.ptp(np.log10(substrates(proposal))) > 1.5


def test_every_condition_is_chosen_and_the_csv_reads_back(halfmax, write, tmp_path):
    design = {"substrate (uM)": [2, 5, 10], "inhibitor (nM)": [0, 10]}
    table = hm.simulate(INHIBITED[0], {"vmax": 100, "km": 10, "ki": 30}, design, repeats=2, noise=0.04)
    flags = [flag for law in INHIBITED for flag in ("-m", law)]
    flags += ["--candidates", "substrate=1..200", "--candidates", "inhibitor=0..0.1uM", "--wells", 6, "--out", "plan"]
    status, _, _ = halfmax("next", write(table.to_csv(index=False)), *flags)
    wells = pd.read_csv(tmp_path / "plan/wells.csv")
    assert (status, len(wells), list(wells)) == (0, 6, list(table))
    # Competitive inhibition alone is overcome by much substrate.
    assert (wells["substrate (uM)"].max() > 100, wells["inhibitor (nM)"].max()) == (True, 100)
    assert (tmp_path / "plan/gain.png").stat().st_size > 10_000
    both = pd.read_csv(tmp_path / "plan/data-and-wells.csv")
    substrate, inhibitor = both.iloc[:, 0], both.iloc[:, 1]
    both.iloc[:, 2] = both.iloc[:, 2].fillna(hill(substrate, k=10 * (1 + inhibitor / 30)))
    both.to_csv(tmp_path / "plan/data-and-wells.csv", index=False)
    assert hm.fit(tmp_path / "plan/data-and-wells.csv", INHIBITED).ranking.probabilities[INHIBITED[0]] > 0.99
    assert halfmax("next", "data.csv", *flags)[0] == 2


def test_wells_stay_in_range_and_can_be_pipetted(cooperativity):
    chosen = substrates(hm.design(cooperativity, wells=6, candidates={"substrate": "0.00314..0.0271 mM"}))
    assert 3.14 <= chosen.min() <= chosen.max() <= 27.1
    assert all(value in (3.14, 27.1) or value == float(f"{value:.2g}") for value in chosen.round(9))
    assert set(substrates(hm.design(cooperativity, wells=3, candidates={"substrate": [1.234, 17.77]}))) <= {
        1.234,
        17.77,
    }


@pytest.mark.parametrize(
    ("rules", "stop"),
    [
        ({}, False),
        ({"cost": 11.5, "value": 1000}, True),
        ({"cost": 9.5, "value": 1000}, False),
        ({"cost": 5, "value": 1000, "budget": 4}, True),
        ({"cost": 5, "budget": 5}, False),
        ({"goal": "h", "precision": "25%"}, True),
        ({"goal": "h", "precision": "10%"}, False),
    ],
)
def test_stopping(cooperativity, rules, stop):
    assert hm.design(cooperativity, **rules).stop is stop


def test_a_negligible_extra_parameter_stops_the_search():
    proposal = hm.design(rates(noise=1.5), errors="constant")
    assert (proposal.stop, proposal.fits.best.name) == (True, MM)
    assert proposal.fits.ranking.probabilities[MM] < 0.99


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--goal", "vmx"], "Did you mean 'vmax'"),
        (["--wells", 0], "--wells"),
        (["--candidates", "inhibitor=1..5"], "no model uses"),
        (["--candidates", "substrate=5..1"], "doesn't rise"),
        (["--candidates", "substrate=1..5 min"], "unit"),
        (["--candidates", "substrate"], "must name each column"),
        (["--candidates", "substrate=1..5/5000"], "limit"),
        (["--value", 5], "--cost"),
        (["--precision", "10%"], "--goal"),
        (["-m", MM, "--goal", "mechanism"], "two or more"),
    ],
)
def test_bad_questions_exit_2(halfmax, flags, message):
    status, _, err = halfmax("next", COOPERATIVITY, *flags)
    assert (status, message in err) == (2, True), err


@pytest.mark.parametrize("goal", ["km", "kcat_over_km"])
def test_both_methods_agree_about_a_parameter(linearised, goal):
    fit = hm.fit(rates(), MM, errors="constant", enzyme="2nM", enzyme_error="2%", draws=2000)
    weighed = hm.design(fit, goal=goal, wells=8)
    linearised()
    assert hm.design(fit, goal=goal, wells=8).gain == pytest.approx(weighed.gain, rel=0.15)


@pytest.mark.parametrize("wells", [4, 40])
def test_wells_that_would_read_over_the_limit_are_not_chosen(wells):
    table = rates(noise=1).astype(object)
    table.loc[table["rate (uM/min)"] > 70, "rate (uM/min)"] = ">70"
    assert hill(substrates(hm.design(table, MM, goal="vmax", wells=wells))).max() < 72


def test_a_model_without_free_constants_can_be_a_rival():
    assert hm.design(rates(noise=6), priors={"km": 10, "vmax": 100}, errors="constant", wells=30).gain > 0


def test_a_goal_that_only_an_excluded_model_has_never_stops():
    table = rates().assign(**{"rate (uM/min)": lambda table: hill(table.iloc[:, 0], h=2) + np.tile([1, -1], 8)})
    assert hm.design(table, goal="km", precision="90%").stop is False


def test_failed_fits_still_get_wells_and_never_a_stop(halfmax):
    status, out, _ = halfmax(
        "next", COOPERATIVITY, "--draws", 50, "--wells", 2, "--cost", 999, "--value", 1000, "--json"
    )
    content = json.loads(out)
    assert (status, content["stop"], len(content["wells"]), content["probabilities"]) == (1, False, 2, None)
