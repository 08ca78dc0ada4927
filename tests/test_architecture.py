"""The rules of docs/architecture.md that import-linter cannot hold."""

import ast
import re
from collections import Counter
from pathlib import Path

import infoyield

SOURCE = Path(infoyield.__file__).parent
CLASSES = [
    node
    for path in SOURCE.rglob("*.py")
    for node in ast.parse(path.read_text(encoding="utf-8")).body
    if isinstance(node, ast.ClassDef)
]


def test_no_protocol_has_over_seven_members():
    sizes = {
        node.name: sum(isinstance(member, ast.FunctionDef | ast.AnnAssign) for member in node.body)
        for node in CLASSES
        if any(ast.unparse(base).startswith("Protocol") for base in node.bases)
    }
    assert sizes["OutcomeModel"] == sizes["Likelihood"] == 1
    assert sizes["Estimator"] == 3
    assert {name: size for name, size in sizes.items() if size > 7} == {}


def test_no_class_name_is_defined_twice():
    counts = Counter(node.name for node in CLASSES)
    assert [name for name, count in counts.items() if count > 1] == []


def test_the_page_names_only_modules_that_exist():
    page = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
    named = re.findall(r"`([a-z_]+)\.([a-z_]+)[\w.]*`", page)
    modules = [SOURCE / package / name for package, name in named if (SOURCE / package).is_dir()]
    assert len(modules) > 10
    missing = [path for path in modules if not (path.is_dir() or path.with_suffix(".py").exists())]
    assert missing == []
