"""What cannot be imported is refused by name and place, and strangers' files stay harmless."""

import re
import sys
import tomllib

import pytest
from sbml_models import decay, event, imported, math, problem, reaction, rule, sbml, species

from infoyield import InputError
from infoyield.drafting.importing import screening
from infoyield.drafting.importing.study import import_study

SECRET = "hunter2"
TABLES = {
    "observable": ["observableId|observableFormula|noiseFormula", "seen|A|0.1"],
    "measurement": ["observableId|time|measurement", "seen|1|1.2"],
}
PRIOR = "parameterId|lowerBound|upperBound|estimate|priorDistribution|priorParameters"
PACKAGE = '<listOfThings xmlns="http://www.sbml.org/sbml/level3/version1/{}/version1"/></model>'
DOUBLING = {"f0": "lambda(x, x + x)"} | {
    f"f{n}": f"lambda(x, f{n - 1}(f{n - 1}(x)))" for n in range(1, 40)
}


def with_rate(formula, **more):
    return decay(reactions=[reaction("loss", {"A": 1}, {}, formula)], **more)


def refusal(*paths):
    with pytest.raises(InputError) as caught:
        import_study(paths, False)
    return str(caught.value)


MODELS = {
    r"line \d+, reaction 'loss': it has a delay": with_rate("delay(A, 1)"),
    r"line \d+, event: the event has a delay": decay(
        events=[event("A < 1", {"A": 2}, more=f"<delay>{math(1)}</delay>")]
    ),
    r"line \d+, algebraicRule: .* algebraic rule": decay(
        rules=[f"<algebraicRule>{math('k - 1')}</algebraicRule>"]
    ),
    "reaction 'loss': .* fast reaction": decay()
    .replace('version2/core" level="3" version="2"', 'version1/core" level="3" version="1"')
    .replace("reversible=", 'fast="true" reversible='),
    "line 3, model: the model is stochastic": decay().replace(
        "<model ", '<model sboTerm="SBO:0000063" '
    ),
    r"line \d+: the model is stochastic": decay().replace("</model>", PACKAGE.format("distrib")),
    "package 'comp'": decay().replace("</model>", PACKAGE.format("comp")),
    "reaction 'loss': .* the function 'arctan'": with_rate("arctan(A)"),
    "no id 'kk'. Did you mean 'k'": with_rate("kk*A"),
    "defines no function 'f'": with_rate("f(A)"),
    "no species 'B'": decay(reactions=[reaction("loss", {"B": 1}, {}, "k")]),
    r"line \d+, parameter 'k': 'k' has no value": decay().replace('value="0.5"', ""),
    "both a rule and reactions": decay(rules=[rule("rate", "A", 1)]),
    "changes at the same instant": decay(
        events=[event("time > 1", {"A": 1}), event("time > 1", {"k": "A"})]
    ),
    r"line \d+: this is not well-formed XML": decay()[:-40],
    "not valid SBML": decay().replace('size="1"', 'size="large"'),
    "XML, but not SBML": "<html/>",
    "nest over 200 deep": decay().replace("</model>", "<a>" * 100_000),
    "reaction 'loss': .* over 20,000 operations": with_rate("f39(A)", functions=DOUBLING),
    "one holds over 10,000": with_rate("k").replace(
        "<ci> k </ci>", "<apply><times/>" * 9 + ("<ci>k</ci>" * 2000 + "</apply>") * 9
    ),
    "nests too deeply": with_rate("f(A)", functions={"f": "lambda(x, f(x))"}),
    "the study from .*let": decay(rules=[rule("assignment", "k", "loss")]),
    "nothing in the model changes": sbml(),
}


@pytest.mark.parametrize("words", MODELS)
def test_a_model_is_refused(words, tmp_path):
    (path := tmp_path / "model.xml").write_text(MODELS[words])
    assert re.search(words, message := refusal(path))
    assert str(path) in message


