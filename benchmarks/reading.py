"""Time the reading of a 384-well export of 1,000 readings beside pandas, and print the table in docs/exports.md."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import xlsxwriter

WELLS = [f"{row}{column}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)]
READINGS, REPEATS = 1000, 5
HEADING = [["Software Version", "3.12"], ["Plate Number", "Plate 1"], ["Read", "Absorbance"], ["340"]]
TIMED = "import sys, time, pathlib\n{}\npath = pathlib.Path(sys.argv[1])\nstart = time.perf_counter()\n{}\n"
TIMED += "print(time.perf_counter() - start)"
HALFMAX = (
    "from halfmax.data.exports.reading import Roles, read_export\nfrom halfmax.data.sheets import open_sheets",
    f"assert len(read_export(open_sheets(path), Roles())) == {len(WELLS) * READINGS}",
)
# Calamine is the fastest of the engines that pandas has.
PANDAS = {
    ".txt": ("import pandas", f"pandas.read_csv(path, sep='\\t', skiprows={len(HEADING)})"),
    ".xlsx": ("import pandas", f"pandas.read_excel(path, engine='calamine', skiprows={len(HEADING)})"),
}


def write_exports(folder: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    rise = np.outer(np.linspace(0, 1, READINGS), rng.uniform(0, 2, len(WELLS)))
    values = np.round(0.05 + rise + rng.normal(0, 0.003, rise.shape), 4).tolist()
    rows = [*HEADING, ["Time", "Temperature", *WELLS]]
    rows += [[f"{read // 120}:{read // 2 % 60:02}:{read % 2 * 30:02}", 25.0, *row] for read, row in enumerate(values)]
    text, workbook = folder / "plate.txt", folder / "plate.xlsx"
    text.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    with xlsxwriter.Workbook(workbook) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    return [text, workbook]


def seconds(program: tuple[str, str], path: Path) -> np.ndarray:
    """The least time for the reading alone, and for the whole process."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        alone = float(subprocess.check_output([sys.executable, "-c", TIMED.format(*program), path]))
        times.append((alone, time.perf_counter() - start))
    return np.min(times, axis=0)


def main() -> None:
    print("| file | timed | halfmax (s) | pandas (s) | ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for path in write_exports(Path(folder)):
            ours, theirs = seconds(HALFMAX, path), seconds(PANDAS[path.suffix], path)
            for timed, one, other in zip(("reading alone", "with start-up"), ours, theirs, strict=True):
                print(f"| {path.suffix[1:]} | {timed} | {one:.2f} | {other:.2f} | {one / other:.1f} |")


if __name__ == "__main__":
    main()
