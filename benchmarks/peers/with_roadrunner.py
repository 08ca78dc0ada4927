"""libroadrunner's side of solvers.py: CVODE, on rates compiled by LLVM from SBML.

Reads a race's name, draws and tolerances as JSON, and writes the seconds and the states. Compiling
the model is not timed.
"""

import ast
import contextlib
import json
import sys
import time
import tomllib

import numpy as np
import roadrunner

from peers.kinetics import RACES

SIGNS = {ast.Add: "plus", ast.Sub: "minus", ast.USub: "minus", ast.Mult: "times", ast.Div: "divide"}
TIME = '<csymbol encoding="text" definitionURL="http://www.sbml.org/sbml/symbols/time">t</csymbol>'


def mathml(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return TIME if name == "time" else f"<ci>{name}</ci>"
        case ast.Constant(value):
            return f"<cn>{value:.20f}</cn>"
        case ast.Call(ast.Name(name), [argument]):
            return f"<apply><{name}/>{mathml(argument)}</apply>"
    operands = (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
    return f"<apply><{SIGNS[type(node.op)]}/>{''.join(map(mathml, operands))}</apply>"


def sbml(study: dict) -> str:
    rules = {"assignmentRule": study.get("let", {}), "rateRule": study["ode"]["rates"]}
    names = [*study["parameters"], *(name for formulas in rules.values() for name in formulas)]
    parameters = "".join(f'<parameter id="{name}" value="1" constant="false"/>' for name in names)
    written = "".join(
        f'<{kind} variable="{name}"><math xmlns="http://www.w3.org/1998/Math/MathML">'
        f"{mathml(ast.parse(text, mode='eval').body)}</math></{kind}>"
        for kind, formulas in rules.items()
        for name, text in formulas.items()
    )
    return (
        '<sbml xmlns="http://www.sbml.org/sbml/level3/version1/core" level="3" version="1"><model>'
        f"<listOfParameters>{parameters}</listOfParameters><listOfRules>{written}</listOfRules>"
        "</model></sbml>"
    )


def solved(name: str, draws: list[dict], tolerance: float, floors: list[float]) -> dict:
    """The states are [draw, time, state], and undefined where the solver gives up."""
    race = RACES[name]
    study = tomllib.loads(race.study)
    states, runner = list(study["ode"]["rates"]), roadrunner.RoadRunner(sbml(study))
    runner.timeCourseSelections = states
    model, integrator, times = runner.model, runner.integrator, [0.0, *map(float, race.times)]
    integrator.relative_tolerance, integrator.maximum_num_steps = tolerance, 10**6
    places = np.array([model.getGlobalParameterIds().index(n) for n in (*draws[0], *states)], "i4")
    values = np.array([[*draw.values(), *race.start(**draw)] for draw in draws], dtype=float)
    found = np.full((len(draws), len(race.times), len(states)), np.nan)
    began = time.process_time()
    for at, floor in enumerate(floors):
        integrator.absolute_tolerance = floor
        model.setGlobalParameterValues(places, values[at])
        with contextlib.suppress(RuntimeError):
            found[at] = np.asarray(runner.simulate(times=times))[1:]
    return {"seconds": time.process_time() - began, "states": found.tolist()}


if __name__ == "__main__":
    roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
    json.dump(solved(**json.load(sys.stdin)), sys.stdout)
