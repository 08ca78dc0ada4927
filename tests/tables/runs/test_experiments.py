import pytest

from infoyield.errors import InputError
from infoyield.tables.runs.plans import read_experiments


def test_columns_are_numbers_or_text(bench):
    text = "Candidates\nExperiment;dose (mg);lit;host\n1;0,5;yes;fly\n2;2;no;worm\n"
    runs = read_experiments(bench.save(text))
    assert {name: column.tolist() for name, column in runs.settings.items()} == {
        "experiment": ["1", "2"],
        "dose": [0.5, 2],
        "lit": [1, 0],
        "host": ["fly", "worm"],
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,dose\na,1\n", "no column 'experiment'"),
        ("experiment,dose\na,1\na,2\n", "'a' names several experiments"),
        ("experiment,dose\na,1\nb,2\nc,3x\n", "'3x' is not a number"),
        ("experiment,host\na,fly\nb,\n", "gives no value for 'host'"),
        ("experiment,dose,dose (mg)\na,1,2\n", "two columns are called 'dose'"),
    ],
)
def test_faulty_candidates(bench, text, expected):
    with pytest.raises(InputError, match=expected):
        read_experiments(bench.save(text))
