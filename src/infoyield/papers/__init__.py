"""The tables and figures of the two papers, recomputed with the product's own functions."""

from infoyield.papers.reproduction import Item, Reproduction, reproduce

__all__ = ["Item", "Reproduction", "reproduce"]
