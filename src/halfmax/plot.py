"""Every figure of the report. Each function gives a matplotlib figure, whose `savefig` writes SVG, PDF or PNG.

Those about one model take a single fit, or what `halfmax.fit` gave, and then draw its best model.
"""

from matplotlib.figure import Figure

from halfmax.analysis.result import Result
from halfmax.data.dataset import Dataset
from halfmax.errors import InputError
from halfmax.reporting.figures import design, times
from halfmax.reporting.figures.classic import lineweaver_burk_figure as lineweaver_burk
from halfmax.reporting.figures.classic import selwyn_figure as selwyn
from halfmax.reporting.figures.data import data_figure
from halfmax.reporting.figures.fits import curves_figure as curves
from halfmax.reporting.figures.fits import fit_figure as fit
from halfmax.reporting.figures.fits import prior_figure as prior_predictive
from halfmax.reporting.figures.fits import residuals_figure as residuals
from halfmax.reporting.figures.graph import graph_figure as graph
from halfmax.reporting.figures.parameters import budget_figure as error_budget
from halfmax.reporting.figures.parameters import joint_figure as joint
from halfmax.reporting.figures.parameters import posterior_figure as posterior
from halfmax.reporting.figures.parameters import ranks_figure as ranks
from halfmax.reporting.figures.plate import plate_figure as plate
from halfmax.workflow.campaigns import Campaign, CampaignStatus
from halfmax.workflow.proposals import Proposal
from halfmax.workflow.time_checks import TimeCheck
from halfmax.workflow.times import Times

__all__ = [
    "campaign",
    "comparison",
    "curves",
    "data",
    "error_budget",
    "fit",
    "gain",
    "graph",
    "joint",
    "lineweaver_burk",
    "plate",
    "posterior",
    "prior_predictive",
    "ranks",
    "residuals",
    "selwyn",
    "time_check",
    "time_to",
]


def data(table: Dataset) -> Figure:
    """Rates against their concentration, curves against time, or a plate with no layout well by well."""
    _require(table, Dataset, "read")
    return data_figure(table)


def comparison(fits: Result) -> Figure:
    """Where each model predicts a left-out rate or curve better than the best predictor does."""
    _require(fits, Result, "fit")
    if len(fits.ranking.predictions()) < 2:
        raise InputError("This needs two models that passed their diagnostics, and more than one rate or curve.")
    return design.pointwise_figure(fits)


def gain(proposal: Proposal) -> Figure:
    """What one well would tell at each candidate, with the wells that `halfmax.design` chose."""
    _require(proposal, Proposal, "design")
    return design.gain_figure(proposal.plan, proposal.fits.data)


def campaign(source: Campaign | CampaignStatus) -> Figure:
    """Each model's probability after each round."""
    status = source.status() if isinstance(source, Campaign) else source
    _require(status, CampaignStatus, "Campaign")
    return design.course_figure(status.to_dict())


def time_check(check: TimeCheck) -> Figure:
    """The times that `halfmax.time_check` predicted from the readings, against those recorded."""
    _require(check, TimeCheck, "time_check")
    return times.time_figure(list(check.models.values()))


def time_to(answer: Times) -> Figure:
    """When each well that `halfmax.time_to` was asked about reaches the target, with its 95% interval."""
    _require(answer, Times, "time_to")
    return times.target_figure(answer.fit, answer.target, answer.times)


def _require(given: object, kind: type, maker: str) -> None:
    if not isinstance(given, kind):
        raise InputError(f"This figure takes what halfmax.{maker} gave, not a {type(given).__name__}.")
