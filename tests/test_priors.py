import numpy as np
import pytest
from scipy import stats
from support import MM, central_differences, problem_for, rates

import halfmax as hm
from halfmax.data.units import parse_unit
from halfmax.models.distributions import FAMILIES
from halfmax.models.priors import parse_prior

SPECS = [
    ("Normal", (-1, 2), {}),
    ("Normal", (), {"mu": 1, "tau": 4}),
    ("TruncatedNormal", (1, 0.8), {"lower": 0.1, "upper": 5}),
    ("TruncatedNormal", (), {"mu": 1, "sigma": 2, "upper": 0.5}),
    ("HalfNormal", (20,), {}),
    ("HalfNormal", (), {"tau": 3}),
    ("LogNormal", (4.6, 1.5), {}),
    ("LogNormal", (), {"mu": 1, "tau": 3}),
    ("Uniform", (-2, 5), {}),
    ("Exponential", (3,), {}),
    ("Exponential", (), {"scale": 3}),
    ("Gamma", (2.5, 3), {}),
    ("Gamma", (), {"mu": 4, "sigma": 1.5}),
    ("InverseGamma", (3, 2), {}),
    ("InverseGamma", (), {"mu": 4, "sigma": 1.5}),
    ("Beta", (2, 3.5), {}),
    ("Beta", (), {"mu": 0.3, "sigma": 0.1}),
    ("StudentT", (3,), {"mu": 1, "sigma": 2}),
    ("HalfStudentT", (3, 2), {}),
    ("Cauchy", (1, 2), {}),
    ("HalfCauchy", (2,), {}),
    ("Laplace", (1, 2), {}),
    ("Weibull", (1.5, 2), {}),
]


def test_every_listed_distribution_is_tested():
    assert {family for family, _, _ in SPECS} == set(FAMILIES) - {"LogUniform"}


def test_log_uniform_matches_scipy():
    priors = {"b": "LogUniform(1e-3, 1e4)", "sigma": 30}
    problem = problem_for(rates(), "rate = b + 2*substrate", errors="constant", priors=priors)
    values, exact = problem.layout.priors[0].quantile([0.03, 0.5, 0.95]), stats.loguniform(1e-3, 1e4)
    assert values == pytest.approx(exact.ppf([0.03, 0.5, 0.95]))
    assert problem.log_prior(values[:, None]) == pytest.approx(exact.logpdf(values))
    point = problem.to_points(values[1:2])
    assert problem.log_density_and_gradient(point)[1] == pytest.approx(
        central_differences(problem.log_density, point), abs=1e-5
    )


@pytest.mark.parametrize(("family", "arguments", "keywords"), SPECS)
def test_density_matches_pymc_and_quantiles_match_the_density(family, arguments, keywords):
    import pymc as pm

    spec = f"{family}({', '.join([*map(str, arguments), *(f'{key}={value}' for key, value in keywords.items())])})"
    problem = problem_for(rates(), "rate = b + 2*substrate", errors="constant", priors={"b": spec, "sigma": 30})
    levels = np.array([0.03, 0.3, 0.6, 0.95])
    prior = problem.layout.priors[0]
    values = prior.quantile(levels)
    expected = pm.logp(getattr(pm, family).dist(*arguments, **keywords), values).eval(mode="FAST_COMPILE")
    assert problem.log_prior(values[:, None]) == pytest.approx(expected, abs=1e-6)
    spacing = (prior.quantile(levels + 1e-6) - prior.quantile(levels - 1e-6)) / 2e-6
    assert 1 / spacing == pytest.approx(np.exp(expected), rel=1e-4)
    points = problem.to_points(values[:, None])
    slopes = (problem.log_density(points + 1e-6) - problem.log_density(points - 1e-6)) / 2e-6
    assert problem.log_density_and_gradient(points)[1][:, 0] == pytest.approx(slopes, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(
    ("spec", "ends"),
    [
        ("1..100", (1, 100)),
        ("1..100 nM", (0.001, 0.1)),
        ("500 nM..2mM", (0.5, 2000)),
        ("-3..5", (-3, 5)),
        ("0.01...100", (0.01, 100)),
        ("0.5..2.5", (0.5, 2.5)),
    ],
)
def test_a_range_holds_95_percent_in_the_datas_units(spec, ends):
    assert parse_prior("km", spec, parse_unit("uM")).resolve().quantile([0.025, 0.975]) == pytest.approx(ends)


def test_hill_with_h_fixed_at_one_is_michaelis_menten():
    fits = hm.fit(rates(), [MM, "hill"], priors=["h=1"])
    km, k_half, h = fits[MM].parameters["km"], fits["hill"].parameters["k_half"], fits["hill"].parameters["h"]
    assert (k_half.mean, k_half.sd) == pytest.approx((km.mean, km.sd), abs=0.1 * km.sd)
    assert (h.mean, h.sd, h.lower, h.upper) == (1, 0, 1, 1)


def test_a_formulas_parameter_is_positive_unless_its_prior_says_otherwise():
    table, formula = rates(), "rate = vmax*substrate/(km + substrate) + b"
    table["rate (uM/min)"] -= 20
    assert hm.fit(table, formula)[formula].parameters["b"].lower > 0
    assert hm.fit(table, formula, priors={"b": "-50..50"})[formula].parameters["b"].median == pytest.approx(-20, abs=3)


def test_a_normal_prior_on_a_built_in_constant_is_cut_at_zero():
    assert problem_for(rates(), MM, priors={"km": "Normal(1, 10)"}).layout.priors[1].lower == 0


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ("km", "NAME=SPEC"),
        ("km=Lognorm(1, 2)", "Did you mean 'LogNormal'"),
        ("km=LogNormal(mean=1)", r"LogNormal\(mu, sigma\)"),
        ("km=LogNormal(1, -2)", "no distribution"),
        ("km=Gamma(1, 0)", "no distribution"),
        ("km=Uniform(5, 1)", "no distribution"),
        ("km=Uniform(-5, 1)", "km is positive"),
        ("km=-1", "km is positive"),
        ("km=100..1", "doesn't rise"),
        ("km=1..100 min", "km is in uM"),
        ("km=LogNormal(substrate, 1)", "not a number"),
        ("km=Normal(__import__('os').getpid(), 1)", "not arithmetic"),
        ("km=wide", "can't be read"),
        ("kmm=1..100", "Did you mean 'km'"),
    ],
)
def test_bad_priors_say_what_is_wrong(prior, message):
    with pytest.raises(hm.InputError, match=message):
        problem_for(rates(), MM, priors=[prior])
