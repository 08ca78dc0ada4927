"""UTF-16 with no byte order mark decodes as UTF-8, into text that no reader may take as it is."""

import pytest

from infoyield.errors import InputError
from infoyield.spec import read_study
from infoyield.tables.runs.recognition import is_notes
from infoyield.tables.subjects import read_subjects

ENCODINGS = pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])


@ENCODINGS
def test_results_do_not_pass_for_notes(bench, encoding):
    assert not is_notes(bench.save("conc\trate\n1\t2\n3\t4\n", "a.txt", encoding), bench.layout)
    assert is_notes(bench.save("The pump broke on Monday.\n", "b.txt"), bench.layout)


@ENCODINGS
def test_subjects_are_not_allocated(bench, encoding):
    with pytest.raises(InputError, match="plain text in UTF-8"):
        read_subjects(bench.save("id,age\nm1,3\nm2,4", encoding=encoding), None, [], [])


@ENCODINGS
def test_a_study_file_gets_the_same_remedy(bench, encoding):
    with pytest.raises(InputError, match="plain text in UTF-8"):
        read_study(bench.save('[predict]\ny = "normal(0, 1)"\n', "study.toml", encoding), {})
