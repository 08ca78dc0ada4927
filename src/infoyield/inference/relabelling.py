"""Groups of reorderings and changes of sign of coordinates, and relabelling to a pivot.

A posterior with k exchangeable parts has k! copies of every mode. Of a point's copies, the one
nearest to a fixed pivot stands for them all (Marin, Mengersen and Robert 2005).
"""

from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, blocks

LARGEST = 5040
"""The most elements in a group: the orders of seven parts."""


@dataclass(frozen=True)
class Group:
    """Element g takes x to `signs[g] * x[sources[g]]`. The first is the identity."""

    sources: Array
    signs: Array

    @staticmethod
    def trivial(dimensions: int) -> "Group":
        return Group(np.arange(dimensions)[None], np.ones((1, dimensions), dtype=np.intp))

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, which: slice | Array) -> "Group":
        return Group(self.sources[which], self.signs[which])

    def images(self, points: Array) -> Array:
        """Of points, [coordinate, ...], under every element: [element, coordinate, ...]."""
        return points[self.sources] * self.signs.reshape(
            *self.signs.shape, *[1] * (points.ndim - 1)
        )

    def moved(self, points: Array, elements: Array) -> Array:
        """Each point, [coordinate, point], under its own element."""
        return np.take_along_axis(points, self.sources[elements].T, 0) * self.signs[elements].T

    def towards(self, points: Array, pivot: Array) -> Array:
        """For each point, the element that takes it nearest to the pivot."""
        if len(self) == 1:
            return np.zeros(points.shape[1], dtype=np.intp)
        pulled = np.empty(self.sources.shape)
        np.put_along_axis(pulled, self.sources, self.signs * pivot, axis=1)
        parts = blocks(points.shape[1], len(self), 1 << 17)
        return np.concatenate([(points[:, part].T @ pulled.T).argmax(axis=1) for part in parts])

    def relabelled(self, points: Array, pivot: Array) -> Array:
        return points if len(self) == 1 else self.moved(points, self.towards(points, pivot))

    def generated(self, new: "Group") -> "Group":
        """The smallest group that also holds the first element of `new`; or this one, if that
        would be too large. It is a union of cosets, and is whole once `new` leads out of none."""
        own = self.images(np.arange(1, self.sources.shape[1] + 1))  # an element as its image
        known, pending = dict.fromkeys(map(tuple, own.tolist())), list(new.images(own.T)[0].T)
        while pending:
            if tuple(element := pending.pop()) not in known:
                if len(known) + len(self) > LARGEST:
                    return self
                coset = self.images(element)
                known.update(dict.fromkeys(map(tuple, coset.tolist())))
                pending += list(new.images(coset.T)[0].T)
        found = np.array(list(known))
        return Group(np.abs(found) - 1, np.sign(found))
