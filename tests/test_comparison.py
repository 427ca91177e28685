"""Evidence, leave-one-out scores and the verdict, against exact values and brute force."""

import json

import arviz as az
import numpy as np
import pytest
from scipy import optimize, special
from support import EXACT, MM, STUDIES, curves, plate, rates

import halfmax as hm
from halfmax.analysis.comparison import Assessment, Ranking
from halfmax.analysis.held_out import HeldOut
from halfmax.analysis.verdicts import ranking_findings, verdict_sentence
from halfmax.inference import chains, sampling
from halfmax.inference.evidence import Evidence
from halfmax.inference.leaving_out import refit_without
from halfmax.inference.pareto import smoothed

COOPERATIVITY = STUDIES / "cooperativity.toml"


@pytest.fixture(scope="module")
def fits():
    return hm.fit(COOPERATIVITY, sampler="auto")


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("sampler", ["auto", "nuts"])
def test_cooperativity_matches_the_exact_values(halfmax, sampler, seed):
    content = json.loads(halfmax("fit", COOPERATIVITY, "--sampler", sampler, "--seed", seed, "--json")[1])
    for model in content["models"]:
        exact = EXACT["models"][model["name"]]
        assert model["log_evidence"] == pytest.approx(
            exact["log_evidence"], abs=min(0.05, 4 * model["log_evidence_error"])
        )
        assert model["elpd"] == pytest.approx(exact["elpd"], abs=0.5)
        assert model["probability"] == pytest.approx(exact["probability"], abs=0.003)
    verdict = content["verdict"]
    assert (verdict["best"], verdict["strength"], verdict["loo"]["strength"]) == ("hill", "moderate", "moderate")


@pytest.mark.parametrize("spread", [0.5, 1.5, 3])
def test_smoothing_is_arviz_s(spread):
    from arviz_stats.base import array_stats

    logs = np.random.default_rng(0).normal(0, spread, (3, 2000))
    weights, shapes = smoothed(logs)
    theirs, their_shapes = array_stats.psislw(-logs, axis=-1)
    assert shapes == pytest.approx(their_shapes, abs=0.02)
    assert weights == pytest.approx(np.exp(theirs), rel=0.03)


def test_loo_waic_and_stacking_agree_with_other_code(fits):
    comparison = hm.compare(fits)
    table, pointwise = comparison.table(), comparison.pointwise()
    for name, fit in fits.items():
        scores = fit.score()
        waic = special.logsumexp(scores, axis=0) - np.log(len(scores)) - scores.var(axis=0, ddof=1)
        assert comparison.table("waic").loc[name, "elpd"] == pytest.approx(waic.sum())
        assert table.loc[name, "elpd"] == pytest.approx(az.loo(fit.trace).elpd, abs=0.2)
    assert table.loc[MM, "dse"] == pytest.approx(np.sqrt(15) * np.std(pointwise[MM] - pointwise["hill"]))
    scores = np.random.default_rng(0).normal(size=(2, 30))
    weights = ranking({"a": 0, "b": 0}, elpd={"a": scores[0], "b": scores[1]}).predictions()
    best = optimize.minimize_scalar(lambda w: -np.log(np.array([w, 1 - w]) @ np.exp(scores)).sum(), bounds=(0, 1))
    assert weights["a"].weight == pytest.approx(best.x, abs=0.01)


def test_wider_and_narrower_priors_give_the_evidence_of_a_refit():
    def fitted(width):
        priors = {"vmax": f"LogNormal(4, {width})", "km": f"LogNormal(2, {width})", "k_half": f"LogNormal(2, {width})"}
        return hm.fit(rates(noise=4), priors={**priors, "h": f"LogNormal(0, {width / 2})"})

    ranked = fitted(1.0).ranking
    assert ranked.with_wider_priors == pytest.approx(fitted(3.0).ranking.probabilities, abs=0.01)
    assert ranked.with_narrower_priors == pytest.approx(fitted(0.5).ranking.probabilities, abs=0.02)


@pytest.mark.parametrize(
    ("table", "errors"), [(plate(levels=(3, 10, 30) * 2), "plate"), (curves(levels=(5, 10, 20, 40) * 3), "constant")]
)
def test_a_whole_curve_is_left_out_with_its_own_parameters_integrated(table, errors):
    both = hm.fit(table, errors=errors)
    held_out, fit = both.ranking.assessments[MM].held_out, both[MM]
    assert len(held_out.elpd) == table["curve"].nunique()
    for unit in np.argsort(held_out.pareto_k)[:2]:
        assert held_out.elpd[unit] == pytest.approx(refit_without(fit, unit).elpd, abs=0.2)
    name = both.ranking.units[0]
    others = fit.refit(table[table["curve"] != name])
    assert refit_without(fit, 0).elpd == pytest.approx(fit.evidence.log - others.evidence.log, abs=0.4)


def test_an_influential_rate_is_refitted():
    table = rates(repeats=1).iloc[[0, 3, 4, 5, 6, 7]]
    both = hm.fit(table, errors="constant")
    held_out = both.ranking.assessments["hill"].held_out
    assert (held_out.pareto_k[0] > 0.7, held_out.refitted[0]) == (True, True)
    exact = both["hill"].evidence.log - both["hill"].refit(table.iloc[1:]).evidence.log
    assert held_out.elpd[0] == pytest.approx(exact, abs=0.15)


