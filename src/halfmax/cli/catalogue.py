"""What `halfmax models` prints."""

from halfmax.models.laws import CATALOGUE, find_law


def print_catalogue(name: str | None) -> None:
    for law in [find_law(name)] if name else CATALOGUE.values():
        print(f"{law.name}\n  {law.equation}\n  {law.summary}")
        for parameter, meaning in law.parameters.items():
            print(f"    {parameter:<8}{meaning}")
        print()
    if not name:
        print("Any formula works too, for rates and for curves:\n  -m 'rate = vmax*substrate/(km + substrate)'")
