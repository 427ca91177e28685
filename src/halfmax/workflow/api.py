"""The functions that `import halfmax` offers."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from halfmax.analysis import least_squares as ordinary
from halfmax.analysis.least_squares import LeastSquares
from halfmax.data.dataset import Dataset
from halfmax.data.reading import Source
from halfmax.errors import InputError
from halfmax.inference.fit import Fit
from halfmax.reporting.terminal import progress_bar
from halfmax.workflow.batches.groups import Groups
from halfmax.workflow.batches.series import open_input
from halfmax.workflow.batches.where import Where
from halfmax.workflow.opening import converted
from halfmax.workflow.results import run_whole, save_result
from halfmax.workflow.running import Fits
from halfmax.workflow.writing import write_report


def fit(
    data: Source | Iterable[str | PathLike[str]],
    models: str | Sequence[str | Mapping[str, Any]] | None = None,
    *,
    priors: Mapping[str, str | float] | Sequence[str] | None = None,
    errors: str | None = None,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **options: Any,
) -> Fits | Groups:
    """Fit models to a path, a DataFrame, `read(...)`, a study file or a result folder.

    `models` are names such as "hill", or formulas; without them the columns choose. `priors` maps a parameter to a
    distribution, a 95% range or a value. The other options are those of a study file, such as `skip`, `where`, `by`,
    `share`, `enzyme`, `sampler`, `draws` and `seed`.

    Gives the fits by model name. With `by` alone, or a list of files, it gives those of each series, which are fitted
    by that many `workers`, or on the Dask cluster of a `scheduler`. With `out` it writes the result folder, and a
    batch that was interrupted goes on from there. Bad input raises `InputError`.
    """
    where = Where(workers, scheduler)
    opened = open_input(data, {"models": models, "priors": priors, "errors": errors, **options})
    with progress_bar(wanted=progress) as bar:
        return run_whole(opened, bar, where, None if out is None else Path(out))


def convert(data: Source, **options: Any) -> Dataset:
    """The table that `fit` would use with these options, such as `layout`, `extinction` or `initial_rates`."""
    return converted(data, options)


def least_squares(fit: Fit | Fits) -> dict[str, LeastSquares | None]:
    """The constants of one fit, or of the best, by ordinary least squares. One that has no stable value is None."""
    if not isinstance(fit, Fit | Fits):
        raise InputError(f"least_squares takes what halfmax.fit gave for one table, not a {type(fit).__name__}.")
    return ordinary.least_squares(fit if isinstance(fit, Fit) else fit.best)


def save(fits: Fits | Groups, folder: str | PathLike[str]) -> Path:
    """Write a result folder, which `load` opens again. It replaces only an earlier result's unchanged files."""
    if not isinstance(fits, Fits | Groups):
        raise InputError(f"save takes what halfmax.fit gave, not a {type(fits).__name__}.")
    save_result(fits, Path(folder))
    return Path(folder)


def report(fits: Fits | Groups, path: str | PathLike[str] = "report.html") -> Path:
    """Write the fits, or the overview of a batch, as one HTML page. It replaces no file but an earlier report."""
    from halfmax.reporting.overview import overview_page
    from halfmax.workflow.reports import report_of

    if isinstance(fits, Groups):
        return write_report(Path(path), "".join(overview_page(fits.title, fits.records, in_folder=False)))
    if not isinstance(fits, Fits):
        raise InputError(
            f"report takes what halfmax.fit gave, not a {type(fits).__name__}. Use its own report method, if any."
        )
    return write_report(Path(path), report_of(fits))
