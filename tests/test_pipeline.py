"""The pipeline class on hand-written PyMC models."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats
from support import EXACT, MM

import halfmax as hm

DATA = {"S": np.array(EXACT["substrate"]), "v": np.array(EXACT["rate"])}
CANDIDATES = np.array(EXACT["candidates"])


def law(cooperative):
    def build(**data):
        with pm.Model() as model:
            top, half = pm.LogNormal("top", np.log(100), 1.5), pm.LogNormal("half", np.log(10), 1.5)
            power = pm.TruncatedNormal("power", 1, 0.8, lower=0.1, upper=5) if cooperative else 1
            pm.Normal("y", top / (1 + (half / data["S"]) ** power), pm.HalfNormal("noise", 20), observed=data["v"])
        return model

    return build


@pytest.fixture(scope="module")
def pipeline():
    fresh = hm.BayesianDiscoveryPipeline(model_builders=[law(False), law(True)], model_names=[MM, "hill"], data=DATA)
    return fresh.fit_all(draws=3000, tune=1500, target_accept=0.95)


def test_cooperativity_matches_the_exact_values(pipeline):
    table = pipeline.compare(ic="loo")
    assert (list(table.index), list(table["rank"]), pipeline.comparison is table) == (["hill", MM], [0, 1], True)
    for name, exact in EXACT["models"].items():
        assert table.loc[name, "log_evidence"] == pytest.approx(exact["log_evidence"], abs=0.05)
        assert table.loc[name, "elpd"] == pytest.approx(exact["elpd"], abs=0.5)
        assert table.loc[name, "probability"] == pytest.approx(exact["probability"], abs=0.003)
    assert "moderate support to hill" in pipeline.report().splitlines()[0]
    assert pipeline.compare("waic")["elpd"].to_numpy() == pytest.approx(table["elpd"].to_numpy(), abs=0.5)
    design = pipeline.design_next(CANDIDATES, n_simulations=200)
    assert design["eig_profile"] == pytest.approx(EXACT["eig"], abs=0.1 * max(EXACT["eig"]))
    assert design["best_point"] == pytest.approx(2.2, rel=0.2)


def test_traces_hold_the_log_likelihood_and_the_posterior_predictive(pipeline):
    trace = pipeline.traces[MM]
    top, half, noise = (trace["posterior"][name].values[..., None] for name in ("top", "half", "noise"))
    mean = top / (1 + half / DATA["S"])
    assert trace["log_likelihood"]["y"].values == pytest.approx(stats.norm.logpdf(DATA["v"], mean, noise))
    assert stats.kstest(((trace["posterior_predictive"]["y"].values - mean) / noise).ravel(), "norm").pvalue > 1e-3
    assert isinstance(pipeline.models[MM], pm.Model)


def test_the_prior_check_is_that_of_the_same_built_in_model(pipeline):
    priors = {"vmax": "LogNormal(log(100), 1.5)", "km": "LogNormal(log(10), 1.5)", "sigma": "HalfNormal(20)"}
    own = {"law": MM, "errors": "constant", "priors": priors}
    mixed = hm.BayesianDiscoveryPipeline([law(False), own], ["theirs", "ours"], DATA)
    checks = mixed.prior_check(4000)
    assert checks.loc["theirs"].to_numpy() == pytest.approx(checks.loc["ours"].to_numpy(), rel=0.2)
    assert mixed.compare()["probability"].to_numpy() == pytest.approx([0.5, 0.5], abs=0.02)
    assert mixed.design_next(CANDIDATES[::5], wells=4)["gain"] < 0.01


def counts(shape, rate, improper=False):
    """Poisson counts in proportion to the exposure, with a conjugate prior."""

    def build(exposure, count, **_):
        with pm.Model() as model:
            mean = pm.HalfFlat("mean") if improper else pm.Gamma("mean", shape, rate)
            pm.Poisson("count", mean * exposure, observed=count)
        return model

    return build


COUNTS = {"exposure": np.array([1.0, 2, 1, 3]), "count": np.array([3, 4, 1, 9]), "label": "not a column"}


def test_counts_give_the_conjugate_evidence_and_gain():
    priors = [(2, 1), (60, 15)]
    pipeline = hm.BayesianDiscoveryPipeline([counts(*each) for each in priors], ["loose", "tight"], COUNTS).fit_all(
        3000
    )
    total, exposed = COUNTS["count"].sum(), COUNTS["exposure"].sum()
    common = np.sum(COUNTS["count"] * np.log(COUNTS["exposure"]) - special.gammaln(COUNTS["count"] + 1))
    exact = [
        common + a * np.log(b) - special.gammaln(a) + special.gammaln(a + total) - (a + total) * np.log(b + exposed)
        for a, b in priors
    ]
    assert pipeline.compare().loc[["loose", "tight"], "log_evidence"].to_numpy() == pytest.approx(exact, abs=0.03)
    chances, exposures = special.softmax(exact), np.array([0.2, 1, 5, 40])
    seen = np.array(
        [
            stats.nbinom.pmf(np.arange(600)[:, None], a + total, (b + exposed) / (b + exposed + exposures))
            for a, b in priors
        ]
    )
    gains = special.entr(np.tensordot(chances, seen, 1)).sum(axis=0) - chances @ special.entr(seen).sum(axis=1)
    assert pipeline.design_next(exposures)["eig_profile"] == pytest.approx(gains, rel=0.08)


def test_an_improper_prior_has_no_evidence_and_design_says_so():
    pipeline = hm.BayesianDiscoveryPipeline([counts(2, 1), counts(0, 0, improper=True)], ["proper", "flat"], COUNTS)
    assert pipeline.compare()["probability"].isna().all()
    design = pipeline.design_next([1, 5])
    assert ("stacking" in design["notes"][0], design["stop"]) == (True, False)


def test_what_is_ambiguous_takes_a_keyword():
    data = {**COUNTS, "dose": np.array([0.0, 1, 2, 3]), "copy": COUNTS["count"]}
    pipeline = hm.BayesianDiscoveryPipeline([counts(2, 1), counts(60, 15)], ["loose", "tight"], data)
    for keywords, message in [
        ({}, "observed="),
        ({"observed": "count"}, "varied="),
        ({"observed": "count", "varied": "exposure"}, "fixed="),
    ]:
        with pytest.raises(hm.InputError, match=message):
            pipeline.design_next([1, 5], **keywords)
    design = pipeline.design_next([1, 5], observed="count", varied="exposure", fixed={"dose": 0, "copy": 0})
    assert design["best_point"] == 5


def test_a_builder_that_rescales_by_its_data_is_caught():
    def centred(exposure, count, **_):
        return counts(2, 1)(exposure / exposure.mean(), count)

    with pytest.raises(hm.InputError, match="centres or scales"):
        hm.BayesianDiscoveryPipeline([centred, counts(2, 1)], ["a", "b"], COUNTS).design_next([1, 50])


def test_run_adds_data_until_it_stops_and_leaves_the_users_data_alone():
    rng = np.random.default_rng(0)
    pipeline = hm.BayesianDiscoveryPipeline([counts(2, 1), counts(600, 200)], ["loose", "tight"], COUNTS)
    pipeline.run(lambda exposures: rng.poisson(2 * exposures), [1.0, 10, 100], rounds=5)
    assert (pipeline.history[0]["stop"], pipeline.history[-1]["stop"]) == (False, True)
    assert (len(pipeline.data["count"]), len(COUNTS["count"])) == (3 + len(pipeline.history), 4)
    assert pipeline.add_model(counts(20, 10), "later").compare()["probability"].idxmax() == "later"


def test_a_failed_fit_is_ranked_only_when_it_is_accepted():
    pipeline = hm.BayesianDiscoveryPipeline([counts(2, 1), counts(60, 15)], ["a", "b"], COUNTS).fit_all(draws=90)
    with pytest.raises(hm.InputError, match="effective sample size"):
        pipeline.compare()
    assert len(pipeline.accept("a", "b").compare()) == 2
    assert "FAILED" in pipeline.report()
