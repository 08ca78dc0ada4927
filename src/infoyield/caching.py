"""`once`: a cached property that several threads may ask for at the same time."""

from collections.abc import Callable
from threading import Lock
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class once(Generic[Value]):
    """The first thread to ask works the value out, and the others wait for it.

    `functools.cached_property` will not do: in Python 3.11 all instances share one lock, and from
    3.12 it has none. Here an instance holds a lock only during the work, so it can be pickled.
    A failure is not remembered.
    """

    def __init__(self, work: Callable[[Any], Value]) -> None:
        self._work, self._name, self.__doc__ = work, work.__name__, work.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        kept, lock = vars(instance), f"{self._name} lock"
        try:
            with kept.setdefault(lock, Lock()):
                if self._name not in kept:
                    kept.setdefault(self._name, self._work(instance))
        finally:
            kept.pop(lock, None)
        value: Value = kept[self._name]
        return value
