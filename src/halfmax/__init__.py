"""Bayesian kinetics from the plate reader to the next experiment."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from halfmax import plot
    from halfmax.data.dataset import Dataset
    from halfmax.data.reading import read
    from halfmax.errors import InputError
    from halfmax.inference.fit import Fit
    from halfmax.workflow.api import convert, fit, least_squares, report, save
    from halfmax.workflow.batches.groups import Groups
    from halfmax.workflow.campaigns import Campaign, CampaignStatus
    from halfmax.workflow.checks import Checks, check
    from halfmax.workflow.comparing import Comparison, compare
    from halfmax.workflow.exporting.files import export
    from halfmax.workflow.pipeline import BayesianDiscoveryPipeline
    from halfmax.workflow.proposals import Proposal, design
    from halfmax.workflow.results import load
    from halfmax.workflow.running import Fits
    from halfmax.workflow.simulation import simulate
    from halfmax.workflow.time_checks import TimeCheck, time_check
    from halfmax.workflow.times import Times, time_to

__all__ = [
    "BayesianDiscoveryPipeline",
    "Campaign",
    "CampaignStatus",
    "Checks",
    "Comparison",
    "Dataset",
    "Fit",
    "Fits",
    "Groups",
    "InputError",
    "Proposal",
    "TimeCheck",
    "Times",
    "check",
    "compare",
    "convert",
    "design",
    "export",
    "fit",
    "least_squares",
    "load",
    "plot",
    "read",
    "report",
    "save",
    "simulate",
    "time_check",
    "time_to",
]

# Loaded on first use, so that `halfmax --help` needs no numerical library.
_HOMES = {
    "Dataset": "data.dataset",
    "read": "data.reading",
    "InputError": "errors",
    "Fit": "inference.fit",
    **dict.fromkeys(("convert", "fit", "least_squares", "report", "save"), "workflow.api"),
    **dict.fromkeys(("Times", "time_to"), "workflow.times"),
    **dict.fromkeys(("Checks", "check"), "workflow.checks"),
    **dict.fromkeys(("TimeCheck", "time_check"), "workflow.time_checks"),
    **dict.fromkeys(("Comparison", "compare"), "workflow.comparing"),
    **dict.fromkeys(("Proposal", "design"), "workflow.proposals"),
    **dict.fromkeys(("Campaign", "CampaignStatus"), "workflow.campaigns"),
    "BayesianDiscoveryPipeline": "workflow.pipeline",
    "simulate": "workflow.simulation",
    "load": "workflow.results",
    "export": "workflow.exporting.files",
    "Fits": "workflow.running",
    "Groups": "workflow.batches.groups",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("halfmax")
    if name == "plot":
        return import_module("halfmax.plot")
    if name not in _HOMES:
        raise AttributeError(f"halfmax has no {name!r}. It offers: {', '.join(__all__)}.")
    return getattr(import_module(f"halfmax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
