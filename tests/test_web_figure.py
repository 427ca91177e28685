"""The picture of the data before any fit."""

import numpy as np
import pytest

import halfmax as hm
from halfmax.reporting.figures.data import data_figure
from halfmax.reporting.figures.style import as_image


def test_rates_are_drawn_against_substrate_with_units_and_coloured_by_inhibitor(write):
    rows = [(1, 0, 9.0), (5, 0, 31.0), (9, 0, 40.0), (1, 10, 4.0), (5, 10, 20.0), (9, 10, 30.0)]
    text = "substrate (uM),inhibitor (nM),rate (uM/min)\n" + "".join("{},{},{}\n".format(*row) for row in rows)
    figure = data_figure(hm.read(write(text)))
    [axes], [legend] = figure.axes, figure.legends
    [marks] = axes.collections
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("substrate (µM)", "rate (µM/min)")
    assert marks.get_offsets().tolist() == [[substrate, rate] for substrate, _, rate in rows]
    assert [text.get_text() for text in legend.get_texts()] == ["10", "0"]
    assert np.allclose(marks.get_facecolors()[-1], legend.legend_handles[0].get_color())


@pytest.mark.parametrize(("last", "size"), [("H12", (8, 12)), ("C13", (16, 24))])
def test_a_plate_with_no_layout_has_each_curve_in_its_well(write, last, size):
    figure = data_figure(hm.read(write(f"Time (s),A1,B3,{last}\n0,0.1,0.1,0.5\n30,0.2,0.3,0.3\n60,0.3,0.5,0.1\n")))
    [axes] = figure.axes
    corners = [np.floor(line).astype(int) for line in axes.collections[0].get_segments()]
    spots = [{(int(row), int(column)) for column, row in each} for each in corners]
    assert spots == [{(0, 0)}, {(1, 2)}, {(ord(last[0]) - ord("A"), int(last[1:]) - 1)}]
    assert (len(axes.get_yticks()), len(axes.get_xticks())) == size
    assert b"time (s) from 0 to 60" in as_image(figure)
