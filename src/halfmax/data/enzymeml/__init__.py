"""EnzymeML version 2, as JSON. docs/exchange.md says how a document is understood."""

from dataclasses import replace
from pathlib import Path

from halfmax.data.dataset import Dataset
from halfmax.data.enzymeml.cast import cast_of
from halfmax.data.enzymeml.curves import curves_of
from halfmax.data.enzymeml.document import open_document
from halfmax.data.enzymeml.equations import UnusableModelError
from halfmax.data.enzymeml.scheme import scheme_of
from halfmax.data.roles import Roles


def read_enzymeml(path: Path, roles: Roles) -> Dataset:
    """Its progress curves, with its reactions and equations as their `own_model`."""
    document = open_document(path)
    cast = cast_of(document, roles)
    dataset, columns = curves_of(document, cast)
    try:
        return replace(dataset, own_model=scheme_of(document, cast, columns, dataset.names))
    except UnusableModelError as error:
        # The readings are as good without it.
        return dataset.noted(f"The document's own model is left out: {error}. Correct it, or give a scheme with -m.")
