import shlex
import sys

import pytest

from infoyield.drafting.new_study import command_line


def test_a_posix_shell_gets_the_words_back(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    words = ["my study", "it's", "$HOME", ""]
    assert shlex.split(command_line(words)) == words


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\work\cells", r"C:\work\cells"),
        ("my study", '"my study"'),
        ("it's", '"it\'s"'),
        ("R&D", '"R&D"'),
        ("Growth (%)", '"Growth (%)"'),
        ('5" dish', '"5"" dish"'),
        ("my study\\", '"my study\\\\"'),
        ("%PATH%", '"%PATH"^%""'),
        ("", '""'),
    ],
)
def test_words_for_cmd_exe(monkeypatch, word, typed):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line([word]) == typed
