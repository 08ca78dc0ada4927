import json
from pathlib import Path

import pytest

PI = f"{0xC90FDAA22168C234C4C6628B8:b}"


def test_the_digits_of_pi_look_random(run):
    Path("pi.txt").write_text(PI)
    first, second = (run("randomness", "pi.txt", "--json").out for _ in range(2))
    found = json.loads(first)
    assert first == second
    assert found["entropies"][:3] == pytest.approx([0.981454, 0.976204, 0.956963], abs=1e-6)
    assert (found["difficulty"], found["markov_order"], found["verdict"]) == (46, 0, "random")


def test_a_pattern_is_put_in_words(run):
    Path("s.csv").write_text("side\n" + "left\nleft\nright\nright\n" * 20)
    said = " ".join(run("randomness", "s.csv").out.split())
    assert "is patterned. It has a period of 4" in said
    assert "'side' at the top was taken for a heading" in said


@pytest.mark.parametrize("text", ["", "HTTH"])
def test_too_short(run, text):
    Path("s.txt").write_text(text)
    ended = run("randomness", "s.txt")
    assert ended.status == 2
    assert "s.txt: the sequence is too short" in ended.err
    assert "at least 20" in ended.err
