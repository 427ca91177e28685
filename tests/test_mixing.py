import subprocess
import sys

import numpy as np
import pytest
from arviz_stats.base import array_stats

from halfmax.inference.mixing import diagnose


def chains(kept, draws, rng):
    values = rng.standard_normal((4, draws))
    for draw in range(1, draws):
        values[:, draw] += kept * values[:, draw - 1]
    return values


@pytest.mark.parametrize("draws", [51, 1000])
@pytest.mark.parametrize("kept", [-0.7, 0, 0.6, 0.99])
@pytest.mark.parametrize(
    "change",
    [np.exp, np.round, lambda x: x + np.arange(4)[:, None], lambda x: x * (1 + np.arange(4)[:, None])],
    ids=["skewed", "tied", "apart", "unequal"],
)
def test_chains_are_judged_as_arviz_judges_them(draws, kept, change):
    values = change(chains(kept, draws, np.random.default_rng(draws)))
    found = diagnose(values[..., None], 0, 1)
    assert found.rhat == pytest.approx(array_stats.rhat(values), rel=1e-9)
    assert found.ess_bulk == pytest.approx(array_stats.ess(values, method="bulk"), rel=0.01)
    assert found.ess_tail == pytest.approx(array_stats.ess(values, method="tail", prob=(0.05, 0.95)), rel=0.01)


@pytest.mark.parametrize("bad", [1.0, np.nan, np.arange(4)[:, None]], ids=["stuck", "nan", "stuck apart"])
def test_one_bad_parameter_fails_the_sample(bad):
    values = np.random.default_rng(0).standard_normal((4, 1000, 2))
    assert diagnose(values, 0, 1).passed
    values[..., 1] = bad
    assert not diagnose(values, 0, 1).passed


def test_nuts_loads_no_arviz_and_leaves_nutpie_whole():
    program = """
import sys
import halfmax as hm
import pandas as pd
table = pd.DataFrame({"substrate": [1, 2, 4, 8, 16, 32], "rate": [8.8, 17.1, 28, 45.2, 60.9, 77]})
assert hm.fit(table, "michaelis-menten", errors="constant", sampler="nuts").best.diagnostics.method == "nuts"
assert not {"arviz", "arviz_stats", "matplotlib"} & set(sys.modules)
import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc
x_type = np.dtype(float)
model = from_pyfunc(1, lambda: lambda x: (-x @ x / 2, -x), lambda *_: lambda x: {"x": x}, [x_type], [(1,)], ["x"])
assert nutpie.sample(model, draws=20, tune=20, chains=1, progress_bar=False).posterior["x"].shape == (1, 20, 1)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
