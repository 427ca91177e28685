"""Fit each series of a table by least squares, in a loop."""

import json
import sys

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit

fits = [
    curve_fit(lambda s, vmax, km: vmax * s / (km + s), substrate, rate, [rate.max(), np.median(substrate)])
    for _, rows in pd.read_csv(sys.argv[1]).groupby("variant", sort=False)
    for substrate, rate in [rows.iloc[:, 1:].to_numpy().T]
]
print(json.dumps({"fits": len(fits)}))
