import re
from pathlib import Path


def test_every_difference_has_a_reason(reproduced, items):
    assert len(items) == len(reproduced.items)
    assert [item.name for item in items.values() if item.agrees is False and not item.reason] == []


def test_the_pages_have_every_chart_and_need_no_network(reproduced):
    pages = {name: Path(path).read_text("utf-8") for name, path in reproduced.pages.items()}
    assert {name: text.count("<svg") for name, text in pages.items()} == {
        "harper-lee": 7,
        "stern": 7,
    }
    for text in pages.values():
        assert not re.search(r'<script|(src|href)="(?!#|data:)', text)
        assert "mathdefault" not in text
