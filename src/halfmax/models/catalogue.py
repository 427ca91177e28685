"""The built-in rate laws and artefacts."""

import re

from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.models.defaults import Along, Around, Plateau, Potency
from halfmax.models.formulas import parse_equation
from halfmax.models.laws import Artefact, Law, Reduction

MM = "michaelis-menten"
_VMAX = {"vmax": "the rate at saturating substrate"}
_USUAL = {**_VMAX, "km": "the substrate that gives half of vmax"}
_LEVELS = {"top": "the upper plateau", "bottom": "the lower plateau"}
_PLATEAUS = {"top": Plateau(upper=True), "bottom": Plateau(upper=False)}
_TWO = {**_VMAX, "ka": "the km of substrate at saturating b", "kb": "the km of substrate b at saturating substrate"}
_KP = {"kp": "the product's dissociation constant"}
_NO_INHIBITION = (Reduction(MM, "inhibitor/ki", 0, 0.1),)
_COMPETITION = {"f": "1 + substrate/km"}


def _per_run(times: float, width: float = 1.5) -> Around:
    return Around(times, width, "time", -1)


_LAWS = (
    Law(
        MM,
        "rate = vmax*substrate/(km + substrate)",
        "One substrate at independent sites, with much less enzyme than substrate.",
        _USUAL,
    ),
    Law(
        "hill",
        "rate = vmax/(1 + (k_half/substrate)^h)",
        "Cooperative sites; Prism's allosteric sigmoidal.",
        {
            **_VMAX,
            "k_half": "the substrate that gives half of vmax",
            "h": "the Hill coefficient: above 1 for positive cooperativity, below 1 for negative",
        },
        (Reduction(MM, "h", 0.8, 1.25),),
    ),
    Law(
        "substrate-inhibition",
        "rate = vmax*substrate/(km + substrate*(1 + substrate/ki))",
        "A second substrate molecule blocks the enzyme. It takes substrate both below km and above ki.",
        {**_USUAL, "ki": "the dissociation constant of the second molecule"},
        (Reduction(MM, "substrate/ki", 0, 0.1),),
        derived={"optimum": "sqrt(km*ki)"},
    ),
    Law(
        "competitive",
        "rate = vmax*substrate/(km*(1 + inhibitor/ki) + substrate)",
        "The inhibitor binds only the free enzyme, so enough substrate overcomes it.",
        {**_USUAL, "ki": "the inhibitor's dissociation constant"},
        _NO_INHIBITION,
    ),
    Law(
        "uncompetitive",
        "rate = vmax*substrate/(km + substrate*(1 + inhibitor/ki))",
        "The inhibitor binds only the enzyme that holds substrate.",
        {**_USUAL, "ki": "its dissociation constant from that complex; Prism's AlphaKi"},
        _NO_INHIBITION,
    ),
    Law(
        "noncompetitive",
        "rate = vmax*substrate/((km + substrate)*(1 + inhibitor/ki))",
        "The inhibitor binds equally well with substrate and without.",
        {**_USUAL, "ki": "the inhibitor's dissociation constant"},
        _NO_INHIBITION,
    ),
    Law(
        "mixed",
        "rate = vmax*substrate/(km*(1 + inhibitor/ki) + substrate*(1 + inhibitor/(alpha*ki)))",
        "The inhibitor binds both forms of the enzyme, unequally. It takes several substrate levels.",
        {
            **_USUAL,
            "ki": "its dissociation constant from the free enzyme",
            "alpha": "how many times that is with substrate bound",
        },
        (
            Reduction(MM, "inhibitor/ki + inhibitor/(alpha*ki)", 0, 0.2),
            Reduction("competitive", "1/alpha", 0, 0.1),
            Reduction("uncompetitive", "alpha", 0, 0.1),
            Reduction("noncompetitive", "alpha", 0.5, 2),
        ),
        derived={"alpha_ki": "alpha*ki"},
    ),
    Law(
        "morrison",
        "rate = vmax*substrate/(km + substrate)*free",
        "A competitive inhibitor so tight that the enzyme uses it up. It needs the enzyme's concentration, and at one "
        "substrate level a prior on km.",
        {**_USUAL, "ki": "the inhibitor's dissociation constant"},
        (Reduction("competitive", "enzyme/ki", 0, 0.1),),
        where={
            "q": "ki*(1 + substrate/km)",
            "free": "2*q/(inhibitor - enzyme + q + sqrt((inhibitor - enzyme + q)^2 + 4*q*enzyme))",
        },
    ),
    Law(
        "ordered",
        "rate = vmax*substrate*substrate_b/(substrate*substrate_b + kb*substrate + ka*substrate_b + kia*kb)",
        "Two substrates bind before any product leaves. Random binding in rapid equilibrium gives the same rates.",
        {**_TWO, "kia": "the dissociation constant of the substrate that binds first"},
        (Reduction("ping-pong", "kia/ka", 0, 0.1),),
    ),
    Law(
        "ping-pong",
        "rate = vmax*substrate*substrate_b/(substrate*substrate_b + kb*substrate + ka*substrate_b)",
        "The first product leaves before the second substrate binds.",
        _TWO,
    ),
    Law(
        "product-inhibition",
        "rate = vmax*substrate/(km*(1 + (product + added_product)/kp) + substrate)",
        "The product competes with the substrate. One curve can't tell that from Michaelis-Menten; added product can.",
        {**_USUAL, **_KP},
        (Reduction(MM, "(substrate + added_product)/kp", 0, 0.1),),
        defaults={"kp": Around(0.5, 2, "substrate")},
    ),
    Law(
        "reversible",
        "rate = vmax*(substrate - p/keq)/(km*(1 + p/kp) + substrate)",
        "The reaction runs both ways, and stops at equilibrium.",
        {**_USUAL, **_KP, "keq": "product over substrate at equilibrium"},
        (Reduction("product-inhibition", "1/keq", 0, 0.02),),
        where={"p": "product + added_product"},
        derived={"vmax_reverse": "vmax*kp/(km*keq)"},
        defaults={"kp": Around(0.5, 2, "substrate"), "keq": Around(10, 2)},
    ),
    Law(
        "total-qssa",
        "rate = 2*kcat*enzyme*substrate/(total + sqrt((substrate + km - enzyme)^2 + 4*km*enzyme))",
        "Michaelis-Menten for so much enzyme that it holds a good part of the substrate. It needs the enzyme's "
        "concentration.",
        {"kcat": "turnovers per site", "km": "the Michaelis constant"},
        (Reduction(MM, "enzyme/km", 0, 0.05),),
        where={"total": "substrate + km + enzyme"},
    ),
    Law(
        "slow-binding",
        "rate = active*vmax*substrate/(km + substrate)",
        "A competitive inhibitor that binds slowly, in one step. The enzyme meets it at time zero.",
        {**_USUAL, "ki": "its dissociation constant", "koff": "the rate constant for its release"},
        _NO_INHIBITION,
        "curves",
        _COMPETITION,
        {"active": ("1", "koff*(1 - active - active*inhibitor/(ki*f))")},
        derived={"kon": "koff/ki", "residence_time": "1/koff"},
        defaults={"koff": _per_run(2)},
    ),
    Law(
        "two-step-binding",
        "rate = active*vmax*substrate/(km*(1 + inhibitor/ki) + substrate)",
        "A competitive inhibitor that binds at once, and then slowly more tightly. The enzyme meets it at time zero.",
        {
            **_USUAL,
            "ki": "the first step's dissociation constant",
            "k5": "the rate constant for tightening",
            "k6": "that for loosening",
        },
        (
            Reduction("competitive", "k5/k6", 0, 0.1),
            Reduction("covalent", "k6*time", 0, 0.05),
            Reduction("slow-binding", "inhibitor/ki", 0, 0.1),
        ),
        "curves",
        _COMPETITION,
        {"active": ("1", "k6*(1 - active) - k5*active*inhibitor/(inhibitor + ki*f)")},
        derived={"ki_star": "ki*k6/(k5 + k6)", "residence_time": "1/k6"},
        defaults={"k5": _per_run(10), "k6": _per_run(1)},
    ),
    Law(
        "covalent",
        "rate = active*vmax*substrate/(km*(1 + inhibitor/ki) + substrate)",
        "A competitive inhibitor that then reacts for good. Unless the inactivation levels off at the highest "
        "inhibitor, only kinact_over_ki is known.",
        {
            **_USUAL,
            "ki": "the inhibitor that gives half of kinact; often written KI",
            "kinact": "the fastest inactivation",
        },
        (Reduction("competitive", "kinact*time", 0, 0.05),),
        "curves",
        _COMPETITION,
        {"active": ("1", "-kinact*active*inhibitor/(inhibitor + ki*f)")},
        derived={"kinact_over_ki": "kinact/ki"},
        defaults={"kinact": _per_run(10, 2)},
    ),
    Law(
        "dose-response",
        "rate = bottom + (top - bottom)/(1 + (inhibitor/ic50)^h)",
        "Any response to a dose, with no substrate needed. Where it rises with the dose, top and bottom change places.",
        {**_LEVELS, "ic50": "the dose that gives half of the change", "h": "the steepness, always above zero"},
        readings="rates",
        defaults={**_PLATEAUS, "ic50": Potency()},
        stand_ins={"inhibitor": ("dose", "substrate")},
    ),
    Law(
        "binding",
        "rate = bottom + (top - bottom)*2*ligand/(ligand + kd + enzyme + sqrt((ligand + kd - enzyme)^2 + 4*kd*enzyme))",
        "Binding to one site that uses up the ligand. The protein's concentration is given as the enzyme's. Where the "
        "response falls, top and bottom change places.",
        {**_LEVELS, "kd": "the dissociation constant"},
        readings="rates",
        defaults=_PLATEAUS,
        stand_ins={"ligand": ("inhibitor", "dose", "substrate")},
    ),
    Law(
        "ph-bell",
        "rate = vmax/(1 + 10^(pka1 - ph) + 10^(ph - pka2))",
        "Activity that needs one group to have lost its proton, and another to have kept it.",
        {
            "vmax": "the rate if all the enzyme were in the active form",
            "pka1": "of the acid limb",
            "pka2": "of the basic limb",
        },
        readings="rates",
        reductions=(
            Reduction("ph-rising", "10^(ph - pka2)", 0, 0.1),
            Reduction("ph-falling", "10^(pka1 - ph)", 0, 0.1, at_least=True),
        ),
        derived={"optimum": "(pka1 + pka2)/2"},
        defaults={"pka1": Along("ph", 0.25), "pka2": Along("ph", 0.75)},
    ),
    Law(
        "ph-rising",
        "rate = vmax/(1 + 10^(pka - ph))",
        "Activity that needs one group to have lost its proton.",
        {"vmax": "the rate at high pH", "pka": "of that group"},
        readings="rates",
        defaults={"pka": Along("ph", 0.5)},
    ),
    Law(
        "ph-falling",
        "rate = vmax/(1 + 10^(ph - pka))",
        "Activity that needs one group to have kept its proton.",
        {"vmax": "the rate at low pH", "pka": "of that group"},
        readings="rates",
        defaults={"pka": Along("ph", 0.5)},
    ),
)
# In the order in which they act.
_ARTEFACTS = (
    Artefact(
        "inactivation",
        "The enzyme dies at a steady rate. Several enzyme levels tell that from inhibition by product.",
        "k_decay",
        "the rate constant of the enzyme's decay",
        "k_decay*time",
        _per_run(0.5),
        rate="rate*exp(-k_decay*time)",
    ),
    Artefact(
        "background",
        "The substrate also breaks down without enzyme. Wells with no enzyme show that.",
        "k_background",
        "the rate constant of that breakdown",
        "k_background*substrate/vmax",
        readings="rates and curves",
        rate="rate + k_background*substrate",
    ),
    Artefact(
        "lag",
        "A coupled assay reports the product with a delay.",
        "tau",
        "the reporting step's time constant",
        "5*tau/time",
        Around(0.05, 1.2, "time"),
        signal="reported",
        state=("reported", "product", "(signal - reported)/tau"),
    ),
    Artefact(
        "photobleaching",
        "The product's signal fades as it is read.",
        "k_bleach",
        "the rate constant of that fading",
        "k_bleach*time",
        _per_run(0.3),
        signal="signal - bleached",
        state=("bleached", "0", "k_bleach*(signal - bleached)"),
    ),
    Artefact(
        "inner-filter",
        "The well absorbs its own light, the more so the more substrate it began with. That can imitate substrate "
        "inhibition.",
        "k_filter",
        "the substrate that dims the signal to 1/e",
        "substrate/k_filter",
        Around(3, 1.5, "substrate"),
        "rates and curves",
        signal="signal*exp(-substrate/k_filter)",
    ),
)
CATALOGUE = {law.name: law for law in _LAWS}
ARTEFACTS = {artefact.name: artefact for artefact in _ARTEFACTS}
_OTHER_NAMES = {"non-competitive": "noncompetitive", "sequential": "ordered", "tight-binding": "morrison", "mm": MM}


