"""A pipeline's models and their ranking, as text."""

from collections.abc import Sequence

import numpy as np

from halfmax.analysis.comparison import Ranking
from halfmax.analysis.finding import Finding
from halfmax.analysis.verdicts import predictive_sentence, ranking_findings, verdict_sentence
from halfmax.errors import printable
from halfmax.inference.estimates import estimate_of
from halfmax.inference.hypothesis import Hypothesis
from halfmax.reporting.phrases import diagnostics_sentence, estimate_row
from halfmax.reporting.ranking_text import ranking_table
from halfmax.reporting.terminal import table_text, wrapped


def pipeline_text(hypotheses: Sequence[Hypothesis], ranking: Ranking, criterion: str, others: Sequence[Finding]) -> str:
    lines = []
    if len(hypotheses) > 1:
        lines += [
            wrapped(each) for each in (predictive_sentence(ranking, criterion), verdict_sentence(ranking)) if each
        ]
    if len(ranking.assessments) > 1:
        lines += ["", table_text(*ranking_table(ranking, criterion))]
    for each in hypotheses:
        draws = each.quantities(None)
        rows = [
            estimate_row(name, estimate_of(own, np.full(len(own), 1 / len(own)), None)) for name, own in draws.items()
        ]
        cells = [[row.name, row.value, row.interval, row.mean_and_sd] for row in rows]
        state = "Passed" if each.diagnostics.passed else "FAILED, so don't use these numbers"
        lines += ["", printable(each.name), table_text(["", "median", "95% interval", "mean ± sd"], cells)]
        lines.append(f"  {state}: {diagnostics_sentence(each.diagnostics)}.")
    if findings := [wrapped(f"- {finding.message}") for finding in (*others, *ranking_findings(ranking))]:
        lines += ["", "Findings", *findings]
    return "\n".join(lines).strip("\n")
