"""A draft: what was typed, as it was typed, and the study's options that it stands for."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from halfmax.analysis.result import FORMAT
from halfmax.errors import InputError, quote
from halfmax.models.catalogue import ARTEFACTS, CATALOGUE, MM
from halfmax.workflow.model_texts import model_file, parse_model
from halfmax.workflow.study import Study

LISTED_MODELS = (*CATALOGUE, *(f"{MM}+{name}" for name in ARTEFACTS))
# Options that hold several things are typed one to a line.
_LISTS = ("where", "exclude", "share", "odds", "notes", "columns", "candidates")
# These have a field for each of their keys.
_FAMILIES = {"priors": "prior", "about": "about", "unfitted_wells": "unfitted"}
_NOT_TYPED = ("format", "data", "layout", "models", *_FAMILIES)
STUDY_OPTIONS = tuple(name for name in Study.model_fields if name not in _NOT_TYPED)


class FieldError(InputError):
    """An error whose cause is known to lie in one field."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


class Fault(BaseModel):
    """`field` is where the cause lies, unless the message names an option."""

    message: str
    field: str

    @staticmethod
    def of(error: InputError, field: str) -> "Fault":
        return Fault(message=str(error), field=error.field if isinstance(error, FieldError) else field)


class Draft(BaseModel):
    """A field has its option's name, or for one of several a name like `prior:km`. `models` are the listed ones."""

    format: int = FORMAT
    fields: dict[str, str] = {}
    models: list[str] = []
    notice: str = ""
    fault: Fault | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]

    def typed(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def family(self, kind: str) -> dict[str, str]:
        """The filled fields that are named `kind:KEY`, by their keys."""
        names = (name for name in self.fields if name.startswith(f"{kind}:") and self.typed(name))
        return {name.partition(":")[2]: self.typed(name) for name in names}

    def forget(self, *kinds: str) -> None:
        self.fields = {name: text for name, text in self.fields.items() if name.partition(":")[0] not in kinds}

    def options(self, names: tuple[str, ...], prefix: str = "") -> dict[str, Any]:
        given = {name: self.typed(prefix + name) for name in names}
        return {name: _lines(text) if name in _LISTS else text for name, text in given.items() if text}

    def model_choices(self) -> list[dict[str, Any]]:
        """With none at all, the columns choose."""
        choices: list[dict[str, Any]] = [{"law": name} for name in self.models if name in LISTED_MODELS]
        for key, text in self.family("formula").items():
            name = self.typed(f"formula_name:{key}") or None
            _check_model(text, name, f"formula:{key}")
            choices.append({"law": text, "name": name, "priors": _lines(self.typed(f"formula_priors:{key}"))})
        return choices

    def study_options(self) -> dict[str, Any]:
        """All but the files, and the columns that were named above the cells."""
        families = {"models": self.model_choices(), **{option: self.family(kind) for option, kind in _FAMILIES.items()}}
        return self.options(STUDY_OPTIONS) | {name: given for name, given in families.items() if given}


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _check_model(text: str, name: str | None, field: str) -> None:
    if model_file(text, Path()):
        raise FieldError(
            f"{quote(text)} is no formula, and no model is read from a file here. Write one like "
            "'rate = vmax*substrate/(km + substrate)'.",
            field,
        )
    try:
        parse_model(text, name)
    except InputError as error:
        raise FieldError(str(error), field) from None


def draft_of(study: Study) -> Draft:
    """The draft that stands for this study. Its models' files must have been read in."""
    given = study.model_dump(exclude_defaults=True)
    draft = Draft(fields={name: _as_typed(given[name]) for name in STUDY_OPTIONS if name in given})
    for option, kind in _FAMILIES.items():
        draft.fields |= {f"{kind}:{key}": str(value) for key, value in given.get(option, {}).items()}
    for key, model in enumerate(study.models):
        if model.law in LISTED_MODELS and not (model.name or model.priors):
            draft.models.append(model.law)
        else:
            own = {"formula": model.law, "formula_name": model.name or "", "formula_priors": _as_typed(model.priors)}
            draft.fields |= {f"{kind}:{key}": text for kind, text in own.items()}
    return draft


def _as_typed(value: object) -> str:
    if isinstance(value, Mapping):
        return "\n".join(f"{name}={each}" for name, each in value.items())
    return "\n".join(value) if isinstance(value, list) else str(value)
