"""A ranking as JSON holds it, and back."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from halfmax.analysis.comparison import Assessment, Ranking
from halfmax.analysis.held_out import HeldOut
from halfmax.analysis.verdicts import verdict_sentence
from halfmax.inference.evidence import Evidence


def verdict_entry(ranking: Ranking) -> dict[str, Any] | None:
    if ranking.verdict is None:
        return None
    by_loo = ranking.predictive_verdict()
    return {**asdict(ranking.verdict), "sentence": verdict_sentence(ranking), "loo": by_loo and asdict(by_loo)}


def ranked_entry(ranking: Ranking, name: str) -> dict[str, Any]:
    own, loo, waic = (
        ranking.assessments.get(name),
        ranking.predictions().get(name),
        ranking.predictions("waic").get(name),
    )
    entry = {"probability": (ranking.probabilities or {}).get(name), "elpd": loo and loo.elpd}
    if own is None or len(ranking.assessments) < 2:
        return {**entry, "comparison": None}
    priors = {
        "narrower_priors": {
            "log_evidence": own.narrower,
            "probability": (ranking.with_narrower_priors or {}).get(name),
        },
        "wider_priors": {"log_evidence": own.wider, "probability": (ranking.with_wider_priors or {}).get(name)},
    }
    pointwise = own.held_out and {key: values.tolist() for key, values in vars(own.held_out).items()}
    scores = {"loo": loo and asdict(loo), "waic": waic and asdict(waic), "pointwise": pointwise}
    return {**entry, "comparison": {**priors, "counts_with": own.counts_with, **scores}}


def stored_assessment(entry: Mapping[str, Any], evidence: Evidence | None) -> Assessment:
    if not (stored := entry["comparison"]):
        return Assessment(evidence, None, None, None, None)
    held_out = None
    if pointwise := stored["pointwise"]:
        # Strict JSON has null for what is infinite.
        scores = (np.nan_to_num(np.array(pointwise[key], dtype=float), nan=-np.inf) for key in ("elpd", "waic"))
        shapes = np.nan_to_num(np.array(pointwise["pareto_k"], dtype=float), nan=np.inf)
        held_out = HeldOut(next(scores), next(scores), shapes, np.array(pointwise["refitted"]))
    narrower, wider = (stored[key]["log_evidence"] for key in ("narrower_priors", "wider_priors"))
    return Assessment(evidence, narrower, wider, held_out, stored["counts_with"])
