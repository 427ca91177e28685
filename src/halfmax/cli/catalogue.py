"""What `halfmax models` prints."""

from halfmax.models.catalogue import ARTEFACTS, CATALOGUE, find_law
from halfmax.reporting.catalogue_text import artefact_text, law_text


def print_catalogue(name: str | None) -> None:
    if name:
        artefact = ARTEFACTS.get(name.removeprefix("+"))
        print(artefact_text(artefact) if artefact else law_text(find_law(name)))
        return
    for law in CATALOGUE.values():
        print(f"{law.name:<22}{law.equation}")
    print(f"\nArtefacts go after any law, as in hill+inactivation: {', '.join(ARTEFACTS)}.")
    print("'halfmax models NAME' says when one applies, and what its parameters mean.")
    print("Any formula works too, for rates and for curves:\n  -m 'rate = vmax*substrate/(km + substrate)'")
