"""The conversions that are made without pint."""

import subprocess
import sys
from itertools import product

import pint
import pytest

from halfmax.data.units import parse_unit

TIMES = ["ms", "s", "min", "h", "d"]
PREFIXED = [prefix + symbol for symbol in ("M", "mol", "g", "L") for prefix in ("f", "p", "n", "u", "m", "", "k")]
AMOUNTS = ["M", "uM", "nM", "mmol/L", "pmol/uL", "mg/mL", "ug/L", "nmol"]
RATES = [f"{amount}/{time}" for amount in AMOUNTS for time in TIMES]
SECOND_ORDER = [f"1/({amount}*{time})" for amount in ("M", "mM", "nM") for time in TIMES]


@pytest.mark.parametrize("texts", [TIMES + PREFIXED + AMOUNTS, RATES + SECOND_ORDER], ids=["plain", "per time"])
def test_everyday_units_convert_exactly_as_in_pint(texts):
    """To the last digit, since converted tables enter the fingerprints of stored results."""
    registry = pint.UnitRegistry()
    for source, target in product(texts, repeat=2):
        one = registry.Quantity(1.0, source)
        expected = float(f"{one.m_as(target):.15g}") if one.is_compatible_with(target) else None
        assert parse_unit(source).factor_to(parse_unit(target)) == expected, (source, target)


def test_only_other_units_load_pint():
    script = """
import sys
from halfmax.data.units import parse_unit
for source, target in ("mM/h", "uM/min"), ("nM", "ug/mL"), ("mOD/min", "OD/s"), ("mm", "cm"):
    print(parse_unit(source).factor_to(parse_unit(target)) is not None, "pint" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines() == ["True False", "False False", "True False", "True True"]
