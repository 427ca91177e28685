"""From a study and its table to problems that are ready to sample. Whatever is wrong with the input shows here."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import astuple, replace

from halfmax.data.dataset import CONCENTRATIONS, Dataset
from halfmax.data.selection import selected, within_times
from halfmax.data.tracks import Tracks
from halfmax.engine.problem import Problem
from halfmax.engine.screening import screened
from halfmax.engine.wells import problem_for
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.models.building import Choices, build_model, given_prior
from halfmax.models.laws import find_law
from halfmax.models.model import Model
from halfmax.models.noise import default_errors
from halfmax.workflow.study import ModelChoice, Study, check_odds

# In place of a hash, for default priors that a campaign keeps from round to round.
ANY_DATA = "any data"
_USUAL_MODELS = ("michaelis-menten", "hill")


def selected_rows(study: Study, table: Dataset) -> Dataset:
    return selected(table.with_readings(), study.where, study.exclude)


def prepare(study: Study, table: Dataset, optional_priors: Collection[str] = ()) -> tuple[list[Problem], Study]:
    """The problems, and the study with every default filled in.

    A prior that no model has a use for is an error, unless it is one of `optional_priors`.
    """
    data = study.enzyme_details.added_to(within_times(selected_rows(study, table), study.skip, study.until))
    study = _with_defaults(study, data)
    tracks = Tracks.of(data)
    models, fingerprints = [], []
    for choice in study.models:
        law = find_law(choice.law)
        fingerprints.append(_fingerprint(study, law.equation, data))
        stored = choice.default_priors if choice.defaults_for in (fingerprints[-1], ANY_DATA) else {}
        priors = {**study.priors, **choice.priors}
        choices = Choices(study.errors or "", study.p0, study.offset, priors, stored, study.enzyme_details)
        models.append(replace(build_model(law, tracks, choices), name=choice.shown))
        _used_priors(choice.priors, models[-1:], ())
        if [model.name for model in models].count(models[-1].name) > 1:
            raise InputError(f"The model {quote(models[-1].name)} is given twice. Remove one, or name them apart.")
    priors = _used_priors(study.priors, models, optional_priors)
    check_odds(study.odds, [model.name for model in models])
    data = screened(data, models)
    if not data.observed.any():
        raise InputError(f"{data.source} has no measured readings, only limits or exact zeros. Add some.")
    resolved = [_with_default_priors(study, *each) for each in zip(study.models, models, fingerprints, strict=True)]
    return [problem_for(model, data) for model in models], study.model_copy(
        update={"models": resolved, "priors": priors}
    )


def _with_defaults(study: Study, data: Dataset) -> Study:
    filled: dict[str, object] = {"errors": study.errors or default_errors(data)}
    if data.has_curves:
        filled |= {"p0": study.p0 or "fitted", "offset": study.offset or "fitted"}
    elif study.p0 or study.offset:
        raise InputError(f"--p0 and --offset apply to progress curves, but {data.source} holds rates. Leave them out.")
    if not study.models:
        for name in set(CONCENTRATIONS) - {"substrate", "enzyme"}:
            if name in data.columns and data.varies(name):
                raise InputError(
                    f"The {name} varies in {data.source}, and no built-in model uses it. Give a formula that does "
                    f"with -m, or fit each value apart with --by {name}."
                )
        filled["models"] = [ModelChoice(law=law) for law in _USUAL_MODELS]
    return study.model_copy(update=filled)


def _used_priors(
    priors: dict[str, str | float], models: list[Model], optional: Collection[str]
) -> dict[str, str | float]:
    known = list(dict.fromkeys(name for model in models for name in model.settable))
    used = {name: spec for name, spec in priors.items() if name.lower() in map(str.lower, known)}
    for name in set(priors) - set(used) - set(optional):
        raise InputError(
            f"There is a prior on {quote(name)}, but no model fits such a parameter.{suggestion(name, known)} "
            f"Priors can be set on {listing(known, 20)}."
            + (" With --errors constant, p0 and offset are parameters too." if models[0].effects else "")
        )
    return used


def _with_default_priors(study: Study, choice: ModelChoice, model: Model, fingerprint: str) -> ModelChoice:
    given = {**study.priors, **choice.priors}
    defaults = {
        each.name: each.prior.text()
        for each in model.parameters
        if not each.spread and given_prior(each.name, given, model) is None
    }
    return choice.model_copy(
        update={
            "default_priors": defaults,
            "defaults_for": ANY_DATA if choice.defaults_for == ANY_DATA else fingerprint,
        }
    )


def _fingerprint(study: Study, equation: str, data: Dataset) -> str:
    """Stored folders hold this hash, so it must stay the same from release to release."""
    choices = [equation, study.errors, study.p0, study.offset, *astuple(study.enzyme_details), data.fitted.tolist()]
    table = {data.header(name): data.columns[name].values.tolist() for name in data.names}
    return hashlib.sha256(json.dumps([choices, table]).encode()).hexdigest()[:16]