def test_a_model_past_the_limit_of_size_is_not_parsed(tmp_path):
    with (path := tmp_path / "model.xml").open("wb") as file:
        file.truncate(screening.MOST_BYTES + 1)
    assert "larger than the limit of 20,000,000 bytes" in refusal(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_entity_reaches_no_file(encoding, tmp_path):
    (secret := tmp_path / "secret.txt").write_text(SECRET)
    doctype = f'<!DOCTYPE sbml [<!ENTITY leak SYSTEM "{secret.as_uri()}">]>\n<sbml '
    model = decay().replace("<sbml ", doctype).replace("</model>", "&leak;</model>")
    (path := tmp_path / "model.xml").write_text(model, encoding=encoding)
    assert "line 2: it has a DOCTYPE" in (message := refusal(path))
    assert SECRET not in message


def test_names_stay_text(tmp_path):
    hostile = 'x"\n[cost]\nrun = 0 # \u202e\x9b'
    named = species("A", 2, more='name="x&#10;[cost]&#10;run = 0&#155;"')
    (path := tmp_path / "a\n[cost].xml").write_text(decay(name=hostile, species=[named]), "utf-8")
    imported(path)
    written = (tmp_path / "study/study.toml").read_text(encoding="utf-8")
    assert "cost" not in tomllib.loads(written)
    assert "[cost]" in written
    assert written.replace("\n", "").isprintable()


PROBLEMS = {
    "measurement.tsv, line 2: there is no observable 'sen'. Did you mean 'seen'": {
        "measurement": ["observableId|time|measurement", "sen|1|1"]
    },
    "line 2: there is no experiment 'e'": {
        "measurement": ["observableId|experimentId|time|measurement", "seen|e|1|1"]
    },
    "line 2: measurement is 'high'": {"measurement": [TABLES["measurement"][0], "seen|1|high"]},
    "line 2: the time -1 is before": {"measurement": [TABLES["measurement"][0], "seen|-1|1"]},
    "noiseParameters has 1 values, and seen takes 0": {
        "measurement": ["observableId|time|measurement|noiseParameters", "seen|1|1|2"]
    },
    "measurement.tsv: the table has no column time": {"measurement": ["observableId|measurement"]},
    "observable.tsv, line 2: 'B' is not an id": {"observable": [TABLES["observable"][0], "y|B|1"]},
    "the formula '2 A' cannot have 'A'": {"observable": [TABLES["observable"][0], "y|2 A|1"]},
    "nests too deeply": {"observable": [TABLES["observable"][0], f"y|{'(' * 5000}|1"]},
    "'=1+1' cannot be a observableId": {"observable": [TABLES["observable"][0], "=1+1|A|1"]},
    "experiment.tsv, line 2: there is no condition 'c'": {
        "experiment": ["experimentId|time|conditionId", "e|0|c"]
    },
    "a rule of the model sets 'loss'": {
        "condition": ["conditionId|targetId|targetValue", "c|loss|1"]
    },
    "no uniform prior from 0 to inf": {"parameter": [PRIOR, "k|0|inf|true||"]},
    "priorDistribution cannot be 'norml'": {"parameter": [PRIOR, "k|0|1|true|norml|0;1"]},
    "takes two numbers": {"parameter": [PRIOR, "k|0|1|true|normal|0"]},
}


@pytest.mark.parametrize("words", PROBLEMS)
def test_a_table_is_refused(words, tmp_path):
    assert words in refusal(problem(tmp_path, decay(), **TABLES | PROBLEMS[words]))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("measurement.tsv", "lost.tsv", "lost.tsv: there is no such file"),
        ("measurement_files", "other_files", "names no measurement table"),
        ("model.xml", "https://models.invalid/model.xml", "nothing is downloaded"),
        ("language: sbml", "language: pysb", "only sbml is read"),
        ("format_version: 2", "format_version: 3", "not 1 or 2"),
        ("format_version: 2", "format_version: [2", "this is not YAML"),
        ("format_version: 2", f"format_version: {'[' * 9000}", "nests too deeply"),
        ("  only:", "  other: {}\n  only:", "2 entries under model_files"),
        ("model_files:", "extensions: {nets: {required: true}}\nmodel_files:", "extension 'nets'"),
        ("measurement.tsv", "../.hidden/secret.txt", "hidden and lies outside"),
        ("measurement.tsv", "../secret.txt", "nothing in it is shown"),
        ("model.xml", "../secret.txt", "nothing in it is shown"),
        ("measurement.tsv", "link.tsv", "nothing in it is shown"),
    ],
    ids=lambda text: text[:20],
)
def test_a_problem_is_refused(old, new, words, tmp_path):
    path = problem(tmp_path / "problem", decay(), **TABLES)
    (tmp_path / ".hidden").mkdir()
    for secret in (tmp_path / ".hidden/secret.txt", tmp_path / "secret.txt"):
        secret.write_text(f"{SECRET}\t{SECRET}")
    (path.parent / "link.tsv").symlink_to(tmp_path / "secret.txt")
    path.write_text(path.read_text().replace(old, new))
    assert words in (message := refusal(path))
    assert SECRET not in message


def test_a_table_outside_is_read_and_listed(tmp_path):
    path = problem(tmp_path / "problem", decay(), **TABLES)
    (path.parent / "measurement.tsv").rename(tmp_path / "shared.tsv")
    path.write_text(path.read_text().replace("measurement.tsv", "../shared.tsv"))
    assert re.search("outside .*shared.tsv", import_study([path], False).remarks[-1])


def test_rivals_need_the_same_measurements(tmp_path):
    other = TABLES | {"measurement": [*TABLES["measurement"], "seen|2|0.7"]}
    paths = problem(tmp_path / "a", decay(), **TABLES), problem(tmp_path / "b", decay(), **other)
    assert "only one of them has 'unchanged', 'seen', at the time 2" in refusal(*paths)


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    path = problem(tmp_path, decay(), **TABLES)
    monkeypatch.setitem(sys.modules, "libsbml", None)
    for name in ("petab", "files", "sbml"):
        monkeypatch.delitem(sys.modules, f"infoyield.drafting.importing.{name}", raising=False)
    assert 'pip install ".[sbml]"' in refusal(path)
