"""Measures of a sequence of symbols.

They are the plug-in conditional entropy H_m, minimum description lengths under Markov chains (the
two-part code, and the Krichevsky-Trofimov mixture), the rate of alternation, and the difficulty
predictor of Falk and Konold (1997).
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from operator import index

import numpy as np
from scipy import special

from infoyield.arrays import Array, is_missing

Symbols = Iterable[Hashable]
"""A string, whose every character is a symbol, or a list or array of numbers or words."""


@dataclass(frozen=True)
class CodeLength:
    """`data_bits` writes the sequence given the best chain; `model_bits` pays for the chain."""

    model_bits: float
    data_bits: float

    @property
    def bits(self) -> float:
        return self.model_bits + self.data_bits


def encode(sequence: Symbols, alphabet: Symbols | None = None) -> tuple[Array, list[Hashable]]:
    """Each symbol's place in the alphabet, and the alphabet: by default, the symbols seen."""
    if isinstance(sequence, np.ndarray) and sequence.ndim != 1:
        raise ValueError(f"sequence must have one dimension, not {sequence.ndim}")
    items = sequence.tolist() if isinstance(sequence, np.ndarray) else list(sequence)
    seen = dict.fromkeys(items)
    if any(map(is_missing, seen)):
        raise ValueError("sequence holds a missing value; remove it")
    symbols = sorted(seen, key=str) if alphabet is None else list(dict.fromkeys(alphabet))
    places = {symbol: place for place, symbol in enumerate(symbols)}
    if strangers := [symbol for symbol in seen if symbol not in places]:
        raise ValueError(f"sequence holds {strangers[0]!r}, which is not in the alphabet")
    return np.fromiter(map(places.__getitem__, items), np.int64, len(items)), symbols


def sequence_entropy(sequence: Symbols, order: int = 1) -> float:
    """H_m: the bits in the last symbol of each overlapping word of `order`, given the others.

    It is biased low in a short sequence. `audit` sets it beside what chance gives.
    """
    codes, _ = encode(sequence)
    if not 1 <= index(order) <= len(codes):
        raise ValueError(f"order must be from 1 to the length, {len(codes)}, not {order}")
    return float(entropies(codes[None], order)[0])


def code_length(
    sequence: Symbols, order: int, *, method: str = "jeffreys", alphabet: Symbols | None = None
) -> CodeLength:
    """The bits that write the sequence as a Markov chain that remembers `order` symbols.

    "two_part" pays half the logarithm of the length for each free probability. "jeffreys" is the
    mixture over all chains under Jeffreys' prior. An alphabet has at least two symbols.
    """
    codes, symbols = encode(sequence, alphabet)
    if not 0 <= index(order) < len(codes):
        raise ValueError(f"order must be from 0 to below the length, {len(codes)}, not {order}")
    if method not in ("jeffreys", "two_part"):
        raise ValueError(f"method must be 'jeffreys' or 'two_part', not {method!r}")
    return code_lengths(codes, max(2, len(symbols)), order)[method]


def code_lengths(codes: Array, size: int, order: int) -> dict[str, CodeLength]:
    """By method, for an alphabet of this size."""
    (words, _), (contexts, _) = _word_counts(codes[None], order + 1)
    fitted = (special.xlogy(contexts, contexts).sum() - special.xlogy(words, words).sum()).item()
    mixed = (special.gammaln(contexts + size / 2) - special.gammaln(size / 2)).sum() - (
        special.gammaln(words + 0.5) - special.gammaln(0.5)
    ).sum()
    data_bits = order * math.log2(size) + max(0.0, fitted) / math.log(2)
    free = size**order * (size - 1) if order * math.log2(size) < 900 else math.inf
    return {
        "jeffreys": CodeLength(float(mixed - fitted) / math.log(2), data_bits),
        "two_part": CodeLength(free / 2 * math.log2(len(codes) - order), data_bits),
    }


def entropies(rows: Array, order: int) -> Array:
    """H_m of each of several sequences: [sequence, place]."""
    words, contexts = (
        np.bincount(row, counts * np.log2(counts)) for counts, row in _word_counts(rows, order)
    )
    bits: Array = np.maximum(contexts - words, 0) / (rows.shape[1] - order + 1)
    return bits


def switches(rows: Array) -> Array:
    """How often a symbol differs from the one before: the runs, less one."""
    return np.asarray(np.count_nonzero(rows[..., 1:] != rows[..., :-1], axis=-1))


def alternation(sequence: Symbols) -> float:
    """The share of symbols, after the first, that differ from the one before."""
    codes, _ = encode(sequence)
    if len(codes) < 2:
        raise ValueError("sequence must have at least 2 symbols")
    return float(switches(codes)) / (len(codes) - 1)


def difficulty(sequence: Symbols) -> int:
    """Falk and Konold's: the cheapest cut into constant pieces (1) and alternating ones (2)."""
    codes, _ = encode(sequence)
    padded = np.concatenate([[-2, -1], codes])
    repeats, returns = (codes == padded[1:-1]).tobytes(), (codes == padded[:-2]).tobytes()
    # A longer start never costs less, so a last piece of either kind may as well be its longest.
    earlier = best = constant = alternating = 0
    for repeat, comes_back in zip(repeats, returns, strict=True):
        if repeat:
            alternating = best + 2
        else:
            constant = best + 1
            if not comes_back:
                alternating = earlier + 2
        earlier, best = best, min(constant, alternating)
    return best


def _word_counts(rows: Array, order: int) -> list[tuple[Array, Array]]:
    """Counts of the words that occur, then of their contexts: each with the row that it is in."""
    size, width = int(rows.max()) + 1, rows.shape[1] - order + 1
    words, bound = rows[:, :width].astype(np.int64), size
    for place in range(1, order):
        if bound * size >= 2**63:
            words, bound = np.unique(words, return_inverse=True)[1].reshape(-1, width), words.size
        words *= size
        words += rows[:, place : place + width]
        bound *= size
    words = np.sort(words.astype(np.int32) if bound < 2**31 else words)
    tallies = []
    for ordered in (words, words // size):
        is_first = np.ones(ordered.shape, dtype=bool)
        is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        starts = np.flatnonzero(is_first)
        tallies.append((np.diff(starts, append=ordered.size), starts // width))
    return tallies
