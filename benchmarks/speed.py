"""Time halfmax beside PyMC and Stan, in one run, and print the table in docs/benchmarks.md.

Stan runs only with --stan, the command that starts a Python with cmdstanpy, such as "micromamba run -n stan python".
"""

import argparse
import json
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from app import medians
from batches import simulated
from mechanisms import GRID, Enzyme
from peers.caspase_data import STUDIES
from plates import Plate

PEERS = Path(__file__).parent / "peers"
HALFMAX = [sys.executable, "-m", "halfmax"]
SAMPLING_ALONE = """
import json, sys, halfmax
[fit] = halfmax.fit(sys.argv[1], sampler=sys.argv[2], draws=int(sys.argv[3])).values()
print(json.dumps({"ess": fit.diagnostics.ess_bulk, "sampling": fit.diagnostics.seconds}))
"""


def measure(command, environment=None):
    """What the command's last line says, with its wall time and peak memory."""
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            raise SystemExit(f"Failed: {shlex.join(map(str, command))}")
        output.seek(0)
        lines = output.read().splitlines()
    if "models" in (said := json.loads(lines[-1])):
        sizes = (min(model["diagnostics"]["ess_bulk"] for model in json.loads(line)["models"]) for line in lines)
        said = {"ess": statistics.median(sizes)}
    said = {key: said[key] for key in ("ess", "sampling") if key in said}
    return {**said, "seconds": seconds, "megabytes": usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)}


def warm(command, repeats):
    measure(command)
    runs = [measure(command) for _ in range(repeats)]
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def cold(command):
    with tempfile.TemporaryDirectory() as cache:
        caches = {"HALFMAX_CACHE": cache, "NUMBA_CACHE_DIR": cache, "PYTENSOR_FLAGS": f"base_compiledir={cache}"}
        return measure(command, {**os.environ, **caches})


def halfmax(study, sampler, least_ess):
    return enough([*HALFMAX, "fit", STUDIES / f"{study}.toml", "--json", "--sampler", sampler], least_ess)


def enough(command, least_ess):
    """The command, with enough draws to reach the peer's ESS."""
    draws = 1000
    while (ess := measure([*command, "--draws", str(draws)])["ess"]) < least_ess:
        draws = math.ceil(draws * least_ess / ess / 100) * 100
    return [*command, "--draws", str(draws)]


def timed(run, seconds="seconds"):
    return f"{run[seconds]:.3g} s" + (f", ESS {run['ess']:,.0f}" if "ess" in run else "")


def row(work, ours, theirs, their_seconds="seconds"):
    ratio = theirs[their_seconds] / ours["seconds"]
    print(
        f"| {work} | {timed(ours)} | {timed(theirs, their_seconds)} | {ratio:.1f}× | {ours['megabytes']:.0f} MB |",
        flush=True,
    )


def against_pymc(work, study, script, repeats):
    peer_command = [sys.executable, PEERS / script]
    peer = warm(peer_command, repeats)
    commands = {sampler: halfmax(study, sampler, peer["ess"]) for sampler in ("auto", "nuts")}
    for sampler, command in commands.items():
        row(f"{work} against PyMC, `{sampler}`", warm(command, repeats), peer)
    first = cold(peer_command)
    for sampler, command in commands.items():
        row(f"the same from an empty cache, `{sampler}`", cold(command), first)
    for sampler, command in commands.items() if "sampling" in peer else ():
        ours = warm([sys.executable, "-c", SAMPLING_ALONE, STUDIES / f"{study}.toml", sampler, command[-1]], repeats)
        our_rate, their_rate = (run["ess"] / run["sampling"] for run in (ours, peer))
        rates = f"{our_rate:,.0f} ESS/s | {their_rate:,.0f} ESS/s"
        print(f"| the same, sampling alone, `{sampler}` | {rates} | {our_rate / their_rate:.1f}× | |")


def with_report(repeats):
    peer = warm([sys.executable, PEERS / "caspase_pymc.py"], repeats)
    for study, work in (("caspase-5", "caspase model 5"), ("caspase", "caspase, both laws compared,")):
        with tempfile.TemporaryDirectory() as folder:
            ours = warm([*halfmax(study, "auto", peer["ess"]), "--out", folder], repeats)
        row(f"{work} with its whole report, against PyMC's one fit without", ours, peer)


