"""The kinds of name that each kind of entry may depend on, directly or through lets."""

from collections.abc import Collection

from infoyield.errors import refuse
from infoyield.files.study_file.wording import show, some
from infoyield.model.factors import EXPERIMENT
from infoyield.model.nuisances import RUN

_MAY_USE = {
    "predict": (("factor", "parameter", "nuisance"), ""),
    "parameters": (
        ("parameter",),
        "A parameter is the same in every run: put the dependence under [let].",
    ),
    "nuisance": (
        ("factor", "parameter"),
        "The prior of a nuisance cannot use another: combine the two under [let].",
    ),
    "nuisance of a group": (
        ("parameter",),
        "It is the same in every run of its group, so its prior may use parameters only: "
        "put the dependence under [let].",
    ),
    "cost": (("factor",), "A cost may depend on factors, and on lets of them, only."),
    "allow": (("factor",), "The rule may depend on factors, and on lets of them, only."),
    "outcome relevance": (("factor", "parameter"), "Use factors, parameters and lets of them."),
    "hypothesis relevance": (("parameter",), "Use parameters, and lets of them, only."),
}


def check_uses(
    table: str,
    per: str,
    text: str,
    factors: Collection[str],
    parameters: Collection[str],
    nuisances: Collection[str],
) -> None:
    is_grouped = table == "nuisance" and per not in (RUN, EXPERIMENT)
    allowed, remedy = _MAY_USE["nuisance of a group" if is_grouped else table]
    for kind, names in (("nuisance", nuisances), ("parameter", parameters), ("factor", factors)):
        if names and kind not in allowed:
            raise refuse(f"{show(text)} depends on the {kind} {some(names)}", remedy)
