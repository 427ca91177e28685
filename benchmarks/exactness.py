"""halfmax's linearised `plate` fit beside NUTS on the exact model, in which each well's effects are parameters.

Prints the third table in docs/calibration.md.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from plates import Plate

import halfmax as hm

print("| Pipetting error | Constant | halfmax | Exact, by PyMC |\n|---|---|---|---|")
for pipetting in (0.03, 0.1):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "plate.csv"
        Plate(pipetting=pipetting, readings=20).simulate(0).to_csv(path, index=False)
        [fit] = hm.fit(path, "michaelis-menten").values()
        peer = [sys.executable, Path(__file__).parent / "peers" / "plate_pymc.py", path, "--exact"]
        exact = json.loads(subprocess.run(peer, capture_output=True, check=True).stdout.splitlines()[-1])
    for name in ("vmax", "km"):
        ours = fit.parameters[name]
        cells = [
            "{1:.4g} ({0:.4g} to {2:.4g})".format(*ends)
            for ends in ((ours.lower, ours.median, ours.upper), exact[name])
        ]
        print(f"| {pipetting:.0%} | {name} | {cells[0]} | {cells[1]}, ESS {exact['ess']:.0f} |", flush=True)
