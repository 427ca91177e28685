"""Differential equations as hand-made models, and their solutions by SciPy."""

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import halfmax as hm
from halfmax.engine.problem import Problem
from halfmax.models.expressions import evaluate
from halfmax.models.formulas import parse_expression as formula
from halfmax.models.model import ErrorModel, Model, Parameter, State
from halfmax.models.priors import parse_prior

# Each state with its initial value and its change.
ROBERTSON = {"a": ("1", "k3*b*c - k1*a"), "b": ("0", "k1*a - k3*b*c - k2*b^2"), "c": ("0", "k2*b^2")}
_DIMER, _BIND = "(0.1*m^2 - 0.001*enz)", "(100*enz*s - ks*es)"
_PRODUCT, _INHIBIT = "(100*enz*p - kp*ep)", "(100*enz*inh - ki*ei)"
HIV = {
    "m": ("0", f"-2*{_DIMER}"),
    "enz": ("e0", f"{_DIMER} - {_BIND} + kcat*es - {_PRODUCT} - {_INHIBIT}"),
    "s": ("s0", f"-{_BIND}"),
    "es": ("0", f"{_BIND} - kcat*es"),
    "p": ("0", f"kcat*es - {_PRODUCT}"),
    "ep": ("0", _PRODUCT),
    "inh": ("0.003", f"-{_INHIBIT}"),
    "ei": ("0", f"{_INHIBIT} - kde*ei"),
    "ej": ("0", "kde*ei"),
}
HIV_TIMES = np.arange(12.0, 3601, 12)
# The third curve of HIV protease (Kuzmic 1996), at two published solutions.
HIV_A = {"ks": 46.349292, "kcat": 5.491365, "kp": 269.804443, "ki": 1.77e-4, "kde": 5.82e-4, "s0": 27.16, "e0": 0.006}
HIV_B = {"ks": 377.4068, "kcat": 6.583259, "kp": 935852.9, "ki": 19.78839, "kde": 5.729628, "s0": 27.13, "e0": 0.006}


def model_of(states, signals, constants, **details):
    """Each constant is a parameter, whose prior is centred on it."""
    priors = {name: f"LogNormal(mu={np.log(value)}, sigma=1)" for name, value in {**constants, "sigma": 0.01}.items()}
    return Model(
        "scheme",
        states=tuple(State(name, formula(initial), formula(change)) for name, (initial, change) in states.items()),
        signals={f"signal{index}": formula(signal) for index, signal in enumerate(signals)},
        parameters=tuple(Parameter(name, parse_prior(name, prior, None)) for name, prior in priors.items()),
        errors=ErrorModel("constant", ("sigma",), 1.0),
        **details,
    )


def problem_of(model, times, readings=0.0, **options):
    """One curve, with each signal read at these times."""
    parts = [pd.DataFrame({"curve": "w", "signal": name, "time": times}) for name in model.signals]
    table = pd.concat(parts).assign(reading=readings)
    return Problem(model, hm.read(table, observed=list(model.signals)), **options)


def values_of(problem, constants):
    return problem.layout.join({"sigma": 0.01, **constants})


def by_scipy(model, constants, times, atol=1e-20):
    """Each signal at these times, one after another."""
    names = [state.name for state in model.states]

    def each(formulas, y):
        known = {**constants, **dict(zip(names, y, strict=True))}
        return [evaluate(formula, known.__getitem__) for formula in formulas]

    start = [evaluate(state.initial, constants.__getitem__) for state in model.states]
    changes = [state.change for state in model.states]
    solution = solve_ivp(
        lambda _, y: each(changes, y), (0, times[-1]), start, method="LSODA", t_eval=times, rtol=1e-11, atol=atol
    )
    assert solution.success
    return np.concatenate(each(model.signals.values(), solution.y))
