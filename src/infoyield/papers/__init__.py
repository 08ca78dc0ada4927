"""The tables and figures of the two papers, recomputed with the product's own functions.

Start with `reproduction.reproduce`. Each paper is a package whose modules have a function for each
topic, which yields sections made of `parts`.
"""

from infoyield.papers.reproduction import Item, Reproduction, reproduce

__all__ = ["Item", "Reproduction", "reproduce"]
