"""The public figures."""

import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import MM, curves, hill, plate, product_made, rates

import halfmax as hm
from halfmax.reporting.figures.graph import nodes_of


@pytest.fixture(scope="module")
def of_rates():
    table = rates().assign(well=[f"{row}{column}" for column in (1, 2) for row in "ABCDEFGH"])
    table.loc[table["well"] == "B1", "rate (uM/min)"] += 12
    return hm.fit(table, [MM, "hill"], exclude="well=C2", errors="constant", sampler="nuts")


@pytest.fixture(scope="module")
def of_curves():
    return hm.fit(plate(levels=(2.5, 5, 10, 20, 40)), MM, exclude="curve=w4 and time>0.7")


def labels(figure):
    return [text for axes in figure.axes for text in (axes.get_xlabel(), axes.get_ylabel())] + [
        figure.get_supxlabel(),
        figure.get_supylabel(),
    ]


def hollow(figure):
    lines = [line for line in figure.axes[0].lines if str(line.get_markerfacecolor()) == "none"]
    return np.vstack([line.get_xydata() for line in lines])


FIGURES = {
    "data": (lambda rates, curves: hm.plot.data(rates.table), "rate (µM/min)"),
    "fit": (lambda rates, curves: hm.plot.fit(rates), "rate (µM/min)"),
    "curves": (lambda rates, curves: hm.plot.curves(curves, zoom=True), "time (min)"),
    "residuals": (lambda rates, curves: hm.plot.residuals(curves), "residual (% of the substrate)"),
    "plate": (lambda rates, curves: hm.plot.plate(rates), "mean residual (sds of the noise)"),
    "prior_predictive": (lambda rates, curves: hm.plot.prior_predictive(curves), "product (µM)"),
    "posterior": (lambda rates, curves: hm.plot.posterior(rates[MM]), "Vmax/Km (1/min)"),
    "joint": (lambda rates, curves: hm.plot.joint(rates[MM]), "Km (µM)"),
    "error_budget": (lambda rates, curves: hm.plot.error_budget(curves), "share of the variance"),
    "graph": (lambda rates, curves: hm.plot.graph(curves), ""),
    "ranks": (lambda rates, curves: hm.plot.ranks(rates), "rank"),
    "lineweaver_burk": (lambda rates, curves: hm.plot.lineweaver_burk(rates), "1 / substrate (µM)"),
    "comparison": (lambda rates, curves: hm.plot.comparison(rates), "substrate (µM)"),
    "gain": (lambda rates, curves: hm.plot.gain(hm.design(rates, wells=2)), "substrate (µM)"),
    "time_check": (lambda rates, curves: hm.plot.time_check(hm.time_check(curves)), "predicted time (min)"),
    "time_to": (lambda rates, curves: hm.plot.time_to(hm.time_to(curves, "8uM")), "time to 8 µM of product (min)"),
}


def test_every_figure_is_tested_and_documented():
    assert set(hm.plot.__all__) == {*FIGURES, "selwyn", "campaign"}
    assert all(getattr(hm.plot, name).__doc__ for name in hm.plot.__all__)


def test_each_figure_names_its_axes_and_saves_in_three_formats(of_rates, of_curves):
    before = dict(mpl.rcParams)
    for name, (draw, label) in FIGURES.items():
        figure = draw(of_rates, of_curves)
        assert isinstance(figure, Figure)
        assert label in labels(figure), name
        for kind, start in (("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")):
            figure.savefig(file := io.BytesIO(), format=kind, dpi=40)
            assert file.getvalue().startswith(start)
    assert dict(mpl.rcParams) == before


def test_excluded_readings_are_drawn_hollow_also_after_loading(of_rates, of_curves, tmp_path):
    [point] = hollow(hm.plot.fit(hm.load(hm.save(of_rates, tmp_path))))
    assert point == pytest.approx(rates().iloc[10])
    left_out = plate(levels=(2.5, 5, 10, 20, 40)).query("curve == 'w4' and `time (min)` > 0.7")
    assert hollow(hm.plot.fit(of_curves)) == pytest.approx(left_out.iloc[:, 2:].to_numpy())


def test_the_plate_map_shows_the_odd_well_and_the_excluded_one_where_they_sat(of_rates):
    axes = hm.plot.plate(of_rates).axes[0]
    colours = axes.collections[0].get_facecolor()
    assert list(axes.collections[0].get_offsets()[np.argmax(colours[:, 0] - colours[:, 2])]) == [0, 1]
    assert [(line.get_marker(), *line.get_xydata()[0]) for line in axes.lines] == [("x", 1, 2)]


def test_selwyn_curves_of_a_stable_enzyme_coincide():
    time, rng = np.linspace(0, 0.5, 21), np.random.default_rng(0)
    table = pd.concat(
        pd.DataFrame({"enzyme (nM)": enzyme, "substrate (uM)": 40, "time (min)": time, "product (uM)": made})
        for enzyme in (1, 2)
        for made in [product_made(hill, 40, enzyme * time) + 3 * enzyme + rng.normal(0, 0.05, 21)]
    )
    low, high = hm.plot.selwyn(hm.fit(table, MM, errors="constant", p0="zero")).axes[0].lines
    assert low.get_xydata()[::2] == pytest.approx(high.get_xydata()[:11], abs=0.3)


def test_a_campaigns_figure_holds_its_probabilities(tmp_path):
    campaign = hm.Campaign.start(tmp_path / "c", rates(), [MM, "hill"], wells=2)
    drawn = {line.get_label(): line.get_ydata()[0] for line in hm.plot.campaign(campaign).axes[0].lines[:2]}
    assert drawn == campaign.status().latest["probabilities"]


def test_the_graph_leads_from_each_parameter_to_the_readings(of_curves):
    nodes, reached = nodes_of(of_curves.best), ["read product"]
    for name in reached:
        reached += [each for each in nodes[name].parents if each not in reached]
    assert set(reached) == set(nodes) >= {each.name for each in of_curves.best.model.parameters}
    assert nodes["well_enzyme"].parents == ["enzyme_spread"]


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("plate", "named like A1"),
        ("ranks", "sampler='nuts'"),
        ("lineweaver_burk", "initial rates"),
        ("selwyn", "enzyme"),
    ],
)
def test_a_figure_that_does_not_apply_says_what_it_needs(name, remedy):
    with pytest.raises(hm.InputError, match=remedy):
        getattr(hm.plot, name)(hm.fit(curves(), MM, errors="constant"))


def test_a_curve_that_rises_and_falls_is_zoomed_at_its_end_and_clear_of_its_r_squared():
    time = np.tile(np.linspace(0, 12, 25), 2)
    product = 10 * time * np.exp(-time) + np.random.default_rng(0).normal(0, 0.02, 50)
    table = pd.DataFrame({"curve": np.repeat(["a", "b"], 25), "time (min)": time, "product": product})
    fits = hm.fit(table, "product = a*time*exp(-k*time)", priors={"a": "1..100", "k": "0.1..10"}, errors="constant")
    assert hm.plot.curves(fits, zoom=True).axes[0].get_xlim()[0] > 3
    assert hm.plot.curves(fits).axes[0].texts[0].get_position()[1] > 0.5
