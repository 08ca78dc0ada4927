"""The study file's keys as a JSON Schema, with which an editor completes and checks them."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from infoyield.spec.schema import StudyKeys

DIALECT = "http://json-schema.org/draft-07/schema#"
"""Editors support this draft more widely than the later one that pydantic names."""


class _ForToml(GenerateJsonSchema):
    """TOML has no null: a key that may be None is one that may be left out."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        found = super().default_schema(schema)
        return {key: value for key, value in found.items() if (key, value) != ("default", None)}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> str:
    """As text. It holds the form of each key; only reading the study checks its meaning."""
    schema = StudyKeys.model_json_schema(
        ref_template="#/definitions/{model}", schema_generator=_ForToml
    )
    definitions = schema.pop("$defs")
    whole = {"$schema": DIALECT, **schema, "title": "infoyield study", "definitions": definitions}
    return json.dumps(whole, indent=2) + "\n"
