"""From rival hypotheses and a table of results to the most informative next experiment.

The names below are imported on first use, so that `infoyield --help` does not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from infoyield.errors import InputError
    from infoyield.planning import expected_information
    from infoyield.study import Study, load

    __version__: str

__all__ = ["InputError", "Study", "__version__", "expected_information", "load"]

_HOMES = {
    "InputError": "infoyield.errors",
    "Study": "infoyield.study",
    "expected_information": "infoyield.planning",
    "load": "infoyield.study",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
