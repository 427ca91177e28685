"""From a study and its table to problems that are ready to sample. Whatever is wrong with the input shows here."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import astuple, replace

from halfmax.data.dataset import Dataset
from halfmax.data.selection import column_meant, selected, within_times
from halfmax.data.tracks import Tracks
from halfmax.engine.problem import Problem
from halfmax.engine.screening import screened
from halfmax.engine.wells import problem_for
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.models.building import Choices, build_model, given_prior
from halfmax.models.catalogue import find_law
from halfmax.models.doses import DOSE_RESPONSE, Assay
from halfmax.models.laws import Law
from halfmax.models.model import Model
from halfmax.models.noise import default_errors
from halfmax.models.suggesting import usual_models
from halfmax.workflow.groups import AUTO, shared_names, ways_of_sharing
from halfmax.workflow.study import ModelChoice, Study, check_odds

# In place of a hash, for default priors that a campaign keeps from round to round.
ANY_DATA = "any data"


def selected_rows(study: Study, table: Dataset) -> Dataset:
    return selected(table.with_readings(), study.where, study.exclude)


def prepare(study: Study, table: Dataset, optional_priors: Collection[str] = ()) -> tuple[list[Problem], Study]:
    """The problems, and the study with every default filled in.

    A prior that no model has a use for is an error, unless it is one of `optional_priors`.
    """
    data = study.enzyme_details.added_to(within_times(selected_rows(study, table), study.skip, study.until))
    study = _with_defaults(study, data)
    laws = [find_law(choice.law) for choice in study.models]
    data = _with_added_product(data, laws)
    if study.is_joint and study.by:
        data = replace(data, groups=(column_meant(data, study.by),))
    tracks = Tracks.of(data)
    fingerprints, firsts = [], []
    for choice, law in zip(study.models, laws, strict=True):
        fingerprints.append(_fingerprint(study, "; ".join(law.lines), data))
        stored = choice.default_priors if choice.defaults_for in (fingerprints[-1], ANY_DATA) else {}
        priors = {**study.priors, **choice.priors}
        choices = Choices(study.errors or "", study.p0, study.offset, priors, stored, study.enzyme_details, study.assay)
        firsts.append(replace(build_model(law, tracks, choices), name=choice.shown))
        _used_priors(choice.priors, firsts[-1:], ())
        if [model.name for model in firsts].count(choice.shown) > 1:
            raise InputError(f"The model {quote(choice.shown)} is given twice. Remove one, or name them apart.")
    models = ways_of_sharing(study, firsts, data) if study.is_joint else firsts
    if study.assay != Assay() and all(model.law != DOSE_RESPONSE for model in models):
        raise InputError(
            f"--mechanism, --km and --assay-substrate apply to -m {DOSE_RESPONSE}. To fix km, give --prior km=5uM."
        )
    priors = _used_priors(study.priors, models, optional_priors)
    check_odds(study.odds, [model.name for model in models])
    data = screened(data, models)
    if not data.observed.any():
        raise InputError(f"{data.source} has no measured readings, only limits or exact zeros. Add some.")
    resolved = [_with_default_priors(study, *each) for each in zip(study.models, firsts, fingerprints, strict=True)]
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
        usual, shared = usual_models(data), set(shared_names(study)) - {AUTO}
        # A rival that lacks what is to be shared would win by sharing nothing.
        suited = [law for law in usual if shared <= set(find_law(law).parameters)]
        filled["models"] = [ModelChoice(law=law) for law in suited or usual]
    return study.model_copy(update=filled)


def _with_added_product(data: Dataset, laws: list[Law]) -> Dataset:
    """Curves make their own product, so they need have had none added. A design may still add some."""
    if (
        data.has_curves
        and "added_product" not in data.columns
        and any(law.built_in and "added_product" in str(law.lines) for law in laws)
    ):
        return data.with_column("added_product", 0.0, data.unit("product"))
    return data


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