def find_law(text: str) -> Law:
    """A law by its name or from a formula, with any artefacts: `hill+inactivation`, `rate = k*substrate; +lag`."""
    # In a formula, '+ background' is a term with a parameter.
    text, *rest = re.split(r";\s*\+" if "=" in text else r"\+", text, maxsplit=1)
    wanted = {_plain(name) for part in rest for name in part.split("+")}
    for name in wanted - set(ARTEFACTS):
        raise InputError(
            f"There is no artefact {quote(name)}.{suggestion(name, ARTEFACTS)} Choose from {listing(ARTEFACTS)}."
        )
    if "=" in text:
        parse_equation(text)
        equation = " ".join(text.split())
        law = Law(equation, equation, built_in=False)
    elif (name := _OTHER_NAMES.get(_plain(text), _plain(text))) in CATALOGUE:
        law = CATALOGUE[name]
    else:
        raise InputError(
            f"There is no model {quote(text)}.{suggestion(name, CATALOGUE)} 'halfmax models' lists them all. "
            "Or give a formula like 'rate = vmax*substrate/(km + substrate)'."
        )
    for artefact in ARTEFACTS.values():
        law = artefact.on(law) if artefact.name in wanted else law
    return law


def _plain(name: str) -> str:
    return re.sub(r"[\s_–]+", "-", name.strip().lower())
