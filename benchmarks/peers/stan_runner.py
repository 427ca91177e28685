"""Sample a Stan file with the data and options in a JSON file. Compiling is not timed, and a run may be cut short."""

import contextlib
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from cmdstanpy import CmdStanModel

job = json.loads(Path(sys.argv[2]).read_text())
with tempfile.TemporaryDirectory() as folder:
    model = CmdStanModel(stan_file=shutil.copy(sys.argv[1], folder), stanc_options={"O1": True})
    began = time.perf_counter()
    with contextlib.suppress(TimeoutError):
        model.sample(**job, metric="dense_e", seed=1, save_warmup=True, output_dir=folder, show_progress=False)
    seconds = time.perf_counter() - began
    chains = [pd.read_csv(path, comment="#").dropna() for path in sorted(Path(folder).glob("*.csv"))]
print(json.dumps({"seconds": seconds, "chains": [chain.to_dict("list") for chain in chains]}))
