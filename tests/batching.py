"""Tables of many series, and `halfmax fit` on them in a process of its own."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
from support import MM, hill

QUICK = {"models": MM, "errors": "constant", "draws": 250}
FLAGS = ("--by", "variant", "-m", MM, "--errors", "constant", "--draws", "250")
# Long enough to compile every kernel on a busy machine.
PATIENCE = 600


def variants(count):
    rng, substrate = np.random.default_rng(0), np.repeat(80 / 2.0 ** np.arange(8), 2)
    vmax, km = np.array([100, 10])[:, None, None] * np.exp(rng.normal(0, 0.4, (2, count, 1)))
    rate = hill(substrate, vmax, km) + 2 * rng.normal(size=(count, len(substrate)))
    return pd.DataFrame(
        {
            "variant": np.repeat([f"v{index}" for index in range(count)], len(substrate)),
            "substrate (uM)": np.tile(substrate, count),
            "rate (uM/min)": rate.ravel().round(3),
        }
    )


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def recorded(folder):
    return b"".join(path.read_bytes() for path in folder.glob("**/unfinished-*/series.jsonl")).count(b"\n")


@contextmanager
def midway(folder, done, *arguments):
    """Gives the process once it has recorded that many series."""
    command = [sys.executable, "-m", "halfmax", "fit", *map(str, arguments)]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    # A job that a shell put in the background ignores Ctrl-C, and so would its children.
    heeding = (lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) if os.name == "posix" else None
    with subprocess.Popen(command, cwd=folder, start_new_session=True, preexec_fn=heeding, **streams) as process:
        try:
            until(lambda: recorded(folder) >= done or process.poll() is not None)
            assert process.poll() is None, process.stderr.read()
            yield process
        finally:
            process.kill()


def contents(folder):
    """A workbook holds the time when it was written, and so is left out."""
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {path.relative_to(folder): path.suffix in (".xlsx", ".nc") or path.read_bytes() for path in files}
