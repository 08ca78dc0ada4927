"""What a study may not use yet. Each is refused by name; building one removes its entry."""

from infoyield.errors import Mistake

NOT_BUILT = {
    "ode": ("differential equations", "Write the solution as a formula under [let]."),
    "hypotheses.*.ode": ("differential equations", "Write the solution as a let."),
}
"""`*` is any name."""


def not_built(feature: str) -> Mistake | None:
    if feature not in NOT_BUILT:
        return None
    words, remedy = NOT_BUILT[feature]
    return Mistake(f"support for {words} is not built yet", remedy)
