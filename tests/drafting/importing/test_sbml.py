"""The meaning of SBML's constructs, against closed forms."""

import math
import tomllib

import pytest
from sbml_models import (
    decay,
    event,
    imported,
    log_evidence,
    problem,
    reaction,
    rule,
    sbml,
    species,
)
from sbml_models import math as mathml

SD = 0.01
LOSS = [reaction("loss", {"A": 1}, {}, "0.5*A")]
RISE = {"parameters": {"x": 0, "y": 0}, "rules": [rule("rate", "x", 1)]}


def priority(rank):
    return f"<priority>{mathml(rank)}</priority>"


MODELS = {
    "a compartment's size": (
        sbml(size=4, species=[species("A", 8, given="Amount")], reactions=LOSS),
        "A",
        2 * math.exp(-0.25),
    ),
    "an amount": (
        sbml(size=4, species=[species("A", 2, amount=True)], reactions=LOSS),
        "A",
        8 * math.exp(-1),
    ),
    "stoichiometry and a local parameter": (
        decay(reactions=[reaction("pairing", {"A": 2}, {}, "k*A^2", local={"k": 0.25})]),
        "A",
        2 / (1 + 2 * 0.25 * 2 * 2),
    ),
    "a boundary": (decay(species=[species("A", 2, boundary=True)]), "A + loss", 3),
    "a conversion factor": (
        decay(species=[species("A", 2, more='conversionFactor="k"')]),
        "A",
        2 * math.exp(-0.5),
    ),
    "functions within functions": (
        decay(
            functions={"half": "lambda(k, k/2)", "law": "lambda(A, k, half(k)*A)"},
            reactions=[reaction("loss", {"A": 1}, {}, "law(A, 3*k)")],
        ),
        "A",
        2 * math.exp(-1.5),
    ),
    "initial assignments that read rules and states": (
        decay(
            parameters={"k": 0, "twice": 0},
            rules=[rule("assignment", "twice", "2*A + time")],
            initial={"k": "twice/8", "A": "1 + 2"},
        ),
        "A",
        3 * math.exp(-1.5),
    ),
    "dilution by a rate rule": (decay(rules=[rule("rate", "cell", 1)]), "A", 2 * math.exp(-1) / 3),
    "dilution by an assignment rule": (
        decay(rules=[rule("assignment", "cell", "2 + time")]),
        "A",
        math.exp(-1),
    ),
    "dilution by an event": (decay(events=[event("time > 1", {"cell": 4})]), "A", math.exp(-1) / 2),
    "piecewise": (
        sbml(parameters={"x": 0}, rules=[rule("rate", "x", "piecewise(1, time < 0.5, 3)")]),
        "x",
        5,
    ),
    "an event that recurs": (sbml(**RISE, events=[event("x > 0.75", {"x": 0})]), "x", 0.5),
    "an event at one instant": (sbml(**RISE, events=[event("1.5 == time", {"x": 7})]), "x", 7.5),
    "faulty notes": (
        decay().replace(
            "<listOfComp", "<notes>bare</notes><annotation><a/></annotation><listOfComp"
        ),
        "A",
        2 * math.exp(-1),
    ),
    "a trigger that was true": (sbml(**RISE, events=[event("x >= 0", {"y": 7})]), "x + y", 2),
    "a trigger that was false": (
        sbml(**RISE, events=[event("x >= 0", {"y": 7}, was_true=False)]),
        "x + y",
        9,
    ),
    "priorities": (
        sbml(**RISE, events=[event("x > 1", {"y": n}, more=priority(n)) for n in (2, 1, 3)]),
        "y",
        1,
    ),
    "ids that a study reserves": (
        sbml(parameters={"if": 2, "if_": 3, "run": 0}, rules=[rule("rate", "run", "if*if_")]),
        "run",
        12,
    ),
    "a long sum": (
        sbml(parameters={"x": 0}, rules=[rule("rate", "x", " + ".join(["1"] * 400))]),
        "x",
        800,
    ),
}
FUNCTIONS = {
    "log(2, 32)": 5,
    "log10(1e-3)": -3,
    "ln(exponentiale)": 1,
    "root(3, 27) + sqrt(16)": 7,
    "floor(-1.5) + 10*ceil(1.2)": 18,
    "rem(-7, 3) + 10*quotient(-7, 3)": -21,
    "xor(true, true, true) + 2*implies(true, false)": 1,
    "arcsinh(-2) + cosh(1)": math.asinh(-2) + math.cosh(1),
    "(1 < 2 < 3) + min(4, 2, 3) - -2^2": 7,
}
MODELS |= {
    formula: (sbml(parameters={"x": 0}, initial={"x": formula}), "x", value)
    for formula, value in FUNCTIONS.items()
}


@pytest.mark.parametrize("case", MODELS)
def test_the_value_at_time_2(case, tmp_path):
    """A reading one sd too high makes the likelihood sensitive to any error."""
    model, formula, value = MODELS[case]
    path = problem(
        tmp_path,
        model,
        observable=["observableId|observableFormula|noiseFormula", f"seen|{formula}|{SD}"],
        measurement=["observableId|time|measurement", f"seen|2|{value + SD}"],
    )
    expected = -0.5 - math.log(SD * math.sqrt(2 * math.pi))
    assert log_evidence(imported(path)) == pytest.approx(expected, abs=0.005)


def test_level_2_has_defaults_and_stoichiometry_as_a_formula(tmp_path):
    (path := tmp_path / "old.xml").write_text(
        '<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model>'
        '<listOfCompartments><compartment id="c" size="1"/></listOfCompartments><listOfSpecies>'
        '<species id="A" compartment="c" initialAmount="1"/>'
        '<species id="B" compartment="c" initialAmount="0"/></listOfSpecies><listOfReactions>'
        '<reaction id="r"><listOfReactants><speciesReference species="A"/></listOfReactants>'
        f'<listOfProducts><speciesReference species="B"><stoichiometryMath>{mathml("1 + 2")}'
        f"</stoichiometryMath></speciesReference></listOfProducts><kineticLaw>{mathml('k*A')}"
        '<listOfParameters><parameter id="k" value="0.5"/></listOfParameters></kineticLaw>'
        "</reaction></listOfReactions></model></sbml>"
    )
    imported(path, nominal=True)
    keys = tomllib.loads((tmp_path / "study/study.toml").read_text(encoding="utf-8"))
    assert keys["ode"]["rates"] == {"A": "-r/c", "B": "(1 + 2)*r/c"}
    assert (keys["let"]["r"], keys["parameters"]["r_k"]) == ("r_k*A", 0.5)


def test_a_model_alone_is_ready_to_plan(tmp_path):
    (path := tmp_path / "decay.xml").write_text(decay(parameters={"k": 0.05}))
    best = imported(path).plan().experiments[0]
    assert best.settings["observable"] == "A"
    assert 20 <= best.settings["time"] <= 60  # a little past 1/k, since the noise shrinks too
