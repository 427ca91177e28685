"""Time 15 pasted rates in a warm app beside `halfmax fit` on the same file, in turns."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from serving import RATES, served


def in_app(app):
    """From the paste, through the page of data and its figure, to the answer and to the report."""
    began = time.perf_counter()
    study = app.paste()
    app.client.get(study + "data.svg").raise_for_status()
    app.send(study, "data", "fit")
    app.wait(study, lambda state: state.get("answer"), pause=0.02)
    answered = time.perf_counter()
    app.wait(study, pause=0.02)
    app.client.get(study + "report/report.html").raise_for_status()
    return answered - began, time.perf_counter() - began


def on_command_line(file, *options):
    began = time.perf_counter()
    command = [sys.executable, "-m", "halfmax", "fit", file.name, *options]
    subprocess.run(command, cwd=file.parent, capture_output=True, check=True)
    return time.perf_counter() - began


def medians(repeats):
    """The app's seconds to the answer and to the report, and the command's with and without --json."""
    with tempfile.TemporaryDirectory() as scratch, served(Path(scratch) / "studies") as app:
        (file := Path(scratch) / "rates.csv").write_text(RATES)
        turns = [(*in_app(app), on_command_line(file, "--json"), on_command_line(file)) for _ in range(repeats + 1)]
    # The first turn fills the cache of kernels, and lets the workers finish warming up.
    return list(map(statistics.median, zip(*turns[1:], strict=True)))
