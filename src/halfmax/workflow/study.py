"""A study: every choice about a fit, as `study.toml`, the command line and Python all give it."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import BaseModel, Field, field_validator

from halfmax.analysis.result import FORMAT
from halfmax.data.bench.options import Bench, Calibration, share
from halfmax.data.dataset import Dataset
from halfmax.data.enzyme import Enzyme
from halfmax.data.roles import Roles
from halfmax.data.tables import read_text
from halfmax.data.units import Quantity
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.inference.sampling import DEFAULT_DRAWS, DEFAULT_SEED, Sampler, Settings
from halfmax.models.curves import Offset, StartingProduct
from halfmax.models.doses import Assay, Mechanism
from halfmax.models.laws import Law
from halfmax.models.priors import split_prior
from halfmax.models.schemes.scheme import Scheme
from halfmax.models.schemes.syntax import is_scheme
from halfmax.reporting.strenda import ASKED
from halfmax.workflow.model_texts import model_file, parse_model, roles_for, text_of
from halfmax.workflow.validation import STRICT, by_name, given_in, name_and_value, texts_of, validated

DATA_FILE = "data.csv"
MAX_MODELS = 50
MAX_FILES = 1_000
READING_OPTIONS = ("columns", "time_zero", "sheet", "channel", "interval", "lost_decimals", "values")
MAX_DRAWS = 100_000
_MAX_BYTES = 1_000_000
# A study file may name an option as its flag does.
_SYNONYMS = {"model": "models", "prior": "priors", "column": "columns"}
_ERROR_NAMES = {"normal": "constant", "lognormal": "log-normal", "negativebinomial": "negative-binomial"}


class _Priors(BaseModel):
    model_config = STRICT

    priors: dict[str, str | float] = {}

    @field_validator("priors", mode="before")
    @classmethod
    def _priors_by_name(cls, given: Any) -> Any:
        # pydantic would take true for the number 1, and so fix the parameter there.
        if isinstance(given, Mapping) and (flags := [name for name, each in given.items() if isinstance(each, bool)]):
            raise InputError(
                f"The prior on {quote(flags[0])} is true or false. Give a range, a distribution or a value."
            )
        return given if (listed := texts_of(given)) is None else by_name(map(split_prior, listed), "priors on")


class _Columns(BaseModel):
    model_config = STRICT

    columns: dict[str, int | str] = {}

    @field_validator("columns", mode="before")
    @classmethod
    def _columns_by_name(cls, given: Any) -> Any:
        """A list holds NAME=HEADER and NAME=NUMBER, or else names the columns in their order."""
        if (listed := texts_of(given)) is None:
            return given
        parts = [[part.strip() for part in text.partition("=")] for text in listed]
        pairs = [
            (name, index if not equals else int(old) if old.isdecimal() and len(old) < 9 else old)
            for index, (name, equals, old) in enumerate(parts, 1)
            if name
        ]
        if len(dict(pairs)) < len(pairs):
            raise InputError(f"The columns {listing(name for name, _ in pairs)} repeat a name. Give each once.")
        return dict(pairs)


class DataFile(_Columns):
    """One of several files, with its own `columns`, and the conditions that hold for all its rows."""

    file: str
    set: dict[str, str | int | float] = {}


class ModelChoice(_Priors):
    """A law's name, a formula or a scheme's text.

    `default_priors` are the defaults as they were resolved when the study ran. They hold only while the data and
    choices are those whose hash is `defaults_for`.
    """

    law: str
    name: str | None = Field(None, min_length=1)
    default_priors: dict[str, str] = {}
    defaults_for: str | None = None

    @property
    def shown(self) -> str:
        return self.name or self.parsed.name

    @property
    def parsed(self) -> Law | Scheme:
        return parse_model(self.law, self.name)


class Study(_Priors, _Columns):
    """docs/study-files.md describes each option."""

    format: int = Field(FORMAT, ge=1)
    title: str | None = None
    data: list[DataFile] | str | None = None
    time_zero: str | None = None
    sheet: str | None = None
    channel: str | None = None
    interval: str | float | None = None
    lost_decimals: int | None = Field(None, ge=0, le=9)
    values: Literal["replicates", "series"] | None = None
    layout: str | None = None
    extinction: str | float | None = None
    path_length: str | float | None = None
    calibration_error: str | float | None = None
    cofactor: str | float | None = None
    max_conversion: str | float | None = None
    initial_rates: bool = False
    dead_time: str | float | None = None
    signal_gain: str | None = None
    notes: list[str] = []
    unfitted_wells: dict[str, str] = {}
    about: dict[str, str] = {}
    models: list[ModelChoice] = Field([], max_length=MAX_MODELS)
    odds: dict[str, float] = {}
    errors: Literal["constant", "combined", "plate", "log-normal", "poisson", "negative-binomial"] | None = None
    where: list[str] = []
    exclude: list[str] = []
    by: str | None = None
    share: list[str] = []
    reference: str | None = None
    mechanism: Mechanism | None = None
    km: str | float | None = None
    assay_substrate: str | float | None = None
    skip: str | float | None = None
    until: str | float | None = None
    p0: StartingProduct | None = None
    offset: Offset | None = None
    enzyme: str | float | None = None
    enzyme_error: str | float | None = None
    molar_mass: str | float | None = None
    sites: float | None = Field(None, gt=0)
    volume: str | float | None = None
    sampler: Sampler = "auto"
    draws: int = Field(DEFAULT_DRAWS, ge=4, le=MAX_DRAWS)
    seed: int = Field(DEFAULT_SEED, ge=0, lt=2**63)

    @field_validator("models", "where", "exclude", "share", mode="before")
    @classmethod
    def _listed(cls, given: Any, info: Any) -> Any:
        items = [given] if isinstance(given, str | dict) else given
        if info.field_name == "models" and isinstance(items, list | tuple):
            return [{"law": item} if isinstance(item, str) else item for item in items]
        return items

    @field_validator("data", mode="before")
    @classmethod
    def _files(cls, given: Any) -> Any:
        if isinstance(given, list) and not 0 < len(given) <= MAX_FILES:
            raise InputError(f"The study lists {len(given):,} data files. Give from 1 to {MAX_FILES:,}.")
        return (
            [{"file": each} if isinstance(each, str) else each for each in given] if isinstance(given, list) else given
        )

    @field_validator("time_zero", "sheet", "channel", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        return str(given) if isinstance(given, date | int | float) else given

    @field_validator("by", mode="before")
    @classmethod
    def _joined_columns(cls, given: Any) -> Any:
        return "+".join(map(str, given)) or None if isinstance(given, list | tuple) else given

    @field_validator("layout", mode="before")
    @classmethod
    def _as_path(cls, given: Any) -> Any:
        return str(given) if isinstance(given, Path) else given

    @field_validator("errors", mode="before")
    @classmethod
    def _usual_name(cls, given: Any) -> Any:
        plain = re.sub(r"[-_ ]", "", str(given).lower())
        return _ERROR_NAMES.get(plain, given.lower() if isinstance(given, str) else given)

    @field_validator("about", mode="before")
    @classmethod
    def _about_by_field(cls, given: Any) -> Any:
        if (listed := texts_of(given)) is None and not isinstance(given, Mapping):
            return given
        pairs = given.items() if listed is None else map(name_and_value, listed)
        found = by_name(((_as_key(key), str(text).strip()) for key, text in pairs), "texts for --about")
        for key in found:
            if key not in ASKED:
                raise InputError(
                    f"--about has no field {quote(key)}.{suggestion(key, ASKED)} Write 'ph=7.4', for any of "
                    f"{', '.join(ASKED)}."
                )
        return {key: text for key, text in found.items() if text}

    @field_validator("odds", mode="before")
    @classmethod
    def _odds_by_name(cls, given: Any) -> Any:
        if (listed := texts_of(given)) is None:
            return given
        # A formula is its own name, and has an equals sign too.
        return by_name((text.rpartition("=")[::2] for text in listed), "odds on")

    @property
    def settings(self) -> Settings:
        return Settings(self.sampler, self.draws, self.seed)

    @property
    def roles(self) -> Roles:
        options = {name: getattr(self, name) for name in READING_OPTIONS}
        apart_by = () if self.is_joint else self.by_words
        return replace(roles_for([each.parsed for each in self.models]), apart_by=apart_by, **options)

    @property
    def as_read(self) -> "Study":
        """For the table as it was read, which has its columns' new names and no dates."""
        return self.model_copy(update={**dict.fromkeys(READING_OPTIONS), "columns": {}, "layout": None})

    def with_model_files(self, folder: Path) -> tuple["Study", list[Path]]:
        """With each model that is a file read in, and named after it; and those files."""
        models: list[ModelChoice] = []
        paths = []
        for choice in self.models:
            if path := model_file(choice.law, folder):
                choice = choice.model_copy(update={"law": text_of(path), "name": choice.name or path.stem})
                paths.append(path)
            elif choice.name is None and is_scheme(choice.law):
                earlier = sum(each.shown.partition(" ")[0] == choice.shown for each in models)
                name = f"{choice.shown} {earlier + 1}" if earlier else choice.shown
                choice = choice.model_copy(update={"name": name})
            models.append(choice)
        return self.model_copy(update={"models": models}) if models else self, paths

    @property
    def bench(self) -> Bench:
        return Bench(**{each.name: getattr(self, each.name) for each in fields(Bench)})

    @property
    def calibration(self) -> Calibration:
        error = share(self.calibration_error, "--calibration-error") or 0.0
        gain = self.signal_gain and Quantity.parse(self.signal_gain, "signal_gain", "'0.003 signal/uM'")
        return Calibration(error, gain.value, gain.unit) if gain else Calibration(error)

    @property
    def enzyme_details(self) -> Enzyme:
        return Enzyme(self.enzyme, self.enzyme_error, self.molar_mass, self.sites, self.volume)

    @property
    def assay(self) -> Assay:
        return Assay(self.mechanism, self.assay_substrate, self.km)

    @property
    def by_words(self) -> tuple[str, ...]:
        """The columns of `by`, as they were typed."""
        return tuple(re.split("[+,]", self.by)) if self.by else ()

    @property
    def is_joint(self) -> bool:
        """Whether the groups of `by` are fitted together."""
        return bool(self.share or self.reference)

    def overridden_by(self, other: "Study") -> "Study":
        """This study with the options that `other` sets. Priors and conditions on rows add to those here."""
        changes = {name: getattr(other, name) for name in other.model_fields_set}

        def kept(priors: Mapping[str, Any]) -> dict[str, Any]:
            replaced = {name.lower() for name in other.priors if name not in priors}
            return {
                name: spec for name, spec in priors.items() if name not in other.priors and name.lower() not in replaced
            }

        models = [model.model_copy(update={"priors": kept(model.priors)}) for model in self.models]
        merged = {"priors": {**kept(self.priors), **other.priors}, "where": self.where + other.where}
        merged |= {"exclude": self.exclude + other.exclude, "columns": {**self.columns, **other.columns}}
        merged["about"] = {**self.about, **other.about}
        return self.model_copy(update={"models": models, **changes, **merged})

    def with_model(self, choice: ModelChoice, odds: float | None) -> dict[str, Any]:
        """The options that change if it is added."""
        if len(self.models) == MAX_MODELS:
            raise InputError(f"A study takes up to {MAX_MODELS} models. Drop one that is excluded.")
        return {
            "models": [*self.models, choice],
            "odds": {**self.odds, **({} if odds is None else {choice.shown: odds})},
        }

    def without_model(self, name: str) -> dict[str, Any]:
        """The options that change if it is dropped."""
        names = [each.shown for each in self.models]
        if name not in names or len(names) == 1:
            raise InputError(f"The model {quote(name)} can't be dropped. Name one of {listing(names)}, and keep one.")
        odds = {other: value for other, value in self.odds.items() if other != name}
        return {"models": [each for each in self.models if each.shown != name], "odds": odds}

    def as_stored(self, table: Dataset) -> "Study":
        """For a result folder, which holds the table."""
        return self.model_copy(update={"data": DATA_FILE, "title": self.title or table.source})

    def to_toml(self) -> str:
        options = self.model_dump(exclude_none=True)
        options["models"] = [_without_empty(model) for model in options["models"]]
        return tomli_w.dumps(_without_empty(options), multiline_strings=True)


