"""The result folder: what it holds, and how it opens again."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path
from typing import Any

from halfmax.analysis.finding import Finding
from halfmax.analysis.ranking_json import stored_assessment
from halfmax.analysis.result import FORMAT
from halfmax.data.reading import to_csv
from halfmax.engine.wells import Linearisation, PlateProblem
from halfmax.errors import InputError
from halfmax.inference.diagnostics import Diagnostics
from halfmax.inference.estimates import Estimate
from halfmax.inference.evidence import Evidence
from halfmax.inference.fit import Fit
from halfmax.reporting.contents import Origin
from halfmax.workflow.opening import STUDY_FILE, open_job
from halfmax.workflow.preparation import prepare
from halfmax.workflow.running import Fits, Groups
from halfmax.workflow.study import DATA_FILE as DATA_FILE
from halfmax.workflow.writing import is_finished, write_folder

RESULT_FILE, POSTERIOR_FILE, REPORT_FILE = "result.json", "posterior.nc", "report.html"
FILES = (RESULT_FILE, POSTERIOR_FILE, DATA_FILE, STUDY_FILE, REPORT_FILE)


def save_result(result: Fits | Groups, folder: Path, inputs: Collection[Path] = ()) -> None:
    write_folder(folder, lambda scratch: _fill(result, scratch), inputs)


def group_entry(groups: Groups, name: str) -> dict[str, Any]:
    """What `--json` prints for one group."""
    if name in groups:
        return {"format": FORMAT, "group": name, **groups[name].to_dict()}
    return {
        "format": FORMAT,
        "group": name,
        "error": groups.errors[name],
        "models": [],
        "verdict": None,
        "findings": [],
    }


def to_json(content: dict[str, Any], indent: int | None = None) -> str:
    """Strict JSON, in which a number that isn't finite is null."""
    with suppress(ValueError):
        return json.dumps(content, indent=indent, allow_nan=False)
    return json.dumps(json.loads(json.dumps(content), parse_constant=lambda _: None), indent=indent)


def _fill(result: Fits | Groups, folder: Path) -> None:
    from halfmax.reporting.html import index_page
    from halfmax.workflow.reports import report_of

    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(result, Groups):
        places = {name: f"groups/{_file_name(index, name)}" for index, name in enumerate(result)}
        for name, fits in result.items():
            _fill(fits, folder / places[name])
        entries = [{**group_entry(result, name), "folder": places.get(name)} for name in (*result, *result.errors)]
        content = {"format": FORMAT, "groups": entries}
        page = index_page(
            result.title, result, {name: f"{place}/{REPORT_FILE}" for name, place in places.items()}, result.errors
        )
    else:
        _write_posterior(result, folder / POSTERIOR_FILE)
        content, page = result.to_dict(), report_of(result)
    texts = {
        RESULT_FILE: to_json(content, 1),
        DATA_FILE: to_csv(result.table),
        STUDY_FILE: result.study.as_stored(result.table).to_toml(),
        REPORT_FILE: page,
    }
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode(errors="replace"))


def _file_name(index: int, label: str) -> str:
    return f"{index + 1}-{re.sub(r'[^a-z0-9]+', '-', label.lower())[:40]}".strip("-")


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


def load(folder: str | PathLike[str]) -> Fits | Groups:
    """Open a result folder again, with its draws, without sampling."""
    folder = Path(folder)
    refit = f"Fit it again with: halfmax fit {folder}"
    if not (folder / RESULT_FILE).is_file():
        raise InputError(f"{folder} holds no {RESULT_FILE}. Give a folder that halfmax fit or halfmax.save wrote.")
    if not is_finished(folder):
        raise InputError(f"{folder} was still being written when halfmax stopped. Run the fit again.")
    try:
        content = json.loads((folder / RESULT_FILE).read_bytes())
        if content["format"] > FORMAT:
            raise InputError(f"{folder} has format {content['format']}, from a later halfmax. Upgrade to open it.")
        return _load_groups(folder, content) if "groups" in content else _load_fits(folder, content)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(f"The files in {folder} are damaged or don't belong together ({error!r}). {refit}") from None


def _load_groups(folder: Path, content: dict[str, Any]) -> Groups:
    job = open_job(folder, {})
    groups = Groups(job.study, job.table)
    for entry in content["groups"]:
        if entry["folder"] is None:
            groups.errors[entry["group"]] = entry["error"]
        else:
            groups[entry["group"]] = _load_fits(folder / entry["folder"], entry)
    return groups


def _load_fits(folder: Path, content: dict[str, Any]) -> Fits:
    import xarray as xr

    job = open_job(folder, {})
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
