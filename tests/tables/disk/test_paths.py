import pytest

from infoyield.errors import InputError
from infoyield.tables.disk.paths import find_data


def found(bench, data):
    return [path.name for path in find_data(data, bench.folder)]


def test_tables_come_once_in_natural_order(bench):
    assert found(bench, None) == []
    for name in ["round10.csv", "Round2.CSV", "~$a.xlsx", ".hidden.csv", "a.xlsx", "photo.png"]:
        bench.save("", f"data/{name}")
    assert found(bench, None) == ["a.xlsx", "Round2.CSV", "round10.csv"]
    assert found(bench, ["data\\round10.csv", "data/*.csv"]) == ["round10.csv", "Round2.CSV"]
    assert found(bench, ["data/*.tsv"]) == []


def test_brackets_in_a_name_are_not_a_pattern(bench):
    bench.save("", "day [1].csv")
    assert found(bench, ["day [1].csv"]) == ["day [1].csv"]


def test_what_is_named_must_exist(bench):
    bench.save("", "results.csv")
    with pytest.raises(InputError) as caught:
        find_data(["result.csv", "dta/*.csv", "day [2].csv"], bench.folder)
    file, folder, brackets = map(str, caught.value.mistakes)
    assert "Did you mean 'results.csv'?" in file
    assert "there is no folder" in folder
    assert "day [2].csv" in brackets
