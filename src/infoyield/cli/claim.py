"""`infoyield test`."""

from typing import Annotated, Literal

import typer

from infoyield.cli.answer import answer
from infoyield.cli.options import AsJson, Functions, Seed, StudyPath


def judge_claim(
    study: StudyPath,
    claim: Annotated[
        str,
        typer.Argument(metavar="CLAIM", help='Equalities, in quotes: "a == 1 and b == c".'),
    ],
    hypothesis: Annotated[
        str | None,
        typer.Option(
            metavar="H",
            help="Test within this hypothesis. Default: the most probable with the claim's names.",
        ),
    ] = None,
    reference: Annotated[
        Literal["flat", "prior", "jeffreys"],
        typer.Option(help="The density against which the posterior's is measured."),
    ] = "flat",
    as_json: AsJson = False,
    seed: Seed = None,
    functions: Functions = None,
) -> None:
    """Test an exact claim about the parameters."""
    answer(
        lambda opened: opened.test(claim, hypothesis, reference),
        study,
        as_json=as_json,
        seed=seed,
        functions=functions,
    )
