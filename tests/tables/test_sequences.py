import textwrap

import numpy as np
import pytest
import xlsxwriter

from infoyield.errors import InputError
from infoyield.tables.sequences import read_sequence

TOSSES = "".join(np.random.default_rng(0).choice(["H", "T"], 103))
WORDS = [{"H": "heads", "T": "tails"}[toss] for toss in TOSSES]
ROLLS = [str(roll) for roll in np.random.default_rng(0).integers(1, 21, 120)]
LETTERS = "".join(np.random.default_rng(0).choice([*"abcdefghijklmnopqrstuvwxyz"], 130))


def table(symbols, mark=","):
    return "".join(f"{row}{mark}{symbol}\n" for row, symbol in enumerate(symbols, 1))


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "s.txt").write_text(text, encoding="utf-8")
        return read_sequence(tmp_path / "s.txt", **options).symbols

    return read


FORMS = {
    "string": (TOSSES, TOSSES),
    "long string": (TOSSES * 2000, TOSSES * 2000),
    "wrapped": (textwrap.fill(TOSSES, 34), TOSSES),
    "titled": ("My coin tosses\n" + TOSSES, TOSSES),
    "groups": (textwrap.fill(" ".join(textwrap.wrap(TOSSES, 5))), TOSSES),
    "spaces": (textwrap.fill(" ".join(TOSSES), 20), TOSSES),
    "commas": (textwrap.fill(", ".join(TOSSES), 15), TOSSES),
    "list": (str(list(TOSSES)), TOSSES),
    "either case": (TOSSES[:80] + TOSSES[80:].lower(), TOSSES),
    "column": ("\n".join(TOSSES), TOSSES),
    "headed": ("\n".join(["toss", *TOSSES]), TOSSES),
    "words": (" ".join(WORDS), WORDS),
    "column of words": ("\n".join(WORDS), WORDS),
    "headed words": ("\n".join(["Coin side", *WORDS]), WORDS),
    "phrases": ("wild type\nmutant\n" * 20, ["wild type", "mutant"] * 20),
    "genotypes": ("AA\nAa\naa\n" * 10, ["AA", "Aa", "aa"] * 10),
    "table": ("n,side\n" + table(WORDS), WORDS),
    "bare table": (table(TOSSES, ";"), TOSSES),
    "table with spaces": ("n side\n" + table(TOSSES, " "), TOSSES),
    "numbers": (", ".join(ROLLS), ROLLS),
    "headed numbers": ("\n".join(["x", *ROLLS]), ROLLS),
    "decimals": ("1.0\n0.0\n" * 20, "10" * 20),
    "exponents": ("1.0e+00\n0e+00\n" * 20, "10" * 20),
    "units": ("\n".join(["roll", "-", *ROLLS]), ROLLS),
    "fenced": (f"```\n{TOSSES}\n```", TOSSES),
    "signs": ("1 -1 " * 20, ["1", "-1"] * 20),
    "letters": (textwrap.fill(LETTERS, 60), LETTERS),
    "grouped letters": (" ".join(textwrap.wrap(LETTERS, 5)), LETTERS),
    "headed letters": ("\n".join(["letter", *LETTERS]), LETTERS),
    "one odd first": ("\n".join("T" + "H" * 30), "T" + "H" * 30),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(read, form):
    text, symbols = FORMS[form]
    assert read(text) == list(symbols)


def test_options_settle_what_is_ambiguous(read):
    pairs = "00 01 11 10 " * 10
    assert read(pairs, alphabet="01") == list(pairs.replace(" ", ""))
    assert read(pairs, alphabet="00,01,10,11") == pairs.split()
    assert read("aAbB" * 10, alphabet="aAbB") == list("aAbB" * 10)
    assert read("Tosses\ncoin,Side\n" + "a,H\nb,T\n" * 20, column="side") == list("HT" * 20)


def test_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "rolls.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["throw", *range(len(ROLLS))])
        sheet.write_column("B1", ["roll", *map(int, ROLLS)])
    assert read_sequence(tmp_path / "rolls.xlsx").symbols == ROLLS


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("00 01 11 10 " * 10, {}, "could each be one symbol"),
        ("coin,side\n" + "a,H\nb,T\n" * 20, {}, "'coin', 'side'.*--column"),
        ("n,side\n" + table(TOSSES), {"column": "sides"}, "Did you mean 'side'"),
        ("n,side\n" + table(["H", "", *TOSSES]), {}, "B3 is empty"),
        ("\n".join([*TOSSES, "NA", "H"]), {}, "line 104: 'NA' marks a missing"),
        (f"{TOSSES}\nHTYH", {}, "line 2: 'Y' comes only once"),
        ("\n".join(["roll", "NaN", *"123456" * 9]), {}, "line 2: 'NaN' marks"),
        (TOSSES, {"alphabet": "HX"}, "'T' is not in the alphabet"),
        (TOSSES, {"alphabet": "H"}, "two or more"),
    ],
)
def test_mistakes(read, text, options, words):
    with pytest.raises(InputError, match=words):
        read(text, **options)


def test_the_padding_of_utf_16_with_no_mark_is_no_symbol(tmp_path):
    (path := tmp_path / "s.txt").write_text("HTTHHHTHTTHT" * 3, encoding="utf-16-le")
    with pytest.raises(InputError, match="plain text in UTF-8"):
        read_sequence(path)
