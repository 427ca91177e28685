"""Time one curve with its sensitivities beside pydiffsol and Stan, at equal accuracy, for docs/methods.md.

Neither is a dependency. pydiffsol runs if it can be imported. Stan runs only with --stan, the command that starts a
Python with cmdstanpy. Each solver is given its fastest settings that are accurate enough.
"""

import argparse
import itertools
import json
import math
import re
import shlex
import subprocess
import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from schemes import HIV, HIV_A, HIV_B, HIV_TIMES, by_scipy, model_of, problem_of, values_of

from halfmax.engine import sweeps

SATURATING = {"s": ("s0", "-vmax*s/(km + s)")}
# The states, the one that is read, the constants and the times.
CASES = {
    "HIV protease, A": (HIV, "p", HIV_A, HIV_TIMES),
    "HIV protease, B": (HIV, "p", HIV_B, HIV_TIMES),
    "Michaelis-Menten": (SATURATING, "s", {"vmax": 60.0, "km": 10.0, "s0": 40.0}, np.linspace(0.04, 1, 25)),
}
TOLERANCES = 10 ** -np.arange(3, 9.1, 0.5)
# Against the largest reading: errors in the values, and in the slopes by the log of each constant.
IN_VALUES, IN_SLOPES = 1e-6, 1e-5


def seconds(solve):
    best = math.inf
    for _ in range(5):
        began = time.process_time()
        for _ in range(10):
            solve()
        best = min(best, time.process_time() - began)
    return best / 10


class Case:
    def __init__(self, states, signal, constants, times):
        self.states, self.signal, self.constants, self.times = states, signal, constants, times
        self.model, self.point = model_of(states, [signal], constants), np.array(list(constants.values()))
        self.values = by_scipy(self.model, constants, times, atol=1e-16)
        self.slopes = self.ours(1e-12)[2]

    def ours(self, tolerance):
        problem = problem_of(self.model, self.times, tolerance=tolerance)
        values = values_of(problem, self.constants)
        slopes = problem.sensitivities(values)
        return problem, problem.predict(values), np.array([slopes[name] for name in self.constants])

    def accurate(self, values, slopes):
        size = np.abs(self.values).max()
        off = np.abs(slopes - self.slopes) * self.point[:, None]
        return np.abs(values - self.values).max() < IN_VALUES * size and off.max() < IN_SLOPES * size

    def formulas(self, column):
        return [re.sub(r"(\w+)\^2", r"\1*\1", pair[column]) for pair in self.states.values()]


def halfmax(case):
    """The whole log density and its gradient, in batches, as samplers ask for it; at the tolerance of a fit."""
    assert case.accurate(*case.ours(1e-6)[1:])
    problem = problem_of(case.model, case.times, case.values)
    points = np.tile(problem.to_points(values_of(problem, case.constants)), (50, 1))
    return seconds(partial(problem.log_density_and_gradient, points)) / len(points)


def diffsol(case):
    import pydiffsol as ds

    ode = ds.Ode(
        f"in_i {{ {', '.join(f'{name} = 1' for name in case.constants)} }}\n"
        f"u_i {{ {', '.join(map('{} = {}'.format, case.states, case.formulas(0)))} }}\n"
        f"F_i {{ {', '.join(case.formulas(1))} }}\nout_i {{ {case.signal} }}",
        matrix_type=ds.nalgebra_dense,
    )
    solve, best = partial(ode.solve_fwd_sens, case.point, case.times), math.inf
    methods = [ds.bdf, ds.esdirk34, *([ds.tsit45] if len(case.states) == 1 else [])]
    for ode.ode_solver, floor, steered in itertools.product(methods, (1, 1e-2, 1e-4, 1e-6), (False, True)):
        for tolerance in TOLERANCES:
            ode.rtol, ode.atol = tolerance, tolerance * floor
            ode.sens_rtol = ode.sens_atol = tolerance if steered else None
            try:
                solution = solve()
            except RuntimeError:
                continue
            if case.accurate(solution.ys[0], np.array(solution.sens)[:, 0]):
                best = min(best, seconds(solve))
                break
    return best


STAN_MODEL = """
functions {{
  vector change(real t, vector y, {arguments}) {{ {states} return [{changes}]'; }}
}}
data {{ int n; array[n] real times; vector[n] readings; real rtol, atol; }}
parameters {{ real<lower=0> {constants}; }}
model {{
  readings ~ normal(to_vector(ode_bdf_tol(change, [{initial}]', 0, times, rtol, atol, 100000, {rates})[:, {read}]), 1);
}}
"""
STAN_RUN = """
import json, resource, sys, tempfile
from pathlib import Path
from cmdstanpy import CmdStanModel
code, jobs = json.load(sys.stdin)
def timed(model, data, start, draws):
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    fit = model.sample(data, inits=start, chains=1, iter_warmup=0, adapt_engaged=False, iter_sampling=draws,
                       step_size=1e-9, max_treedepth=6, seed=1, show_progress=False)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before, fit.method_variables()["n_leapfrog__"].sum()
with tempfile.TemporaryDirectory() as folder:
    (Path(folder) / "scheme.stan").write_text(code)
    model = CmdStanModel(stan_file=Path(folder) / "scheme.stan", stanc_options={"O1": True})
    runs = [(timed(model, *job, 2), timed(model, *job, 12)) for job in jobs]
print(json.dumps([(long[0] - short[0]) / (long[1] - short[1]) for short, long in runs]))
"""


def stan(python, cases):
    """For cases of one scheme. Stan's accuracy isn't checked: it gets tolerances that are no tighter than ours."""
    case = cases[0]
    rates = [name for name in case.constants if name not in case.formulas(0)]
    code = STAN_MODEL.format(
        arguments=", ".join(f"real {name}" for name in rates),
        states=" ".join(f"real {name} = y[{index + 1}];" for index, name in enumerate(case.states)),
        changes=", ".join(case.formulas(1)),
        constants=", ".join(case.constants),
        initial=", ".join(case.formulas(0)),
        rates=", ".join(rates),
        read=list(case.states).index(case.signal) + 1,
    )
    shared = {"n": len(case.times), "times": case.times.tolist(), "rtol": 1e-6, "atol": 1e-6}
    jobs = [({**shared, "readings": each.values.tolist()}, each.constants) for each in cases]
    done = subprocess.run(
        [*python, "-c", STAN_RUN], input=json.dumps([code, jobs]), capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stan", type=shlex.split)
    python = parser.parse_args().stan
    # Every peer runs on one core.
    sweeps.cores = lambda: 1
    cases = {name: Case(*case) for name, case in CASES.items()}
    stiff = {name: case for name, case in cases.items() if case.states is HIV}
    by_stan = dict(zip(stiff, stan(python, list(stiff.values())), strict=True)) if python else {}
    print("| One curve | halfmax | pydiffsol | Stan's `ode_bdf` |\n|---|---|---|---|")
    for name, case in cases.items():
        ours, peers = halfmax(case), [diffsol(case) if find_spec("pydiffsol") else None, by_stan.get(name)]
        cells = [f"{peer * 1e6:,.0f} µs ({peer / ours:.1f}×)" if peer else "" for peer in peers]
        print(f"| {name} | {ours * 1e6:,.1f} µs | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
