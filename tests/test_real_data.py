"""Published data sets: least squares' values under constant errors, and the same story under the defaults."""

import pandas as pd
import pytest
from support import MM, holds, problem_for, slac

import halfmax as hm
from halfmax.inference.fit import fit_problem
from halfmax.inference.sampling import Settings


def agree(fit, expected):
    """Medians within half of least squares' standard errors."""
    for name, (value, error) in expected.items():
        assert fit.parameters[name].median == pytest.approx(value, abs=0.5 * error), name


def two_substrates(shared, name):
    return pd.read_csv(shared / f"data/renz/{name}.csv").rename(columns={"a": "substrate", "b": "substrate b"})


@pytest.mark.parametrize("errors", ["constant", None])
def test_vmkmki_is_uncompetitive(shared, errors):
    fits = hm.fit(shared / "data/nlstools/vmkmki.csv", errors=errors, draws=500)
    assert list(fits) == [MM, "competitive", "uncompetitive", "noncompetitive", "mixed"]
    assert (fits.best.name, {MM, "competitive"} <= set(fits.ranking.verdict.excluded)) == ("uncompetitive", True)
    assert holds(fits.best.parameters["ki"], 71.98)
    if errors:
        agree(fits.best, {"vmax": (21.754, 0.458), "km": (28.07, 1.67), "ki": (71.98, 4.79)})
        agree(fits["competitive"], {"vmax": (18.056, 0.629), "km": (15.21, 2.5), "ki": (22.28, 4.91)})
        agree(fits["noncompetitive"], {"vmax": (20.587, 0.431), "km": (22.78, 1.47), "ki": (101.36, 7.33)})


@pytest.mark.parametrize("errors", ["constant", None])
@pytest.mark.parametrize(
    ("name", "law", "expected"),
    [
        (
            "hk",
            "ordered",
            {"vmax": (8.315, 0.255), "ka": (0.4203, 0.0256), "kb": (0.06698, 0.00391), "kia": (0.329, 0.0215)},
        ),
        ("TcTS", "ping-pong", {"vmax": (2.234, 0.564), "ka": (17.11, 5.72), "kb": (0.0562, 0.0153)}),
    ],
)
def test_two_substrates(shared, name, law, expected, errors):
    best = hm.fit(two_substrates(shared, name), errors=errors, draws=500).best
    assert (best.name, all(holds(best.parameters[name], value) for name, (value, _) in expected.items())) == (law, True)
    if errors:
        agree(best, expected)


@pytest.mark.long
def test_slac_loses_its_activity(shared):
    laws, enzyme = [MM, f"{MM}+inactivation"], "0.079037949uM"
    best = hm.fit(slac(shared), laws, errors="constant", p0="zero", offset="none", enzyme=enzyme).best
    agree(best, {"kcat": (0.8566, 0.0182), "km": (82.45, 2.59), "k_decay": (0.001244, 0.000051)})
    best = hm.fit(slac(shared), laws, enzyme=enzyme, draws=500).best
    assert (best.name, holds(best.parameters["km"], 82.45)) == (laws[1], True)
    # The first interval is faster than the law allows. It counts only where each curve is known to start from zero.
    anchored = problem_for(slac(shared), laws[1], enzyme=enzyme, p0="zero", offset="none")
    anchored = fit_problem(anchored, Settings(draws=500))
    assert anchored.parameters["kcat"].median == pytest.approx(0.8566, rel=0.25)


@pytest.mark.parametrize("errors", ["constant", None])
def test_ryegrass(shared, errors):
    table = pd.read_csv(shared / "data/ryegrass/ryegrass.csv").rename(columns={"rootl": "response"})
    [fit] = hm.fit(table, errors=errors).values()
    expected = {"h": (2.982, 0.458), "bottom": (0.481, 0.21), "top": (7.793, 0.19), "ic50": (3.058, 0.186)}
    assert all(holds(fit.parameters[name], value) for name, (value, _) in expected.items())
    if errors:
        agree(fit, expected)


@pytest.mark.parametrize("errors", ["constant", None])
def test_puromycin_changes_vmax_and_km_cannot_be_shown_to(shared, errors):
    options = {"by": "state", "share": "auto", "reference": "untreated", "errors": errors}
    fits = hm.fit(shared / "data/puromycin/Puromycin.csv", MM, **options)
    assert fits.ranking.verdict.excluded == [f"{MM} sharing vmax", f"{MM} sharing vmax and km"]
    apart = fits[f"{MM} sharing nothing"]
    assert (apart.parameters["vmax_fold[treated]"].lower > 1.1, holds(apart.parameters["km_fold[treated]"], 1)) == (
        True,
        True,
    )
    if errors:
        agree(
            apart, {"vmax[treated]": (212.7, 6.95), "km[treated]": (0.06412, 0.0083), "vmax[untreated]": (160.3, 6.48)}
        )
