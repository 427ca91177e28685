"""Time every command and Python call on a usual input and on one ten times larger, and print a table."""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from plates import Plate, Rates

import halfmax as hm

# Other designs than the tests and the calibration use. Ten times larger means ten times the wells.
INPUTS = {"rates": Rates(top=12, levels=7, repeats=2), "curves": Plate(top=5, levels=5, repeats=2, readings=45, run=5)}
COMMANDS = [
    "convert data.csv",
    "fit data.csv --json",
    "fit data.csv --out result",
    "next result --wells 8 --json",
    "time-to result 5uM --json",
    "check result --json",
    "time-check result --json",
    "export result result.xlsx",
    "campaign start campaign data.csv --json",
    "campaign add campaign more.csv --json",
    "campaign status campaign --json",
    "campaign report campaign",
]
CALLS = [
    'hm.read("data.csv")',
    'hm.fit("data.csv", progress=False)',
    'hm.load("result")',
    "hm.compare(fits).table()",
    "hm.design(fits, wells=8)",
    'hm.time_to(fits, "5uM")',
    "hm.check(fits)",
    "hm.time_check(fits)",
    "hm.least_squares(fits)",
    "fits.best.trace",
    'hm.plot.fit(fits).savefig("fit.png")',
    'hm.export(fits, "result.csv")',
    'hm.report(fits, "report.html")',
    'hm.save(fits, "saved")',
]
ALONE = [
    "--help",
    "models",
    "demo --json",
    "simulate -m hill --set vmax=100 --set k_half=10 --set h=1.5 --at substrate=1..100/8",
]


def command_seconds(command):
    began = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "halfmax", *shlex.split(command)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"Failed: {command}\n{done.stderr}")
    return time.perf_counter() - began


def call_seconds(call):
    """On fits that remember nothing of earlier calls."""
    names = {"hm": hm, "fits": hm.load("result")}
    began = time.perf_counter()
    eval(call, names)
    return time.perf_counter() - began


def timings(design, works):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for seed, name in enumerate(("data.csv", "more.csv"), 11):
            design.simulate(seed).drop(columns="day", errors="ignore").to_csv(Path(name), index=False)
        found = {}
        for work in works:
            if isinstance(design, Plate) or "time" not in work or "check" not in work:
                found[work] = call_seconds(work) if work in CALLS else command_seconds(work)
                print(f"{design.levels * design.repeats} wells, {work}: {found[work]:.2f} s", file=sys.stderr)
        return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-campaigns", action="store_true", help="they take most of the time")
    skips = parser.parse_args().no_campaigns
    works, columns = [each for each in COMMANDS + CALLS if not (skips and "campaign" in each)], {}
    for kind, design in INPUTS.items():
        # This fills the cache of kernels, and imports what the calls need.
        timings(design, works)
        for each in (design, replace(design, repeats=10 * design.repeats)):
            columns[f"{each.levels * each.repeats} {kind}"] = timings(each, works)
    print(f"| Seconds | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for work in works:
        cells = (f"{each[work]:.2f}" if work in each else "" for each in columns.values())
        print(f"| `{work}` | {' | '.join(cells)} |")
    for command in ALONE:
        print(f"| `{command.split(' -m')[0]}` | {min(command_seconds(command) for _ in range(2)):.2f} | | | |")


if __name__ == "__main__":
    main()
