"""What a study may not use yet. Each is refused by name; building one removes its entry."""

from infoyield.errors import Mistake

_REMOVE = "Remove it."
_PRIOR = "Use another prior, such as uniform(low, high)."

NOT_BUILT = {
    "allow": ("a feasibility rule", "List the feasible experiments under [experiments]."),
    "groups": ("grouping columns", _REMOVE),
    "nuisance": ("nuisances", "Write a nuisance that is new in each run as a mixture."),
    "ode": ("differential equations", "Write the solution as a formula under [let]."),
    "settled": ("a threshold for settling", _REMOVE),
    "precision": ("a target of precision", _REMOVE),
    "goal[]": ("a goal that lists quantities", 'Use "everything", "hypotheses" or "parameters".'),
    "factors.*.steps?": ("a continuous factor", "Say how many levels it has, as in steps = 20."),
    "columns.*[]": ("replicates side by side", "Give each replicate a row of its own."),
    "outcomes.*.control": ("optional controls", "Remove it: every outcome is then measured."),
    "outcomes.*.relevance": ("the relevance of an outcome", _REMOVE),
    "outcomes.*.limits": ("limits of detection", _REMOVE),
    "hypotheses.*.relevance": ("the relevance of a hypothesis", _REMOVE),
    "hypotheses.*.enters": ("a hypothesis that enters late", _REMOVE),
    "hypotheses.*.nuisance": ("nuisances", "Write one that is new in each run as a mixture."),
    "hypotheses.*.ode": ("differential equations", "Write the solution as a let."),
    "maxent()": ("the prior maxent", _PRIOR),
    "between()": ("the prior between", _PRIOR),
    "jeffreys()": ("the prior jeffreys", _PRIOR),
}
"""`*` is any name; `[]` marks a key given a list, `?` a key left out, and `()` a call."""


def not_built(feature: str) -> Mistake | None:
    if feature not in NOT_BUILT:
        return None
    words, remedy = NOT_BUILT[feature]
    return Mistake(f"support for {words} is not built yet", remedy)
