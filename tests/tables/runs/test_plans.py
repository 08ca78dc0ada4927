import pytest

from infoyield.errors import InputError
from infoyield.tables.runs.plans import read_plans
from infoyield.tables.runs.typed import read_setting


def test_plans_keep_the_order_of_the_file(bench):
    path = bench.save("Plan;conc;replicates\nz;0,3;2\na;1;1\nz;7;4\n")
    plans, _ = read_plans(path, bench.layout)
    assert list(plans) == ["z", "a"]
    assert plans["z"].settings["conc"].tolist() == [0.3, 7]
    assert (plans["z"].counts.tolist(), plans["z"].outcomes) == ([2, 4], {})


def test_without_a_plan_column_there_is_one_plan(bench):
    plans, notes = read_plans([{"conc": 1, "rate": None}, {"conc": 2}], bench.layout)
    assert {name: runs.total for name, runs in plans.items()} == {"plan": 2}
    assert notes == ("data frame: ignored the column 'rate'.",)


def test_a_study_without_factors_plans_replicates(bench):
    bench.study({})
    assert read_plans(bench.save("plan,replicates\n1,5\n"), bench.layout)[0]["1"].total == 5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("plan,conc\n,1\n", "names no plan"),
        ("plan,conc\na,\n", "gives no value for conc"),
        ("conc,replicate\n1,3\n", "may be meant as 'replicates'"),
        ("conc,replicates\n1,0\n", "has 0 replicates"),
        ("conc\n", "has no runs"),
    ],
)
def test_faulty_plans(bench, text, expected):
    with pytest.raises(InputError, match=expected):
        read_plans(bench.save(text), bench.layout)


def test_one_setting_is_read_as_a_cell_is(bench):
    bench.study({"conc": (1.0,), "strain": ("wild", "mutant")})
    design = bench.layout.design
    assert read_setting("Conc", " 0,25", design) == ("conc", 0.25)
    assert read_setting("strain", "Mutant", design) == ("strain", "mutant")
    with pytest.raises(InputError, match="ambiguous"):
        read_setting("conc", "1,234", design)
    with pytest.raises(InputError, match="Did you mean 'strain'"):
        read_setting("strian", "wild", design)
