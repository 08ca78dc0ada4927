"""`infoyield predict`."""

from infoyield.cli.answer import answer
from infoyield.cli.options import AsJson, Functions, Pairs, Seed, StudyPath, read_pairs


def predict(
    study: StudyPath,
    pairs: Pairs = None,
    as_json: AsJson = False,
    seed: Seed = None,
    functions: Functions = None,
) -> None:
    """Show what each hypothesis expects a run to give."""
    settings = read_pairs(pairs)
    answer(
        lambda opened: opened.predict(settings),
        study,
        as_json=as_json,
        seed=seed,
        functions=functions,
    )
