"""Long work announces its steps here; whoever wants to show them listens. Nothing is printed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Listener = Callable[[str, int, int], None]
"""Called with a description of the work, the steps done and the steps in all."""

Item = TypeVar("Item")
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def steps(work: str, items: Sequence[Item]) -> Iterator[Item]:
    """Yield the items, announcing each."""
    listener = _listener.get()
    for done, item in enumerate(items):
        if listener:
            listener(work, done, len(items))
        yield item
    if listener:
        listener(work, len(items), len(items))
