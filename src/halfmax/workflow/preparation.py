"""From a study and its table to problems that are ready to sample. Whatever is wrong with the input shows here."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import astuple, replace

import numpy as np

from halfmax.data.dataset import Dataset
from halfmax.data.selection import column_meant, selected, within_times
from halfmax.data.tracks import Tracks
from halfmax.engine.problem import Problem
from halfmax.engine.screening import screened
from halfmax.engine.wells import problem_for
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.models.building import build_model
from halfmax.models.calibration import CALIBRATION
from halfmax.models.catalogue import find_law
from halfmax.models.choices import Choices, given_prior, with_level_priors
from halfmax.models.doses import DOSE_RESPONSE, Assay
from halfmax.models.laws import Law
from halfmax.models.model import Model
from halfmax.models.schemes.building import build_scheme, inputs_by_well
from halfmax.models.schemes.scheme import Scheme
from halfmax.models.suggesting import usual_models
from halfmax.workflow.groups import AUTO, shared_names, ways_of_sharing
from halfmax.workflow.incubation import pooled_incubations
from halfmax.workflow.settling import settled
from halfmax.workflow.study import ModelChoice, Study, check_odds

# In place of a hash, for default priors that a campaign keeps from round to round.
ANY_DATA = "any data"


def selected_rows(study: Study, table: Dataset) -> Dataset:
    return selected(table.with_readings(), study.where, study.exclude)


def excluded_rows(study: Study, table: Dataset) -> Dataset | None:
    if not study.exclude:
        return None
    numbered = table.with_column("_row", np.arange(len(table)))
    chosen, kept = (selected(numbered, study.where, tests).numbers("_row") for tests in ([], study.exclude))
    return study.enzyme_details.added_to(table).take(np.setdiff1d(chosen, kept).astype(int))


def prepare(study: Study, table: Dataset, optional_priors: Collection[str] = ()) -> tuple[list[Problem], Study]:
    """The problems, and the study with every default filled in.

    A prior that no model has a use for is an error, unless it is one of `optional_priors`.
    """
    return prepare_settled(*settled(study, table), optional_priors)


def prepare_settled(study: Study, table: Dataset, optional_priors: Collection[str]) -> tuple[list[Problem], Study]:
    data = study.enzyme_details.added_to(within_times(selected_rows(study, table), study.skip, study.until))
    study = _with_defaults(study, data)
    laws = [choice.parsed for choice in study.models]
    data = _with_added_product(data, laws)
    if study.is_joint and study.by:
        data = replace(data, groups=(column_meant(data, study.by),))
    if pooled := pooled_incubations(study, data):
        raise InputError(
            f"{data.source} has several values of {pooled[0]}, and an IC50 holds for one. Choose one with --where, fit "
            "each with --by, or fit them all with a scheme and its protocol."
        )
    tracks = Tracks.of(data)
    fingerprints, firsts, chosen = [], [], {}
    for choice, law in zip(study.models, laws, strict=True):
        fingerprints.append(_fingerprint(study, "; ".join(law.lines), data))
        stored = choice.default_priors if choice.defaults_for in (fingerprints[-1], ANY_DATA) else {}
        # Its prior is the calibration's error, which may have changed since a folder stored it.
        stored = {name: spec for name, spec in stored.items() if name != CALIBRATION}
        priors = {**study.priors, **choice.priors}
        choices = Choices(
            study.errors or "",
            study.p0,
            study.offset,
            priors,
            stored,
            study.enzyme_details,
            study.assay,
            study.calibration,
        )
        model = build_scheme(law, tracks, choices) if isinstance(law, Scheme) else build_model(law, tracks, choices)
        firsts.append(replace(model, name=choice.shown))
        chosen[choice.shown] = choices
        _used_priors(choice.priors, firsts[-1:], ())
        if [model.name for model in firsts].count(choice.shown) > 1:
            raise InputError(f"The model {quote(choice.shown)} is given twice. Remove one, or name them apart.")
    models = ways_of_sharing(study, firsts, data) if study.is_joint else firsts
    models = [
        with_level_priors(each, tracks, chosen.get(each.name) or chosen[each.name.rpartition(" sharing ")[0]])
        for each in models
    ]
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
    errors = study.errors or _usual_errors(study, data)
    filled: dict[str, object] = {"errors": errors}
    if data.has_curves:
        # A reader adds a baseline to an assay's signal, and nothing does to a count or to a drug's level.
        is_assay = errors == "plate" or (data.response == "product" and errors in ("constant", "combined"))
        p0, offset = ("fitted", "fitted") if is_assay else ("zero", "none")
        filled |= {"p0": study.p0 or p0, "offset": study.offset or offset}
    elif study.p0 or study.offset:
        raise InputError(f"--p0 and --offset apply to progress curves, but {data.source} holds rates. Leave them out.")
    if not study.models:
        usual, shared = usual_models(data), set(shared_names(study)) - {AUTO}
        # A rival that lacks what is to be shared would win by sharing nothing.
        suited = [law for law in usual if shared <= set(find_law(law).parameters)]
        own = (
            [ModelChoice(law=data.own_model, name="document")]
            if data.own_model and data.has_curves and not shared
            else []
        )
        filled["models"] = [*(ModelChoice(law=law) for law in suited or usual), *own]
    return study.model_copy(update=filled)


def _usual_errors(study: Study, data: Dataset) -> str:
    if not data.has_curves:
        return "combined"
    schemes = [each for choice in study.models if isinstance(each := choice.parsed, Scheme)]
    return "plate" if all(inputs_by_well(each, data) for each in schemes) else "constant"


def _with_added_product(data: Dataset, laws: list[Law | Scheme]) -> Dataset:
    """Curves make their own product, so they need have had none added. A design may still add some."""
    if (
        data.has_curves
        and "added_product" not in data.columns
        and any(isinstance(law, Law) and law.built_in and "added_product" in str(law.lines) for law in laws)
    ):
        return data.with_column("added_product", 0.0, data.unit("product"))
    return data


def _used_priors(
    priors: dict[str, str | float], models: list[Model], optional: Collection[str]
) -> dict[str, str | float]:
    known = list(dict.fromkeys(name for model in models for name in model.settable))
    used = {name: spec for name, spec in priors.items() if name.lower().partition("[")[0] in map(str.lower, known)}
    for name in priors:
        if name not in used and name not in optional:
            raise InputError(
                f"There is a prior on {quote(name)}, but no model fits such a parameter.{suggestion(name, known)} "
                f"Priors can be set on {listing(known, 20)}."
                + (" With --errors constant, p0 and offset are parameters too." if models[0].effects else "")
            )
    return used


def _with_default_priors(study: Study, choice: ModelChoice, model: Model, fingerprint: str) -> ModelChoice:
    given = {**study.priors, **choice.priors}
    defaults = {
        label: prior.text()
        for each in model.parameters
        if not each.spread and each.name != CALIBRATION and given_prior(each.name, given, model.settable) is None
        for label, prior in [
            (each.name, each.prior),
            *((f"{each.name}[{level}]", own) for level, own in each.level_priors.items()),
        ]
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