def test_caspase_does_not_prefer_hill():
    verdict = hm.fit(STUDIES / "caspase.csv", skip="10min", draws=500).ranking.verdict
    assert (verdict.best, verdict.counted_with, verdict.misfits) == (MM, ["hill"], False)


def ranking(evidences, wider=None, elpd=None, counts_with=None, **others):
    def one(name, log):
        scores = (
            None if elpd is None else HeldOut(elpd[name], elpd[name], 0 * elpd[name], np.zeros(len(elpd[name]), bool))
        )
        return Assessment(Evidence(log, 0.01), log, (wider or evidences)[name], scores, (counts_with or {}).get(name))

    return Ranking(
        {name: one(name, log) for name, log in evidences.items()}, [f"unit {n}" for n in range(30)], **others
    )


@pytest.mark.parametrize(
    ("ranked", "best", "strength", "excluded", "said"),
    [
        (ranking({"a": 0, "b": 2, "c": -9}), "b", "indistinguishable", ["c"], "can't tell a and b apart"),
        (ranking({"a": 0, "b": 4}), "b", "moderate", [], "no model is excluded"),
        (ranking({"a": 0, "b": 9, "c": 1}), "b", "strong", ["a", "c"], "a and c are excluded"),
        (ranking({"a": 0, "b": 9}, wider={"a": 0, "b": 5}), "b", "moderate", ["a"], "moderately"),
        (ranking({"a": 0, "b": 9}, misfitting=["b"]), "b", "moderate", ["a"], "No model fits"),
        (ranking({"a": 0, "b": 9}, unranked=["c"]), "b", "moderate", ["a"], "c is unranked"),
        (ranking({"a": 0, "b": 9}, counts_with={"b": "a"}), "a", "strong", [], "a will do"),
        (ranking({"a": 0, "b": 2}, odds={"b": 1e-3}), "a", "moderate", ["b"], "b is excluded"),
    ],
)
def test_the_verdict_follows_its_rules(ranked, best, strength, excluded, said):
    assert (ranked.verdict.best, ranked.verdict.strength, ranked.verdict.excluded) == (best, strength, excluded)
    assert said in verdict_sentence(ranked)


def test_findings_doubt_a_verdict_only_when_they_should():
    def codes(ranked):
        return [finding.code for finding in ranking_findings(ranked)]

    lead = np.random.default_rng(0).normal(0.5, 0.5, 30)
    assert codes(ranking({"a": 4, "b": 0}, elpd={"a": lead, "b": 0 * lead})) == []
    assert codes(ranking({"a": 4, "b": 0}, elpd={"a": 0 * lead, "b": lead})) == ["criteria-disagree"]
    assert codes(ranking({"a": 4, "b": 0}, wider={"a": 0, "b": 0})) == ["verdict-prior-sensitive"]


def test_when_the_best_model_misfits_the_verdict_says_so_first():
    design = {"substrate": 400 / 2.0 ** np.arange(10)}
    table = hm.simulate("rate = v*substrate/(10 + substrate*(1 + substrate/80))", {"v": 100}, design, repeats=2)
    assert hm.compare(hm.fit(table)).sentence.startswith("No model fits")


def test_a_failed_fit_is_not_ranked(monkeypatch):
    for module in (chains, sampling):
        monkeypatch.setattr(module, "MOST_MODES", 1)
    two_sites = "rate = a*substrate/(b + substrate) + c*substrate/(d + substrate)"
    design = {"substrate": np.geomspace(0.01, 1000, 24)}
    table = hm.simulate(two_sites, {"a": 50, "b": 0.1, "c": 50, "d": 100}, design, noise=0.003)
    content = hm.fit(table, [MM, "hill", two_sites], errors="constant").to_dict()
    assert [model["probability"] is None for model in content["models"]] == [False, False, True]
    assert "unranked" in content["verdict"]["sentence"]


def test_odds_and_single_fits(fits, halfmax):
    assert hm.compare(fits, odds={"hill": 0.01}).probabilities["hill"] == pytest.approx(0.486, abs=0.02)
    assert halfmax("fit", COOPERATIVITY, "--odds", "hil=2")[0] == 2
    copies = hm.compare([hm.fit(rates(), MM, seed=seed)[MM] for seed in (1, 2)])
    assert copies.probabilities == pytest.approx({f"{MM} 1": 0.5, f"{MM} 2": 0.5}, abs=0.02)
    assert copies.ranking.predictive_verdict().strength == "indistinguishable"
    with pytest.raises(hm.InputError, match="same readings"):
        hm.compare({"a": fits[MM], "b": hm.fit(rates(), MM)[MM]})


def test_hill_is_not_counted_with_a_michaelis_menten_that_other_priors_exclude():
    fits = hm.fit(rates(), priors={"km": 7}, errors="constant")
    assert (fits.best.name, fits.ranking.verdict.excluded) == ("hill", [MM])


def test_dilution_errors_do_not_rescue_a_wrong_mechanism(shared):
    laws = [
        f"rate = vmax*substrate/({bottom})"
        for bottom in ("km*(1 + inhibitor/ki) + substrate", "(km + substrate)*(1 + inhibitor/ki)")
    ]
    fits = hm.fit(shared / "data/nlstools/vmkmki.csv", laws)
    assert (fits.passed, fits.ranking.verdict.excluded) == (True, laws[:1])
