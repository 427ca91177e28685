"""The work that is done in a worker. Each function takes the folder of a study."""

import shutil
import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

from markupsafe import Markup

from halfmax.data.units import unit_text
from halfmax.inference.sample import Progress
from halfmax.models.priors import Prior
from halfmax.reporting.batch_text import Overview
from halfmax.reporting.phrases import pretty_unit
from halfmax.workflow.aims import Aim
from halfmax.workflow.batches.folders import FILES
from halfmax.workflow.batches.groups import Groups
from halfmax.workflow.batches.series import open_input
from halfmax.workflow.campaign_files import Step, step_folders
from halfmax.workflow.campaign_tables import first_round, later_round
from halfmax.workflow.campaigns import Campaign
from halfmax.workflow.demos import demo_studies
from halfmax.workflow.exporting.files import export
from halfmax.workflow.opening import STUDY_FILE, open_job
from halfmax.workflow.preparation import prepare
from halfmax.workflow.proposals import proposed
from halfmax.workflow.results import load, run_whole, save_result
from halfmax.workflow.running import Fits, run
from halfmax.workflow.sources import fits_or_job
from halfmax.workflow.workspace.inputs import write_source
from halfmax.workflow.workspace.studies import CAMPAIGN, NEXT, ROUND, SOURCE, StudyFolder
from halfmax.workflow.workspace.workers import Teller
from halfmax.workflow.writing import check_writable, write_folder

# What a fit or a round starts from, until it has succeeded.
PENDING = ".halfmax-pending"
UPLOADS = "uploads"
_MOST_ANSWERS = 12


def fit(tell: Teller, folder: Path) -> None:
    tell.progress("setting the models up", 0)
    job = open_input(folder / PENDING, {})
    check_writable(folder, FILES)
    result = run_whole(job, tell.progress)
    _answer(tell, result)
    _forget_next_wells(folder)
    save_result(result, folder)
    write_folder(folder / SOURCE, lambda scratch: _copy(folder / PENDING, scratch))


def choose_wells(tell: Teller, folder: Path, aim: Aim) -> None:
    tell.progress("opening the fit", 0)
    proposed(fits_or_job(StudyFolder(folder).result, {}), aim, tell.progress).save(folder / NEXT)


def add_round(tell: Teller, folder: Path, data: Path, reading: dict[str, Any], aim: dict[str, Any]) -> None:
    """The first one added makes the study a campaign, which appears only once that round is in it."""
    place = StudyFolder(folder).campaign or folder / PENDING / CAMPAIGN
    if is_new := not place.exists():
        source = folder / SOURCE if (folder / SOURCE / STUDY_FILE).exists() else folder
        _check_second_round(source, data, reading)
        tell.progress("starting a campaign from the first round", 0)
        Campaign.start(place, source, progress=_about("the first round", tell), **aim)
    tell.progress("reading the round", 0)
    campaign = Campaign(place, progress=_about("all rounds", tell))
    campaign.add(data, **reading, **aim)
    if is_new:
        campaign.folder = place.rename(folder / CAMPAIGN)
    _report(tell, folder, campaign)


def keep_round_files(study: StudyFolder) -> None:
    """Those of the round that was just stored, as they came."""
    _copy(study.path / PENDING / ROUND, study.reports / UPLOADS / step_folders(study.reports)[-1].name)


def _about(subject: str, tell: Teller) -> Progress:
    return lambda stage, share: tell.progress(f"{subject}, {stage}", share)


def _check_second_round(source: Path, data: Path, reading: dict[str, Any]) -> None:
    """A slip in the new table shows now, and not after the first round is fitted again."""
    job, start = first_round(source, {})
    first = Step("start", job.table.source, job.study, Aim(), job.table, start=start)
    later_round(data, {"models": [each.model_dump() for each in job.study.models], **reading}, first)


def drop_round(tell: Teller, folder: Path, number: int) -> None:
    tell.progress("fitting the other rounds and choosing the next wells", 0)
    campaign = Campaign(StudyFolder(folder).reports, progress=tell.progress)
    campaign.drop(round=number)
    _report(tell, folder, campaign)


def report_campaign(tell: Teller, folder: Path) -> None:
    tell.progress("fitting all rounds", 0)
    _report(tell, folder, Campaign(StudyFolder(folder).reports, progress=tell.progress))


def _report(tell: Teller, folder: Path, campaign: Campaign) -> None:
    fits = campaign.fits()
    _answer(tell, fits)
    _forget_next_wells(folder)
    campaign.report()
    save_result(fits, StudyFolder(folder).result)


def default_priors(_tell: Teller, folder: Path) -> dict[str, dict[str, str]]:
    """Each parameter of the draft's models, with its `unit` and the `prior` that it has if none is typed."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".halfmax-") as scratch:
        job = open_job(write_source(StudyFolder(folder), Path(scratch) / SOURCE), {})
    problems, _ = prepare(job.study.model_copy(update={"priors": {}}), job.table)
    parameters = [each for problem in problems for each in problem.model.parameters if not each.spread]
    return {
        each.name: {"unit": pretty_unit(unit_text(each.unit)), "prior": _prior_text(each.prior)}
        for each in sorted(parameters, key=lambda each: each.role != "constant")
    }


def _prior_text(prior: Prior) -> str:
    """Its 95% range, unless it differs from well to well."""
    if prior.columns:
        return prior.text(2)
    return " to ".join(f"{float(f'{end:.2g}'):g}" for end in prior.resolve().quantile([0.025, 0.975]))


def workbook(_tell: Teller, folder: Path) -> bytes:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".halfmax-") as scratch:
        return export(load(StudyFolder(folder).result), Path(scratch) / "results.xlsx").read_bytes()


def _answer(tell: Teller, result: Fits | Groups) -> None:
    from halfmax.reporting.html import answer_fragment

    if isinstance(result, Groups):
        shown = islice(result.kept.items(), _MOST_ANSWERS)
        answer: str = Markup('<p class="verdict">{}</p>').format(Overview.of(result.records).sentence)
        answer += Markup().join(
            Markup("<h2>{}</h2>{}").format(name, Markup(answer_fragment(fits))) for name, fits in shown
        )
    else:
        answer = answer_fragment(result)
    tell.send(answer=str(answer), stage="drawing the figures of the report", share=0.0)


def _forget_next_wells(folder: Path) -> None:
    """A sheet that somebody has filled in stays."""
    if (folder / NEXT).exists():
        write_folder(folder / NEXT, lambda _: None)


def _copy(source: Path, target: Path) -> None:
    shutil.copytree(source, target, dirs_exist_ok=True)


def _small_fit() -> Fits:
    from halfmax.reporting.html import answer_fragment

    answer_fragment(fits := run(open_job(demo_studies("cooperativity")[0].with_suffix(".csv"), {})))
    return fits


def _small_report() -> None:
    import xarray  # noqa: F401

    from halfmax.workflow.reports import report_of

    report_of(_small_fit())


WARM_UPS = (_small_fit, _small_report)