def discovery(repeats):
    peer = [sys.executable, PEERS / "cooperativity_pymc.py"]
    fits = warm([*peer, "--fits"], repeats)
    for sampler in ("auto", "nuts"):
        command = [*HALFMAX, "next", STUDIES / "cooperativity.toml", "--json", "--wells", "8", "--sampler", sampler]
        row(
            f"cooperativity's fits and 8 wells from 50, against PyMC's fits alone, `{sampler}`",
            warm(command, repeats),
            fits,
        )
    ours = warm([*peer, "--pipeline"], repeats)
    row("the pipeline's `fit_all` against PyMC's fits alone", ours, fits)
    row("the same against PyMC filling the same traces", ours, warm([*peer, "--traces"], repeats))


def inhibition(repeats):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "grid.csv"
        Enzyme(0).measured(GRID.repeat(2, axis=0), 2.0).to_csv(path, index=False)
        peer = warm([sys.executable, PEERS / "inhibition_pymc.py", path], repeats)
        for errors in ("constant", "combined"):
            ours = warm(enough([*HALFMAX, "fit", path, "--json", "--errors", errors], peer["ess"]), repeats)
            row(f"five inhibition models on 60 rates, compared, `{errors}` errors, against PyMC", ours, peer)


def plate_command(design, folder):
    path = Path(folder) / f"{design.repeats}-{design.readings}-{design.pipetting}.csv"
    design.simulate(0).to_csv(path, index=False)
    return [*HALFMAX, "fit", path, "-m", "michaelis-menten", "--json"]


def plate(repeats):
    with tempfile.TemporaryDirectory() as folder:
        command = plate_command(Plate(), folder)
        peer = measure([sys.executable, PEERS / "plate_pymc.py", command[4]])
        row("12 wells of 60 readings, `plate` errors, against PyMC", warm(enough(command, peer["ess"]), repeats), peer)


def batch(count=2000):
    with tempfile.TemporaryDirectory() as folder:
        paths = {size: Path(folder) / f"{size}.csv" for size in (count, count // 10)}
        for size, path in paths.items():
            simulated(size)[0].to_csv(path, index=False)
        fit, peer = [*HALFMAX, "fit", "--by", "variant", "--json"], [sys.executable, PEERS / "batch_pymc.py"]
        plain = [*fit, "-m", "michaelis-menten", "--errors", "constant", "--draws", "250"]
        measure([*peer, paths[count // 10]])
        usual = measure([*peer, paths[count]])
        ours, work = warm([*plain, paths[count]], 1), f"{count:,} series of 24 rates, `constant` errors"
        row(f"{work}, against PyMC compiled once", ours, usual)
        row(
            "the same against a loop of `curve_fit`",
            ours,
            warm([sys.executable, PEERS / "batch_scipy.py", paths[count]], 1),
        )
        defaults = warm([*fit, paths[count // 10]], 1)
        work = f"{count // 10} such series with every default: two laws, compared"
        print(f"| {work} | {timed(defaults)} | | | {defaults['megabytes']:.0f} MB |")


def pasted(repeats):
    answer, report, bare, whole = medians(repeats)
    for work, ours, theirs in (
        ("15 rates pasted into a warm app, to the answer, against `fit --json`", answer, bare),
        ("the same to the report, against `fit`", report, whole),
    ):
        print(f"| {work} | {ours:.3g} s | {theirs:.3g} s | {theirs / ours:.1f}× | |")


def against_stan(python, repeats):
    stan = measure([*python, PEERS / "caspase_stan.py"])
    for sampler in ("auto", "nuts"):
        ours = warm(halfmax("caspase-6", sampler, stan["ess"]), repeats)
        row(f"caspase model 6 against Stan's sampling alone, `{sampler}`", ours, stan, "sampling")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stan", type=shlex.split)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    # As halfmax's command does for itself. Beside the samplers' threads, more would slow the peers up to threefold.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    print("| Work | halfmax | Peer | Ratio | halfmax's peak memory |\n|---|---|---|---|---|")
    against_pymc(
        "cooperativity, both models and their comparison,", "cooperativity", "cooperativity_pymc.py", options.repeats
    )
    discovery(options.repeats)
    inhibition(options.repeats)
    against_pymc("caspase model 5", "caspase-5", "caspase_pymc.py", options.repeats)
    with_report(options.repeats)
    if options.stan:
        against_stan(options.stan, options.repeats)
    plate(options.repeats)
    batch()
    pasted(options.repeats)


if __name__ == "__main__":
    main()
