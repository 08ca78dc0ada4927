"""`--functions model.py`: the one place where a user's code is run, and only when named."""

import sys
import traceback
from pathlib import Path
from types import ModuleType

import cloudpickle

from infoyield.errors import refuse
from infoyield.files.text import read_text
from infoyield.model.formulas import Function

MOST_BYTES = 1_000_000


def read_functions(path: Path) -> dict[str, Function]:
    """Run the file and return its callables, except those whose names start with `_`."""
    source = read_text(path, MOST_BYTES)
    module = sys.modules["infoyield_functions"] = ModuleType("infoyield_functions")
    module.__file__ = str(path)
    cloudpickle.register_pickle_by_value(module)  # workers cannot import it
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        raise refuse(
            f"running it raised {type(error).__name__}: {error}",
            "Correct the file until Python can import it.",
            f"{path}, line {lines[-1]}" if lines else str(path),
        ) from error
    return {
        name: value
        for name, value in vars(module).items()
        if callable(value) and not name.startswith("_")
    }
