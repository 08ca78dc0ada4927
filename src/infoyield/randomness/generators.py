"""The linear congruential generator, for study and audit. The product never draws from it."""

import math
from operator import index

import numpy as np

from infoyield.arrays import Array


class LinearCongruential:
    """x becomes (multiplier * x + increment) mod modulus, in exact integers of any size."""

    def __init__(self, multiplier: int, increment: int, modulus: int, *, seed: int = 1) -> None:
        self.modulus = index(modulus)
        if self.modulus < 2:
            raise ValueError(f"modulus must be at least 2, not {modulus}")
        self.multiplier = index(multiplier) % self.modulus
        self.increment = index(increment) % self.modulus
        self.state = index(seed) % self.modulus

    def integers(self, size: int) -> list[int]:
        """The next `size` states. The seed is not among them."""
        if size < 0:
            raise ValueError(f"size must not be negative, but is {size}")
        states = []
        for _ in range(size):
            self.state = (self.multiplier * self.state + self.increment) % self.modulus
            states.append(self.state)
        return states

    def random(self, size: int | tuple[int, ...]) -> Array:
        """The next states over the modulus, in [0, 1), filling an array of this size or shape."""
        shares = [state / self.modulus for state in self.integers(int(np.prod(size)))]
        return np.minimum(np.reshape(shares, size), np.nextafter(1, 0))

    @property
    def full_period(self) -> bool:
        """Whether every state comes up before any repeats: Hull and Dobell's conditions."""
        step, modulus = self.multiplier - 1, self.modulus
        # A high enough power of step is a multiple of the modulus if it has all its primes.
        has_every_prime = pow(step, modulus.bit_length(), modulus) == 0
        return (
            math.gcd(self.increment, modulus) == 1
            and has_every_prime
            and (modulus % 4 != 0 or step % 4 == 0)
        )
