"""The bundled caspase curves after ten minutes, one row to a curve, timed from the first kept reading."""

from pathlib import Path

import numpy as np

STUDIES = Path(__file__).parents[2] / "src/halfmax/workflow/studies"
_columns = np.loadtxt(STUDIES / "caspase.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3), unpack=True)
_substrate, _hours, PRODUCT = _columns[:, _columns[1] > 1 / 6].reshape(3, 5, -1)
SUBSTRATE, HOURS = _substrate[:, 0], _hours - _hours[:, :1]
