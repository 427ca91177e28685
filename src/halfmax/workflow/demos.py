"""The studies that ship with halfmax."""

from pathlib import Path

from halfmax.errors import InputError, quote, suggestion

_FOLDER = Path(__file__).parent / "studies"
DEMOS = {
    "cooperativity": ["cooperativity"],
    "caspase": ["caspase"],
    "caspase-six": [f"caspase-{number}" for number in range(1, 7)],
}


def demo_studies(name: str | None) -> list[Path]:
    if name is not None and name not in DEMOS:
        raise InputError(f"There is no demo {quote(name)}.{suggestion(name, DEMOS)} Choose from {', '.join(DEMOS)}.")
    studies = DEMOS[name] if name else DEMOS["cooperativity"] + DEMOS["caspase"]
    return [_FOLDER / f"{study}.toml" for study in studies]