def _as_key(name: object) -> str:
    return str(name).strip().lower().replace("-", "_")


def _without_empty(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in ({}, []) and value is not False}


def parse_study(options: Mapping[str, Any], source: str | None = None) -> Study:
    """Check options from a file named `source`, or else from flags or keywords."""
    given: dict[str, Any] = {}
    for key, value in given_in(options).items():
        if (name := _SYNONYMS.get(_as_key(key), _as_key(key))) in given:
            raise InputError(f"{source or 'This'} gives {name} twice, once as {quote(key)}. Put all under one name.")
        given[name] = value
    if isinstance(given.get("format"), int) and given["format"] > FORMAT:
        raise InputError(f"{source} has format {given['format']}, from a later halfmax. Upgrade to read it.")
    parts = {"data": (DataFile, 'file = "rates.csv"'), "models": (ModelChoice, 'law = "hill"')}
    return validated(Study, given, source, parts)


def check_odds(odds: Mapping[str, float], names: list[str]) -> dict[str, float]:
    if not isinstance(odds, Mapping):
        raise InputError(f"The odds are {quote(odds)}. Give them by model, as in {{'hill': 0.2}}.")
    for name, value in odds.items():
        if name not in names:
            raise InputError(
                f"There are odds on {quote(name)}, but no such model. Write 'hill=0.2', for one of {listing(names)}."
            )
        if not isinstance(value, int | float) or not 0 < value < math.inf:
            raise InputError(f"The odds on {name} are {quote(value)}. Give a number above zero; other models have 1.")
    return dict(odds)


def load_study(path: Path) -> Study:
    text = read_text(path, _MAX_BYTES)
    try:
        return parse_study(tomllib.loads(text), path.name)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path.name} is not valid TOML: {error}. Text needs straight quotes, as in skip = "10min".'
        ) from None
