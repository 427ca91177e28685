"""Studies to try the app on: the bundled ones, and a plate reader's export that is simulated when asked for."""

import numpy as np

from halfmax.data.wells import row_letters
from halfmax.errors import InputError, quote
from halfmax.workflow.demos import demo_studies
from halfmax.workflow.simulation import simulated
from halfmax.workflow.workspace.inputs import copy_of, take_file
from halfmax.workflow.workspace.painting import Painting
from halfmax.workflow.workspace.studies import StudyFolder, Workspace

EXAMPLES = {
    "cooperativity": ("15 initial rates", "Simulated. Is the enzyme cooperative, or plain Michaelis-Menten?"),
    "caspase": ("Caspase-3 progress curves", "Five measured curves, from Pinto et al. 2019."),
    "plate": ("A 96-well export", "Simulated absorbance over time, with blanks and standards to lay out."),
}
_SUBSTRATE = 200 / 1.6 ** np.arange(10)
_STANDARDS = 200 * np.arange(8)[::-1] / 8
_SECONDS = np.arange(0.0, 601, 30)
_BASELINE, _ABSORBANCE_PER_UM = 0.045, 0.0034


def open_example(workspace: Workspace, name: str) -> StudyFolder:
    if name not in EXAMPLES:
        raise InputError(f"There is no example {quote(name)}.")
    if name != "plate":
        return copy_of(workspace, demo_studies(name)[0])
    study = workspace.new("simulated plate")
    with study.editing() as draft:
        take_file(study, draft, "simulated export.csv", plate_export().encode())
        draft.fields |= {
            "title": "A simulated 96-well plate",
            "enzyme": "5 nM",
            "layout": _painting().model_dump_json(),
        }
        draft.notice = "Simulated from Michaelis-Menten with vmax 0.25 µM/s and km 30 µM, under 2% pipetting error."
    return study


def plate_export() -> str:
    """Each row holds a dilution series in columns 1 to 10, a blank in 11 and a standard in 12."""
    design = {"substrate (uM)": _SUBSTRATE.round(2), "time (s)": _SECONDS}
    table = simulated(
        "michaelis-menten", {"vmax": 0.25, "km": 30}, design, 8, None, 1, None, {"noise": 0, "pipetting": 0.02}
    )
    product = np.zeros((8, 12, len(_SECONDS)))
    for column, level in enumerate(_SUBSTRATE.round(2)):
        rows = table.take(table.numbers("substrate") == level)
        order = np.lexsort((rows.numbers("time"), rows.labels("curve").astype(str)))
        product[:, column] = rows.readings[order].reshape(8, -1)
    product[:, 11] = _STANDARDS[:, None]
    signal = _BASELINE + _ABSORBANCE_PER_UM * product + np.random.default_rng(1).normal(0, 0.001, product.shape)
    lines = [["Time (s)", *(f"{row_letters(row)}{column + 1}" for row in range(8) for column in range(12))]]
    lines += [
        [f"{time:g}", *(f"{each:.4f}" for each in signal[..., index].ravel())] for index, time in enumerate(_SECONDS)
    ]
    return "".join(",".join(line) + "\n" for line in lines)


def _painting() -> Painting:
    painting = Painting(units={"substrate": "uM", "standard": "uM"})
    for row, standard in enumerate(_STANDARDS):
        held: list[dict[str, float | str]] = [
            {"role": "sample", "substrate": each} for each in _SUBSTRATE.round(2).tolist()
        ]
        held += [{"role": "blank"}, {"role": "standard", "standard": float(standard)}]
        painting.wells |= {f"{row_letters(row)}{column + 1}": each for column, each in enumerate(held)}
    return painting
