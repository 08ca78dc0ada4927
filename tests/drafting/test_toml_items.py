import tomllib

import tomlkit
from hypothesis import example, given, settings
from hypothesis import strategies as st

from infoyield.drafting.proposals import ProposalWriter
from infoyield.drafting.toml_items import dumps, inline, visible
from infoyield.spec import read_study

TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from("\"'\\\n\r#=[]{}\x1b\x7f\x9b\u202e"))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(TEXT, TEXT)
@example("\x1b[2J\x9b\u202e", 'one\n[hypotheses.more]\r"""\x00')
def test_any_text_stays_text_in_a_key_a_value_and_a_comment(key, text):
    value = {key: [text, 1.5], "inner table": {"text": text}}
    document = tomlkit.document().add(tomlkit.comment(visible(text)))
    document.add(tomlkit.key(["let", key]), inline(value).comment(visible(text)))
    written = dumps(document)
    assert tomllib.loads(written) == {"let": {key: value}}
    assert [line.isprintable() for line in written.split("\n")] == [True] * 3


def test_values_are_written_as_a_person_would():
    value = {"from": 1.0, "to": 1e22, "at": [0.0, 1e-07], "limits": {"low": True}}
    written = "{ from = 1, to = 1e+22, at = [0, 1e-07], limits = { low = true } }"
    assert inline(value).as_string() == written


def test_each_comment_of_a_draft_stands_by_what_it_explains(draft, tmp_path):
    draft("conc,rate\n1,0.5\n3,1.1\n9,1.6\n", "enzyme", name="a = 1.csv")
    text = (tmp_path / "study0" / "study.toml").read_text(encoding="utf-8")
    opening, _, *sections = text.split("\n\n")
    assert all(line.startswith("#") for line in opening.splitlines())
    assert len(sections) > 5
    for section in sections:
        heads = [line[0] for line in section.splitlines() if line[0] in "#["]
        assert heads[-2:] == ["#", "["]


def test_a_proposal_can_follow_a_last_line_that_has_no_end(tmp_path):
    study = '[parameters]\na = "normal(0, 1)"\n[predict]\ny = "normal(a, 1)"  # the last line'
    (tmp_path / "study.toml").write_text(study)
    writer = ProposalWriter(read_study(tmp_path, {}), {"a.csv": 4}, {"a.csv": "abc def"})
    tables = {name: {} for name in ("parameters", "nuisance", "let", "ode.start", "ode.rates")}
    text = writer.write("wide µ", "model", {**tables, "predict": {"y": "normal(a, 2)"}}, ["a"])
    assert text == (
        '\n[hypotheses.model]\n\n[hypotheses."wide µ"]\n'
        'enters.after = { "a.csv" = 4 }\nenters.probability = 0.5\n'
        'enters.fingerprints."a.csv" = """\nabc def"""\npredict.y = "normal(a, 2)"\n'
    )
    assert list(tomllib.loads(study + text)["hypotheses"]) == ["model", "wide µ"]
