"""Small SBML models and PEtab problems, written from a few words each."""

from pathlib import Path
from xml.sax.saxutils import quoteattr

import libsbml
import yaml

import infoyield
from infoyield.drafting.importing.study import import_study
from infoyield.drafting.new_study import write_study


def math(formula):
    return libsbml.writeMathMLToString(libsbml.parseL3Formula(str(formula))).partition("?>")[2]


def species(name, start, *, amount=False, given="Concentration", boundary=False, more=""):
    return (
        f'<species id="{name}" compartment="cell" initial{given}="{start}" constant="false" '
        f'hasOnlySubstanceUnits="{amount:d}" boundaryCondition="{boundary:d}" {more}/>'
    )


def reaction(name, used, made, rate, local=None):
    """`used` and `made` give the stoichiometry of each species."""

    def side(tag, counts):
        each = '<speciesReference species="{}" stoichiometry="{}" constant="true"/>'
        return listed(tag, [each.format(*pair) for pair in counts.items()])

    own = [f'<localParameter id="{n}" value="{x}"/>' for n, x in (local or {}).items()]
    return (
        f'<reaction id="{name}" reversible="false">{side("Reactants", used)}'
        f"{side('Products', made)}<kineticLaw>{math(rate)}{listed('LocalParameters', own)}"
        "</kineticLaw></reaction>"
    )


def rule(kind, name, formula):
    return f'<{kind}Rule variable="{name}">{math(formula)}</{kind}Rule>'


def event(trigger, changes, *, was_true=True, more=""):
    each = '<eventAssignment variable="{}">{}</eventAssignment>'
    sets = listed("EventAssignments", [each.format(n, math(x)) for n, x in changes.items()])
    return (
        f'<event useValuesFromTriggerTime="true"><trigger initialValue="{was_true:d}" '
        f'persistent="true">{math(trigger)}</trigger>{more}{sets}</event>'
    )


def listed(tag, items):
    return f"<listOf{tag}>\n" + "\n".join(items) + f"\n</listOf{tag}>\n" if items else ""


def sbml(*, size=1, parameters=None, initial=None, functions=None, name="A model", **lists):
    """`lists` may hold species, rules, reactions and events."""
    defined = '<functionDefinition id="{}">{}</functionDefinition>'
    assigned = '<initialAssignment symbol="{}">{}</initialAssignment>'
    valued = '<parameter id="{}" value="{}" constant="false"/>'
    parts = {
        "FunctionDefinitions": [defined.format(n, math(f)) for n, f in (functions or {}).items()],
        "Compartments": [f'<compartment id="cell" size="{size}" constant="false"/>'],
        "Species": lists.get("species"),
        "Parameters": [valued.format(*pair) for pair in (parameters or {}).items()],
        "InitialAssignments": [assigned.format(n, math(f)) for n, f in (initial or {}).items()],
        **{tag: lists.get(tag.lower()) for tag in ("Rules", "Reactions", "Events")},
    }
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">\n'
        f"<model name={quoteattr(name)}>\n"
        + "".join(listed(tag, items) for tag, items in parts.items())
        + "</model>\n</sbml>\n"
    )


def decay(**changes):
    """A falls from 2 at the rate k."""
    reactions = [reaction("loss", {"A": 1}, {}, "cell*k*A")]
    usual = {"species": [species("A", 2)], "parameters": {"k": 0.5}, "reactions": reactions}
    return sbml(**usual | changes)


def problem(folder: Path, model, version=2, **tables):
    """Each table is a list of lines, with | between the cells. Returns the YAML file."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.xml").write_text(model, encoding="utf-8")
    tables = {"parameter": ["parameterId|estimate"], **tables}
    for kind, lines in tables.items():
        (folder / f"{kind}.tsv").write_text("\n".join(lines).replace("|", "\t"), encoding="utf-8")
    files = {f"{kind}_files": [f"{kind}.tsv"] for kind in tables}
    if version == 1:
        keys = {"parameter_file": files.pop("parameter_files")[0]}
        keys["problems"] = [files | {"sbml_files": ["model.xml"]}]
    else:
        keys = files | {"model_files": {"only": {"location": "model.xml", "language": "sbml"}}}
    (folder / "problem.yaml").write_text(yaml.safe_dump({"format_version": version, **keys}))
    return folder / "problem.yaml"


def imported(*paths, nominal=False):
    """The study that `new` makes, in the folder `study` beside the first file."""
    folder = paths[0].parent / "study"
    write_study(folder, import_study(paths, nominal).files)
    return infoyield.load(folder)


def log_evidence(study, name="model"):
    return study.status().hypotheses[name].log_evidence
