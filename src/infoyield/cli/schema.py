"""`infoyield schema`."""

import typer


def schema() -> None:
    """Print the JSON Schema of the study file, for completion in editors."""
    from infoyield.spec.schema import json_schema

    typer.echo(json_schema(), nl=False)
