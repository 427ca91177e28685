"""After a misfit, trying the likely revisions of the best model."""

import math
from collections.abc import Iterator

import numpy as np

from halfmax.analysis.finding import Finding
from halfmax.analysis.result import Result
from halfmax.analysis.shape import MISFIT
from halfmax.data.dataset import Dataset
from halfmax.errors import InputError, listing
from halfmax.inference.laplace import laplace_evidence
from halfmax.inference.sample import Progress
from halfmax.models.suggesting import revisions
from halfmax.workflow.preparation import prepare
from halfmax.workflow.study import ModelChoice, Study


def revision_findings(result: Result, study: Study, table: Dataset, progress: Progress) -> Iterator[Finding]:
    best, verdict = result.best, result.ranking.verdict
    misfits = any(each.code in ("misfit", "slow-start") and each.model in (None, best.name) for each in result.findings)
    trusts_errors = best.diagnostics.passed and (best.model.effects or not best.data.has_curves)
    if not (misfits and trusts_errors and best.model.law) or study.is_joint or (verdict and not verdict.misfits):
        return
    tried = [
        law for law in revisions(best.model.law, best.data) if all(each.model.law != law for each in result.values())
    ]
    rng, gains = best.settings.random("revisions"), {}
    own = laplace_evidence(best.problem, rng, np.median(best.values, axis=0))
    for index, law in enumerate(tried):
        progress(f"trying {law}", index / len(tried))
        try:
            other = study.model_copy(update={"models": [ModelChoice(law=law)], "odds": {}})
            gains[law] = laplace_evidence(prepare(other, table, frozenset(study.priors))[0][0], rng) - own
        except InputError:
            continue
    helping = sorted((law for law, gain in gains.items() if gain > math.log(MISFIT)), key=lambda law: -gains[law])
    if helping:
        named = listing(f"{law} (by about {gains[law]:.0f})" for law in helping)
        message = f"These revisions raise the log evidence of {best.name}: {named}. Fit them, as in -m {helping[0]}."
        yield Finding("revision", message, best.name)
    elif gains:
        yield Finding("revision", f"None of the usual revisions mends {best.name}: {listing(gains)}.", best.name)
