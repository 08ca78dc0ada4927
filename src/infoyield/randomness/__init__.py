"""Generators, point sets, audits of sequences and random assignment, as functions on arrays."""

from infoyield.randomness.allocation import Allocation, allocate
from infoyield.randomness.auditing import Audit, audit
from infoyield.randomness.generators import LinearCongruential
from infoyield.randomness.nist import nist_tests
from infoyield.randomness.points import discrepancy, hammersley, radical_inverse
from infoyield.randomness.randomisation import RandomisationTest, randomisation_test
from infoyield.randomness.sequences import alternation, code_length, difficulty, sequence_entropy

__all__ = [
    "Allocation",
    "Audit",
    "LinearCongruential",
    "RandomisationTest",
    "allocate",
    "alternation",
    "audit",
    "code_length",
    "difficulty",
    "discrepancy",
    "hammersley",
    "nist_tests",
    "radical_inverse",
    "randomisation_test",
    "sequence_entropy",
]
