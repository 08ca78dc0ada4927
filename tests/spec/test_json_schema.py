import json
import tomllib

import pytest
from jsonschema import Draft7Validator

from infoyield.drafting.new_study import SHIPPED
from infoyield.spec.schema import json_schema

SCHEMA = json.loads(json_schema())
TABLES = {"": SCHEMA, **SCHEMA["definitions"]}


def accepts(text):
    return Draft7Validator(SCHEMA).is_valid(tomllib.loads(text))


def test_it_is_a_schema_of_the_draft_that_it_names():
    Draft7Validator.check_schema(SCHEMA)
    assert SCHEMA["$schema"] == Draft7Validator.META_SCHEMA["$id"]
    assert "null" not in json_schema()


@pytest.mark.parametrize("name", TABLES)
def test_every_key_is_described_and_no_other_is_allowed(name):
    table = TABLES[name]
    assert [key for key, own in table["properties"].items() if not own.get("description")] == []
    assert table["additionalProperties"] is False


@pytest.mark.parametrize("path", sorted(SHIPPED.rglob("study.toml")), ids=lambda p: p.parent.name)
def test_every_example_is_accepted(path):
    assert accepts(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("title = 'a'", "titel = 'a'"),
        ("settled = 0.9", "settled = 95"),
        ("factors.x = { from = 0, to = 1 }", "factors.x = { start = 0, to = 1 }"),
        ("factors.x = [1, 2]", "factors.x = 1"),
        ("parameters.k = { from = 0, to = 1, steps = 3 }", "parameters.k = { from = 0, to = 1 }"),
        ("hypotheses.a.predict.y = 'poisson(1)'", "hypotheses.a.predicts.y = 'poisson(1)'"),
        ("hypotheses.a.enters = { after = 3 }", "hypotheses.a.enters = { after = -3 }"),
        ("outcomes.y.limits = { low = 0 }", "outcomes.y.limits = { lower = 0 }"),
    ],
)
def test_a_wrong_key_or_form_is_rejected(right, wrong):
    assert accepts(right)
    assert not accepts(wrong)
