"""The result folder of one table: what it holds, and how it opens again."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from halfmax.analysis.finding import Finding
from halfmax.analysis.ranking_json import stored_assessment
from halfmax.data.dataset import Dataset
from halfmax.data.reading import to_csv
from halfmax.engine.wells import Linearisation, PlateProblem
from halfmax.inference.diagnostics import Diagnostics
from halfmax.inference.estimates import Estimate
from halfmax.inference.evidence import Evidence
from halfmax.inference.fit import Fit
from halfmax.reporting.contents import Origin
from halfmax.workflow.opening import STUDY_FILE, open_job
from halfmax.workflow.preparation import prepare
from halfmax.workflow.running import Fits
from halfmax.workflow.study import DATA_FILE, Study

RESULT_FILE, POSTERIOR_FILE, REPORT_FILE = "result.json", "posterior.nc", "report.html"
FILES = (RESULT_FILE, POSTERIOR_FILE, DATA_FILE, STUDY_FILE, REPORT_FILE)


def to_json(content: dict[str, Any], indent: int | None = None) -> str:
    """Strict JSON, in which a number that isn't finite is null."""
    with suppress(ValueError):
        return json.dumps(content, indent=indent, allow_nan=False)
    return json.dumps(json.loads(json.dumps(content), parse_constant=lambda _: None), indent=indent)


def write_fits(fits: Fits, folder: Path) -> None:
    from halfmax.workflow.reports import report_of

    write_input(fits.study, fits.table, folder)
    _write_posterior(fits, folder / POSTERIOR_FILE)
    for name, text in {RESULT_FILE: to_json(fits.to_dict(), 1), REPORT_FILE: report_of(fits)}.items():
        (folder / name).write_bytes(text.encode(errors="replace"))


def write_input(study: Study, table: Dataset, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in {DATA_FILE: to_csv(table), STUDY_FILE: study.as_stored(table).to_toml()}.items():
        (folder / name).write_bytes(text.encode(errors="replace"))


def _node(index: int, name: str) -> str:
    """A model's place in the posterior file. A formula's slash would mean nesting there."""
    return name if re.fullmatch(r"[a-z][a-z+-]{0,60}", name) else f"model-{index + 1}"


def _write_posterior(fits: Fits, path: Path) -> None:
    import xarray as xr

    from halfmax.inference.trace import stored_groups

    nodes = {
        f"{_node(index, name)}/{group}": dataset
        for index, (name, fit) in enumerate(fits.items())
        for group, dataset in stored_groups(fit).items()
    }
    nodes["/"] = xr.Dataset(attrs={"origin": json.dumps(asdict(fits.origin))})
    xr.DataTree.from_dict(nodes).to_netcdf(path, engine="h5netcdf")


def read_fits(folder: Path) -> Fits:
    import xarray as xr

    job, content = open_job(folder, {}), json.loads((folder / RESULT_FILE).read_bytes())
    problems, study = prepare(job.study, job.table)
    tree = xr.load_datatree(folder / POSTERIOR_FILE, engine="h5netcdf")
    fits = []
    for index, (problem, entry) in enumerate(zip(problems, content["models"], strict=True)):
        node = tree[_node(index, entry["name"])]
        arrays = {
            group: {str(name): array.values for name, array in node[group].data_vars.items()} for group in node.children
        }
        if entry["priors"] != {each.name: each.prior.text() for each in problem.model.parameters} or study != job.study:
            raise ValueError("the study or the data have changed since the fit")
        if isinstance(problem, PlateProblem):
            problem = problem.about(Linearisation(**arrays["linearisation"]))
        estimates = {name: Estimate.of(estimate) for name, estimate in entry["parameters"].items()}
        known = {field.name for field in fields(Diagnostics)}
        diagnostics = Diagnostics(**{name: value for name, value in entry["diagnostics"].items() if name in known})
        evidence = (
            None if entry["log_evidence"] is None else Evidence(entry["log_evidence"], entry["log_evidence_error"])
        )
        statistics = arrays.get("sample_stats", {})
        fits.append(Fit(problem, study.settings, arrays["posterior"], estimates, diagnostics, evidence, statistics))
    assessments = {
        fit.name: stored_assessment(entry, fit.evidence)
        for fit, entry in zip(fits, content["models"], strict=True)
        if fit.diagnostics.passed
    }
    findings = [Finding(**finding) for finding in content["findings"]]
    return Fits(study, job.table, fits, findings, assessments, Origin(**json.loads(tree.attrs.get("origin", "{}"))))
