"""What the next wells are for, how many there are and where they may lie, and when to stop."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, field_validator

from halfmax.designing.proposal import MAX_WELLS
from halfmax.designing.stopping import Rules
from halfmax.errors import InputError, quote
from halfmax.workflow.validation import STRICT, given_in, validated

USUAL_WELLS = 8


class Aim(BaseModel):
    """docs/design.md describes each option."""

    model_config = STRICT

    goal: str | None = None
    wells: int = Field(1, ge=1, le=MAX_WELLS)
    candidates: dict[str, str] = {}
    cost: float | None = Field(None, gt=0)
    value: float | None = Field(None, gt=0)
    budget: float | None = Field(None, ge=0)
    precision: float | None = None
    signal: str | float | None = None

    @field_validator("candidates", mode="before")
    @classmethod
    def _by_column(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            return {name: ",".join(map(str, np.ravel(np.asarray(each, dtype=object)))) for name, each in given.items()}
        pairs = [str(text).partition("=") for text in np.ravel(np.asarray(given, dtype=object))]
        for name, _, levels in pairs:
            if not levels or [pair[0].strip() for pair in pairs].count(name.strip()) > 1:
                raise InputError(
                    f"--candidates {quote(name)} must name each column once, with its levels, as in "
                    "'substrate=0.1..100' or 'substrate=1,2,5'."
                )
        return {name.strip(): levels for name, _, levels in pairs}

    @field_validator("precision", mode="before")
    @classmethod
    def _as_share(cls, given: Any) -> Any:
        text = str(given).strip()
        try:
            share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            share = 0
        if not 0 < share < 1:
            raise InputError(f"--precision {quote(given)} must be a share between 0 and 1. Write it like 10% or 0.1.")
        return share

    @property
    def rules(self) -> Rules:
        return Rules(self.cost, self.value, self.budget, self.precision)

    def changed(self, options: Mapping[str, Any]) -> "Aim":
        """A new goal leaves the old one's rules behind, but not the budget."""
        kept, new = self.model_dump(), given_in(options)
        if new.get("goal", self.goal) != self.goal:
            kept |= {"value": None, "precision": None, "cost": None if self.budget is None else self.cost}
        return parse_aim(kept | new)


def parse_aim(options: Mapping[str, Any]) -> Aim:
    return validated(Aim, given_in(options), None)
