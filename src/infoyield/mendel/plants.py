"""All that can be seen in a garden: looks and pedigrees."""

from dataclasses import dataclass
from typing import Protocol

Looks = tuple[str, ...]
"""A plant's look in each trait."""


@dataclass(frozen=True)
class Parent:
    """A plant of a true-breeding line, or a hybrid of two lines. Lines are numbered from 0.

    With an `origin`, it stands for the children of that cross that have these looks, and has no
    lines. They can be selfed, one seed from each.
    """

    lines: tuple[int, ...]
    looks: Looks
    origin: "Cross | None" = None

    @property
    def is_hybrid(self) -> bool:
        return len(set(self.lines)) == 2

    @property
    def name(self) -> str:
        if self.origin:
            parents = (self.origin.mother.looks, self.origin.father.looks)
            own = [
                look
                for look, *others in zip(self.looks, *parents, strict=True)
                if {look} != set(others)
            ]
            return f"[{', '.join(own) or 'parent-like'} children of {self.origin.name}]"
        first, second = (line_name(line) for line in self.lines)
        return f"({first} x {second})" if self.is_hybrid else first


@dataclass(frozen=True)
class Cross:
    mother: Parent
    father: Parent

    @property
    def name(self) -> str:
        if self.mother == self.father:
            return f"{self.mother.name} selfed"
        return f"{self.mother.name} x {self.father.name}"


class Plot(Protocol):
    """A garden, as the robot meets it."""

    @property
    def traits(self) -> tuple[str, ...]: ...

    @property
    def founders(self) -> tuple[Parent, ...]: ...

    def sow(self, cross: Cross, seeds: int) -> list[Looks]:
        """The children's looks; none if the weather ruins the sowing."""


def line_name(line: int) -> str:
    return chr(ord("A") + line)
